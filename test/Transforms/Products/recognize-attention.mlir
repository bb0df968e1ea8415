// RUN: dyn-opt %s --dyn-recognize-attention --dyn-clean-up --verify-diagnostics | FileCheck %s

!heads = tensor<4x?x8xf32>
!scores = tensor<4x?x?xf32>

// CHECK-LABEL: func.func @a_scaled_and_masked_product(
//   CHECK-NOT:   dyn.matmul
//       CHECK:   dyn.attention {{.+}} mask(%arg1 : tensor<?x?xi1>) zero_rows none
//  CHECK-SAME:     {masked_score = -1.000000e+04 : f64, scale = 2.500000e-01 : f64}
func.func @a_scaled_and_masked_product(%x: !heads, %shown: tensor<?x?xi1>) -> !heads {
  %four = dyn.constant dense<4.0> : tensor<f32>
  %penalty = dyn.constant dense<-1.0e4> : tensor<f32>
  %keys = dyn.transpose %x by [0, 2, 1] : !heads -> tensor<4x8x?xf32>
  %products = dyn.matmul %x, %keys : !heads, tensor<4x8x?xf32> -> !scores
  %scaled = dyn.div %products, %four : !scores, tensor<f32> -> !scores
  %scores = dyn.select %shown, %scaled, %penalty : tensor<?x?xi1>, !scores, tensor<f32> -> !scores
  %0 = dyn.reduce max %scores axes [2] : !scores -> tensor<4x?xf32>
  %1 = dyn.unsqueeze %0 axes [2] : tensor<4x?xf32> -> tensor<4x?x1xf32>
  %2 = dyn.sub %scores, %1 : !scores, tensor<4x?x1xf32> -> !scores
  %3 = dyn.exp %2 : !scores -> !scores
  %4 = dyn.reduce sum %3 axes [2] : !scores -> tensor<4x?xf32>
  %5 = dyn.unsqueeze %4 axes [2] : tensor<4x?xf32> -> tensor<4x?x1xf32>
  %weights = dyn.div %3, %5 : !scores, tensor<4x?x1xf32> -> !scores
  %y = dyn.matmul %weights, %x : !scores, !heads -> !heads
  return %y : !heads
}

// CHECK-LABEL: func.func @weights_that_are_returned(
//   CHECK-NOT:   dyn.attention
func.func @weights_that_are_returned(%x: !heads) -> (!heads, !scores) {
  %keys = dyn.transpose %x by [0, 2, 1] : !heads -> tensor<4x8x?xf32>
  %products = dyn.matmul %x, %keys : !heads, tensor<4x8x?xf32> -> !scores
  %0 = dyn.reduce max %products axes [2] : !scores -> tensor<4x?xf32>
  %1 = dyn.unsqueeze %0 axes [2] : tensor<4x?xf32> -> tensor<4x?x1xf32>
  %2 = dyn.sub %products, %1 : !scores, tensor<4x?x1xf32> -> !scores
  %3 = dyn.exp %2 : !scores -> !scores
  %4 = dyn.reduce sum %3 axes [2] : !scores -> tensor<4x?xf32>
  %5 = dyn.unsqueeze %4 axes [2] : tensor<4x?xf32> -> tensor<4x?x1xf32>
  %weights = dyn.div %3, %5 : !scores, tensor<4x?x1xf32> -> !scores
  // expected-remark @+1 {{an attention stores its scores, since its weights are used elsewhere}}
  %y = dyn.matmul %weights, %x : !scores, !heads -> !heads
  return %y, %weights : !heads, !scores
}

// CHECK-LABEL: func.func @a_factor_for_each_key(
//   CHECK-NOT:   dyn.attention
func.func @a_factor_for_each_key(%x: !heads, %factors: tensor<?xf32>) -> !heads {
  %keys = dyn.transpose %x by [0, 2, 1] : !heads -> tensor<4x8x?xf32>
  %products = dyn.matmul %x, %keys : !heads, tensor<4x8x?xf32> -> !scores
  %scores = dyn.mul %products, %factors : !scores, tensor<?xf32> -> !scores
  %0 = dyn.reduce max %scores axes [2] : !scores -> tensor<4x?xf32>
  %1 = dyn.unsqueeze %0 axes [2] : tensor<4x?xf32> -> tensor<4x?x1xf32>
  %2 = dyn.sub %scores, %1 : !scores, tensor<4x?x1xf32> -> !scores
  %3 = dyn.exp %2 : !scores -> !scores
  %4 = dyn.reduce sum %3 axes [2] : !scores -> tensor<4x?xf32>
  %5 = dyn.unsqueeze %4 axes [2] : tensor<4x?xf32> -> tensor<4x?x1xf32>
  %weights = dyn.div %3, %5 : !scores, tensor<4x?x1xf32> -> !scores
  // expected-remark @+1 {{an attention stores its scores, since they are no product that is only scaled, masked, biased or capped}}
  %y = dyn.matmul %weights, %x : !scores, !heads -> !heads
  return %y : !heads
}

// CHECK-LABEL: func.func @weights_that_are_dropped_out(
//   CHECK-NOT:   dyn.attention
func.func @weights_that_are_dropped_out(%x: !heads, %kept: !scores) -> !heads {
  %keys = dyn.transpose %x by [0, 2, 1] : !heads -> tensor<4x8x?xf32>
  %products = dyn.matmul %x, %keys : !heads, tensor<4x8x?xf32> -> !scores
  %0 = dyn.reduce max %products axes [2] : !scores -> tensor<4x?xf32>
  %1 = dyn.unsqueeze %0 axes [2] : tensor<4x?xf32> -> tensor<4x?x1xf32>
  %2 = dyn.sub %products, %1 : !scores, tensor<4x?x1xf32> -> !scores
  %3 = dyn.exp %2 : !scores -> !scores
  %4 = dyn.reduce sum %3 axes [2] : !scores -> tensor<4x?xf32>
  %5 = dyn.unsqueeze %4 axes [2] : tensor<4x?xf32> -> tensor<4x?x1xf32>
  %weights = dyn.div %3, %5 : !scores, tensor<4x?x1xf32> -> !scores
  %some = dyn.mul %weights, %kept : !scores, !scores -> !scores
  // expected-remark @+1 {{an attention stores its scores, since its weights may be changed after the softmax}}
  %y = dyn.matmul %some, %x : !scores, !heads -> !heads
  return %y : !heads
}
