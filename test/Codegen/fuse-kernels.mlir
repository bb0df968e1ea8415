// RUN: dyn-opt %s --dyn-convert-to-linalg --dyn-form-kernels --canonicalize --cse --dyn-fuse-kernels --dyn-relax-epilogues | FileCheck %s

// CHECK-LABEL: func.func @epilogue_joins_the_product(
//       CHECK:   linalg.generic
//       CHECK:     %[[SUM:.+]] = scf.for
//       CHECK:     %[[SCALED:.+]] = arith.mulf %[[SUM]], %{{.+}} fastmath<contract>
//       CHECK:     math.tanh %[[SCALED]]
//   CHECK-NOT:   linalg.generic
func.func @epilogue_joins_the_product(%x: tensor<?x8xf32>, %y: tensor<8x?xf32>) -> tensor<?x?xf32> {
  %three = dyn.constant dense<3.0> : tensor<f32>
  %0 = dyn.matmul %x, %y : tensor<?x8xf32>, tensor<8x?xf32> -> tensor<?x?xf32>
  %1 = dyn.div %0, %three : tensor<?x?xf32>, tensor<f32> -> tensor<?x?xf32>
  %2 = dyn.tanh %1 : tensor<?x?xf32> -> tensor<?x?xf32>
  return %2 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @operand_of_a_product_is_stored(
//       CHECK:   math.exp
//       CHECK:   linalg.generic
//       CHECK:     scf.for
func.func @operand_of_a_product_is_stored(%x: tensor<?x8xf32>, %y: tensor<8x?xf32>) -> tensor<?x?xf32> {
  %0 = dyn.exp %x : tensor<?x8xf32> -> tensor<?x8xf32>
  %1 = dyn.matmul %0, %y : tensor<?x8xf32>, tensor<8x?xf32> -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @row_reduction_joins_its_reader(
//       CHECK:   linalg.generic
//       CHECK:     scf.for
//       CHECK:     arith.divf
//   CHECK-NOT:   linalg.generic
func.func @row_reduction_joins_its_reader(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = dyn.reduce sum %x axes [1] : tensor<?x?xf32> -> tensor<?xf32>
  %1 = dyn.unsqueeze %0 axes [1] : tensor<?xf32> -> tensor<?x1xf32>
  %2 = dyn.div %x, %1 : tensor<?x?xf32>, tensor<?x1xf32> -> tensor<?x?xf32>
  return %2 : tensor<?x?xf32>
}
