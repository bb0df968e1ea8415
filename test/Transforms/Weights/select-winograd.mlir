// RUN: dyn-opt %s --dyn-select-winograd | FileCheck %s

// CHECK-LABEL: func.func @tile_follows_the_filter_size(
func.func @tile_follows_the_filter_size(%x: tensor<?x512x?x?xf32>) -> tensor<?x16x?x?xf32> {
  %large = dyn.constant dense<0.3> : tensor<512x512x3x3xf32>
  %small = dyn.constant dense<0.3> : tensor<16x512x3x3xf32>
  // CHECK: dyn.conv {{.*}} {winograd_tile = 2 : i64}
  %0 = dyn.conv %x, %large strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1] : tensor<?x512x?x?xf32>, tensor<512x512x3x3xf32> -> tensor<?x512x?x?xf32>
  // CHECK: dyn.conv {{.*}} {winograd_tile = 4 : i64}
  %1 = dyn.conv %0, %small strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1] : tensor<?x512x?x?xf32>, tensor<16x512x3x3xf32> -> tensor<?x16x?x?xf32>
  return %1 : tensor<?x16x?x?xf32>
}

// CHECK-LABEL: func.func @others_stay_direct(
//   CHECK-NOT:   winograd_tile
func.func @others_stay_direct(%x: tensor<?x16x?x?xf32>, %tiny: tensor<1x16x3x3xf32>, %variable: tensor<16x16x3x3xf32>) {
  %w = dyn.constant dense<0.3> : tensor<16x16x3x3xf32>
  %few = dyn.constant dense<0.3> : tensor<4x16x3x3xf32>
  %infinite = dyn.constant dense<0x7F800000> : tensor<16x16x3x3xf32>
  %whole = dyn.constant dense<1.0> : tensor<16x16x3x3xf32>
  %count = dyn.conv %x, %whole strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1] : tensor<?x16x?x?xf32>, tensor<16x16x3x3xf32> -> tensor<?x16x?x?xf32>
  %0 = dyn.conv %x, %w strides [2, 2] dilations [1, 1] pads [1, 1, 1, 1] : tensor<?x16x?x?xf32>, tensor<16x16x3x3xf32> -> tensor<?x16x?x?xf32>
  %1 = dyn.conv %x, %few strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1] : tensor<?x16x?x?xf32>, tensor<4x16x3x3xf32> -> tensor<?x4x?x?xf32>
  %2 = dyn.conv %x, %infinite strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1] : tensor<?x16x?x?xf32>, tensor<16x16x3x3xf32> -> tensor<?x16x?x?xf32>
  %3 = dyn.conv %x, %variable strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1] : tensor<?x16x?x?xf32>, tensor<16x16x3x3xf32> -> tensor<?x16x?x?xf32>
  %4 = dyn.conv %tiny, %w strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1] : tensor<1x16x3x3xf32>, tensor<16x16x3x3xf32> -> tensor<1x16x3x3xf32>
  return
}
