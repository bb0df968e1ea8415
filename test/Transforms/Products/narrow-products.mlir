// RUN: dyn-opt %s --dyn-set-target=features=+avx2,+avxvnni --dyn-narrow-products --dyn-clean-up | FileCheck %s --check-prefixes=CHECK,BYTES
// RUN: dyn-opt %s --dyn-set-target=features=+avx2 --dyn-narrow-products --dyn-clean-up | FileCheck %s --check-prefixes=CHECK,PAIRS

// CHECK-LABEL: func.func @the_zero_point_leaves_the_sum(
//  CHECK-SAME:     %[[A:[^:]+]]:
//       BYTES:   %[[PADDED:.+]] = dyn.pad constant %[[A]] low [0, 0] high [0, 2]
//       BYTES:   %[[WIDE:.+]] = dyn.cast %[[PADDED]] : tensor<?x32xui8>
//       BYTES:   %[[SUMS:.+]] = dyn.matmul %[[WIDE]],
//       BYTES:   dyn.sub %[[SUMS]],
//       PAIRS:   dyn.sub
//       PAIRS:   %[[WIDE:.+]] = dyn.cast %{{.+}} : tensor<?x30xi16> -> tensor<?x30xi32>
//       PAIRS:   dyn.matmul %[[WIDE]],
func.func @the_zero_point_leaves_the_sum(%a: tensor<?x30xui8>, %b: tensor<30x20xi8>) -> tensor<?x20xi32> {
  %zero = dyn.constant dense<7> : tensor<i32>
  %0 = dyn.cast %a : tensor<?x30xui8> -> tensor<?x30xi32>
  %1 = dyn.sub %0, %zero : tensor<?x30xi32>, tensor<i32> -> tensor<?x30xi32>
  %2 = dyn.cast %b : tensor<30x20xi8> -> tensor<30x20xi32>
  %3 = dyn.matmul %1, %2 : tensor<?x30xi32>, tensor<30x20xi32> -> tensor<?x20xi32>
  return %3 : tensor<?x20xi32>
}

// CHECK-LABEL: func.func @scales_follow_the_sum(
//       CHECK:   %[[SUMS:.+]] = dyn.matmul {{.*}} -> tensor<?x20xi32>
//       CHECK:   dyn.cast %[[SUMS]]
func.func @scales_follow_the_sum(%a: tensor<?x32xui8>, %b: tensor<32x20xi8>, %s: tensor<f32>, %t: tensor<20xf32>) -> tensor<?x20xf32> {
  %0 = dyn.cast %a : tensor<?x32xui8> -> tensor<?x32xf32>
  %1 = dyn.mul %0, %s : tensor<?x32xf32>, tensor<f32> -> tensor<?x32xf32>
  %2 = dyn.cast %b : tensor<32x20xi8> -> tensor<32x20xf32>
  %3 = dyn.mul %2, %t : tensor<32x20xf32>, tensor<20xf32> -> tensor<32x20xf32>
  %4 = dyn.matmul %1, %3 : tensor<?x32xf32>, tensor<32x20xf32> -> tensor<?x20xf32>
  return %4 : tensor<?x20xf32>
}

// CHECK-LABEL: func.func @a_scale_for_each_term_stays(
//       CHECK:   dyn.matmul {{.*}} -> tensor<?x20xf32>
func.func @a_scale_for_each_term_stays(%a: tensor<?x32xui8>, %b: tensor<32x20xi8>, %s: tensor<f32>, %t: tensor<32x1xf32>) -> tensor<?x20xf32> {
  %0 = dyn.cast %a : tensor<?x32xui8> -> tensor<?x32xf32>
  %1 = dyn.mul %0, %s : tensor<?x32xf32>, tensor<f32> -> tensor<?x32xf32>
  %2 = dyn.cast %b : tensor<32x20xi8> -> tensor<32x20xf32>
  %3 = dyn.mul %2, %t : tensor<32x20xf32>, tensor<32x1xf32> -> tensor<32x20xf32>
  %4 = dyn.matmul %1, %3 : tensor<?x32xf32>, tensor<32x20xf32> -> tensor<?x20xf32>
  return %4 : tensor<?x20xf32>
}

// CHECK-LABEL: func.func @a_depthwise_sum_is_whole_and_its_scales_merge(
//       CHECK:   %[[WHOLE:.+]] = dyn.cast %arg0
//       CHECK:   %[[SUMS:.+]] = dyn.conv %[[WHOLE]],
//       CHECK:   %[[SCALED:.+]] = dyn.mul %[[SUMS]],
//       CHECK:   %[[BIASED:.+]] = dyn.add %[[SCALED]],
//  CHECK-NEXT:   dyn.round %[[BIASED]]
func.func @a_depthwise_sum_is_whole_and_its_scales_merge(%a: tensor<?x8x?xui8>, %b: tensor<8x1x3xi8>, %s: tensor<f32>, %bias: tensor<8x1xf32>) -> tensor<?x8x?xf32> {
  %step = dyn.constant dense<0.3> : tensor<f32>
  %0 = dyn.cast %a : tensor<?x8x?xui8> -> tensor<?x8x?xf32>
  %1 = dyn.mul %0, %s : tensor<?x8x?xf32>, tensor<f32> -> tensor<?x8x?xf32>
  %2 = dyn.cast %b : tensor<8x1x3xi8> -> tensor<8x1x3xf32>
  %3 = dyn.mul %2, %s : tensor<8x1x3xf32>, tensor<f32> -> tensor<8x1x3xf32>
  %4 = dyn.conv %1, %3 strides [1] dilations [1] pads [1, 1] groups 8 : tensor<?x8x?xf32>, tensor<8x1x3xf32> -> tensor<?x8x?xf32>
  %5 = dyn.add %4, %bias : tensor<?x8x?xf32>, tensor<8x1xf32> -> tensor<?x8x?xf32>
  %6 = dyn.div %5, %step : tensor<?x8x?xf32>, tensor<f32> -> tensor<?x8x?xf32>
  %7 = dyn.round %6 : tensor<?x8x?xf32> -> tensor<?x8x?xf32>
  return %7 : tensor<?x8x?xf32>
}
