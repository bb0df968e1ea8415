// RUN: dyn-opt %s --dyn-convert-to-linalg --dyn-form-kernels --canonicalize --cse --dyn-fuse-kernels --dyn-relax-epilogues --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @epilogue_joins_the_product(
//       CHECK:   kernel.formula
//       CHECK:     %[[SUM:.+]] = kernel.contract
//       CHECK:     %[[SCALED:.+]] = arith.mulf %[[SUM]], %{{.+}} fastmath<contract>
//       CHECK:     math.tanh %[[SCALED]]
//   CHECK-NOT:   kernel.formula
func.func @epilogue_joins_the_product(%x: tensor<?x8xf32>, %y: tensor<8x?xf32>) -> tensor<?x?xf32> {
  %three = dyn.constant dense<3.0> : tensor<f32>
  %0 = dyn.matmul %x, %y : tensor<?x8xf32>, tensor<8x?xf32> -> tensor<?x?xf32>
  %1 = dyn.div %0, %three : tensor<?x?xf32>, tensor<f32> -> tensor<?x?xf32>
  %2 = dyn.tanh %1 : tensor<?x?xf32> -> tensor<?x?xf32>
  return %2 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @operand_of_a_product_is_stored(
//       CHECK:   math.exp
//       CHECK:   kernel.formula
//       CHECK:     kernel.contract
func.func @operand_of_a_product_is_stored(%x: tensor<?x8xf32>, %y: tensor<8x?xf32>) -> tensor<?x?xf32> {
  %0 = dyn.exp %x : tensor<?x8xf32> -> tensor<?x8xf32>
  %1 = dyn.matmul %0, %y : tensor<?x8xf32>, tensor<8x?xf32> -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @row_reduction_joins_its_reader(
//       CHECK:   kernel.formula
//       CHECK:     scf.for
//       CHECK:     arith.divf
//   CHECK-NOT:   kernel.formula
func.func @row_reduction_joins_its_reader(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = dyn.reduce sum %x axes [1] : tensor<?x?xf32> -> tensor<?xf32>
  %1 = dyn.unsqueeze %0 axes [1] : tensor<?xf32> -> tensor<?x1xf32>
  %2 = dyn.div %x, %1 : tensor<?x?xf32>, tensor<?x1xf32> -> tensor<?x?xf32>
  return %2 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @a_broadcast_at_run_time_repeats_nothing_costly(
//       CHECK:   kernel.formula
//       CHECK:     math.exp
//       CHECK:   kernel.formula
//       CHECK:     arith.negf
//       CHECK:     arith.addf
func.func @a_broadcast_at_run_time_repeats_nothing_costly(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  // expected-remark @+1 {{the result is stored rather than fused into its reader}}
  %0 = dyn.exp %x : tensor<?xf32> -> tensor<?xf32>
  %1 = dyn.neg %0 : tensor<?xf32> -> tensor<?xf32>
  %2 = dyn.add %1, %y : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
  return %2 : tensor<?xf32>
}

// CHECK-LABEL: func.func @a_depthwise_window_tests_for_padding(
//       CHECK:   kernel.formula
//   CHECK-NOT:   kernel.formula
//       CHECK:     kernel.contract
//       CHECK:       scf.if
func.func @a_depthwise_window_tests_for_padding(%x: tensor<?x8x?x?xf32>, %w: tensor<8x1x3x3xf32>) -> tensor<?x8x?x?xf32> {
  %y = dyn.conv %x, %w strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1] groups 8
      : tensor<?x8x?x?xf32>, tensor<8x1x3x3xf32> -> tensor<?x8x?x?xf32>
  return %y : tensor<?x8x?x?xf32>
}

// CHECK-LABEL: func.func @a_dense_window_reads_a_padded_copy(
//       CHECK:   kernel.formula
//       CHECK:     scf.if
//       CHECK:   kernel.formula
//   CHECK-NOT:     scf.if
//       CHECK:   return
func.func @a_dense_window_reads_a_padded_copy(%x: tensor<?x8x?x?xf32>, %w: tensor<8x4x3x3xf32>) -> tensor<?x8x?x?xf32> {
  %y = dyn.conv %x, %w strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1] groups 2
      : tensor<?x8x?x?xf32>, tensor<8x4x3x3xf32> -> tensor<?x8x?x?xf32>
  return %y : tensor<?x8x?x?xf32>
}

// CHECK-LABEL: func.func @a_dilated_window_tests_its_rows(
//       CHECK:   kernel.formula
//       CHECK:     scf.if
//       CHECK:   kernel.contract
//       CHECK:     scf.if
func.func @a_dilated_window_tests_its_rows(%x: tensor<?x8x?x?xf32>, %w: tensor<8x8x3x3xf32>) -> tensor<?x8x?x?xf32> {
  %y = dyn.conv %x, %w strides [1, 1] dilations [6, 6] pads [6, 6, 6, 6]
      : tensor<?x8x?x?xf32>, tensor<8x8x3x3xf32> -> tensor<?x8x?x?xf32>
  return %y : tensor<?x8x?x?xf32>
}
