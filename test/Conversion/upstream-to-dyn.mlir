// RUN: dyn-opt %s --dyn-convert-upstream-to-dyn --dyn-simplify | FileCheck %s

!rows = tensor<?x?x8xf32>

// CHECK-LABEL: func.func @a_broadcast_matrix_is_not_copied(
//  CHECK-SAME:     %[[X:.+]]: tensor<?x?x8xf32>, %[[W:.+]]: tensor<8x8xf32>
//  CHECK-NEXT:   %[[PRODUCT:.+]] = dyn.matmul %[[X]], %[[W]]
//  CHECK-NEXT:   return %[[PRODUCT]]
func.func @a_broadcast_matrix_is_not_copied(%x: !rows, %w: tensor<8x8xf32>) -> !rows {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : !rows
  %room = tensor.empty(%n) : tensor<?x8x8xf32>
  %copies = linalg.broadcast ins(%w : tensor<8x8xf32>) outs(%room : tensor<?x8x8xf32>) dimensions = [0]
  %zeros = linalg.fill ins(%zero : f32) outs(%x : !rows) -> !rows
  %0 = linalg.batch_matmul ins(%x, %copies : !rows, tensor<?x8x8xf32>) outs(%zeros : !rows) -> !rows
  return %0 : !rows
}

// CHECK-LABEL: func.func @sizes_must_still_agree(
//       CHECK:   dyn.require {{.*}} "an operand has size {} where {} is expected"
//       CHECK:   dyn.add
func.func @sizes_must_still_agree(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = linalg.add ins(%x, %y : tensor<?xf32>, tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @an_assertion_is_a_fact(
//       CHECK:   cf.assert
//  CHECK-NEXT:   dyn.add
func.func @an_assertion_is_a_fact(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %x, %c0 : tensor<?xf32>
  %n = tensor.dim %y, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %m, %n : index
  cf.assert %same, "mismatched sizes"
  %0 = linalg.add ins(%x, %y : tensor<?xf32>, tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// dyn would sum in f32.
// CHECK-LABEL: func.func @a_product_of_halves_stays(
//  CHECK-NEXT:   linalg.matmul
func.func @a_product_of_halves_stays(%x: tensor<2x2xf16>) -> tensor<2x2xf16> {
  %0 = linalg.matmul ins(%x, %x : tensor<2x2xf16>, tensor<2x2xf16>) outs(%x : tensor<2x2xf16>) -> tensor<2x2xf16>
  return %0 : tensor<2x2xf16>
}
