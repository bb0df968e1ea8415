// RUN: dyn-opt %s --dyn-to-kernels=features=+avx512f --dyn-pack-weights --dyn-outline-kernels --cse --split-input-file | FileCheck %s
// RUN: dyn-opt %s --dyn-to-kernels=features=+avx2 --dyn-pack-weights --dyn-outline-kernels --cse --split-input-file | FileCheck %s
// RUN: dyn-opt %s --dyn-to-kernels=features=+neon --dyn-pack-weights --dyn-outline-kernels --cse --split-input-file | FileCheck %s

// The sines of a range fold to weights.

// CHECK-LABEL: func.func @an_attention_runs_in_bands(
// CHECK-COUNT-2: dynrt.call "scratch"(
//       CHECK:   dynrt.launch @[[CHAIN:[a-z0-9]+]]({{.*}} {dynrt.row_axes = array<i64: 0, 1>}
//       CHECK: func.func private @[[CHAIN]](
// CHECK-COUNT-3: scf.parallel
func.func @an_attention_runs_in_bands(%x: tensor<?x?x64xf32>) -> tensor<?x?x64xf32> {
  %keys = dyn.transpose %x by [0, 2, 1] : tensor<?x?x64xf32> -> tensor<?x64x?xf32>
  %scores = dyn.matmul %x, %keys : tensor<?x?x64xf32>, tensor<?x64x?xf32> -> tensor<?x?x?xf32>
  %0 = dyn.reduce max %scores axes [2] : tensor<?x?x?xf32> -> tensor<?x?xf32>
  %1 = dyn.unsqueeze %0 axes [2] : tensor<?x?xf32> -> tensor<?x?x1xf32>
  %2 = dyn.sub %scores, %1 : tensor<?x?x?xf32>, tensor<?x?x1xf32> -> tensor<?x?x?xf32>
  %3 = dyn.matmul %2, %x : tensor<?x?x?xf32>, tensor<?x?x64xf32> -> tensor<?x?x64xf32>
  return %3 : tensor<?x?x64xf32>
}

// -----

// The depthwise window needs three rows of the expansion, and the projection one.
// CHECK-LABEL: func.func @an_inverted_residual_runs_in_rings(
//       CHECK:   dynrt.call "scratch"(%{{[^,]+}}, %c4,
//       CHECK:   dynrt.call "scratch"(%{{[^,]+}}, %c1,
//       CHECK:   dynrt.launch {{.*}} {dynrt.row_axes = array<i64: 0, 1>}
func.func @an_inverted_residual_runs_in_rings(%x: tensor<?x16x?x?xf32>) -> tensor<?x32x?x?xf32> {
  %u_range = dyn.arange from 0 to 1536 step 1 : tensor<1536xf32>
  %u_flat = dyn.sin %u_range : tensor<1536xf32> -> tensor<1536xf32>
  %u = dyn.reshape %u_flat to [96, 16, 1, 1] : tensor<1536xf32> -> tensor<96x16x1x1xf32>
  %d_range = dyn.arange from 0 to 864 step 1 : tensor<864xf32>
  %d_flat = dyn.sin %d_range : tensor<864xf32> -> tensor<864xf32>
  %d = dyn.reshape %d_flat to [96, 1, 3, 3] : tensor<864xf32> -> tensor<96x1x3x3xf32>
  %w_range = dyn.arange from 0 to 3072 step 1 : tensor<3072xf32>
  %w_flat = dyn.sin %w_range : tensor<3072xf32> -> tensor<3072xf32>
  %w = dyn.reshape %w_flat to [32, 96, 1, 1] : tensor<3072xf32> -> tensor<32x96x1x1xf32>
  %0 = dyn.conv %x, %u strides [1, 1] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x16x?x?xf32>, tensor<96x16x1x1xf32> -> tensor<?x96x?x?xf32>
  %1 = dyn.conv %0, %d strides [2, 2] dilations [1, 1] pads [1, 1, 1, 1] groups 96
      : tensor<?x96x?x?xf32>, tensor<96x1x3x3xf32> -> tensor<?x96x?x?xf32>
  %2 = dyn.conv %1, %w strides [1, 1] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x96x?x?xf32>, tensor<32x96x1x1xf32> -> tensor<?x32x?x?xf32>
  return %2 : tensor<?x32x?x?xf32>
}

// -----

// CHECK-LABEL: func.func @large_weights_are_not_read_for_each_row(
//   CHECK-NOT:   "scratch"
//       CHECK:   return
func.func @large_weights_are_not_read_for_each_row(%x: tensor<?x256x?x?xf32>) -> tensor<?x256x?x?xf32> {
  %u_range = dyn.arange from 0 to 65536 step 1 : tensor<65536xf32>
  %u_flat = dyn.sin %u_range : tensor<65536xf32> -> tensor<65536xf32>
  %u = dyn.reshape %u_flat to [256, 256, 1, 1] : tensor<65536xf32> -> tensor<256x256x1x1xf32>
  %d_range = dyn.arange from 0 to 2304 step 1 : tensor<2304xf32>
  %d_flat = dyn.sin %d_range : tensor<2304xf32> -> tensor<2304xf32>
  %d = dyn.reshape %d_flat to [256, 1, 3, 3] : tensor<2304xf32> -> tensor<256x1x3x3xf32>
  %0 = dyn.conv %x, %u strides [1, 1] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x256x?x?xf32>, tensor<256x256x1x1xf32> -> tensor<?x256x?x?xf32>
  %1 = dyn.conv %0, %d strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1] groups 256
      : tensor<?x256x?x?xf32>, tensor<256x1x3x3xf32> -> tensor<?x256x?x?xf32>
  return %1 : tensor<?x256x?x?xf32>
}
