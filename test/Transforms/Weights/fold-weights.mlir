// RUN: dyn-opt %s --dyn-fold-weights | FileCheck %s

// CHECK-LABEL: func.func @transpose_of_constant(
//  CHECK-NEXT:   dyn.constant dense<{{\[}}[1, 3], [2, 255]]> : tensor<2x2xui8>
//  CHECK-NEXT:   return
func.func @transpose_of_constant() -> tensor<2x2xui8> {
  %0 = dyn.constant dense<[[1, 2], [3, 255]]> : tensor<2x2xui8>
  %1 = dyn.transpose %0 by [1, 0] : tensor<2x2xui8> -> tensor<2x2xui8>
  return %1 : tensor<2x2xui8>
}

// CHECK-LABEL: func.func @result_that_grows_stays(
//       CHECK:   dyn.add
func.func @result_that_grows_stays() -> tensor<3x3xf32> {
  %row = dyn.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %column = dyn.constant dense<[[1.0], [2.0], [3.0]]> : tensor<3x1xf32>
  %0 = dyn.add %row, %column : tensor<3xf32>, tensor<3x1xf32> -> tensor<3x3xf32>
  return %0 : tensor<3x3xf32>
}

// CHECK-LABEL: func.func @affine_chain(
//   CHECK-DAG:   %[[WEIGHTS:.+]] = dyn.constant dense<{{\[}}[2.000000e+00, 8.000000e+00]]>
//   CHECK-DAG:   %[[BIAS:.+]] = dyn.constant dense<[4.000000e+00, 1.600000e+01]>
//       CHECK:   %[[PRODUCT:.+]] = dyn.matmul %{{.+}}, %[[WEIGHTS]]
//  CHECK-NEXT:   %[[SUM:.+]] = dyn.add %[[PRODUCT]], %[[BIAS]]
//  CHECK-NEXT:   return %[[SUM]]
func.func @affine_chain(%x: tensor<?x1xf32>) -> tensor<?x2xf32> {
  %w = dyn.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %c = dyn.constant dense<[2.0, 4.0]> : tensor<2xf32>
  %0 = dyn.matmul %x, %w : tensor<?x1xf32>, tensor<1x2xf32> -> tensor<?x2xf32>
  %1 = dyn.add %0, %c : tensor<?x2xf32>, tensor<2xf32> -> tensor<?x2xf32>
  %2 = dyn.mul %c, %1 : tensor<2xf32>, tensor<?x2xf32> -> tensor<?x2xf32>
  return %2 : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @scale_per_row_stays(
//       CHECK:   dyn.mul
func.func @scale_per_row_stays(%x: tensor<2x1xf32>) -> tensor<2x2xf32> {
  %w = dyn.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %c = dyn.constant dense<[[2.0], [4.0]]> : tensor<2x1xf32>
  %0 = dyn.matmul %x, %w : tensor<2x1xf32>, tensor<1x2xf32> -> tensor<2x2xf32>
  %1 = dyn.mul %0, %c : tensor<2x2xf32>, tensor<2x1xf32> -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @division_before_rounding_stays(
//       CHECK:   dyn.div
func.func @division_before_rounding_stays(%x: tensor<?x1xf32>) -> tensor<?x2xf32> {
  %w = dyn.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %c = dyn.constant dense<41.0> : tensor<f32>
  %0 = dyn.matmul %x, %w : tensor<?x1xf32>, tensor<1x2xf32> -> tensor<?x2xf32>
  %1 = dyn.div %0, %c : tensor<?x2xf32>, tensor<f32> -> tensor<?x2xf32>
  %2 = dyn.floor %1 : tensor<?x2xf32> -> tensor<?x2xf32>
  return %2 : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @a_comparison_that_clamps_magnifies_nothing(
//   CHECK-NOT:   dyn.mul
//       CHECK:   return
func.func @a_comparison_that_clamps_magnifies_nothing(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = dyn.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %c = dyn.constant dense<3.0> : tensor<f32>
  %0 = dyn.matmul %x, %w : tensor<?x2xf32>, tensor<2x2xf32> -> tensor<?x2xf32>
  %1 = dyn.mul %0, %c : tensor<?x2xf32>, tensor<f32> -> tensor<?x2xf32>
  %2 = dyn.compare lt %1, %c : tensor<?x2xf32>, tensor<f32> -> tensor<?x2xi1>
  %3 = dyn.select %2, %c, %1 : tensor<?x2xi1>, tensor<f32>, tensor<?x2xf32> -> tensor<?x2xf32>
  return %3 : tensor<?x2xf32>
}
