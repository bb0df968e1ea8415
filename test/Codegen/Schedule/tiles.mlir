// RUN: dyn-opt %s --dyn-to-kernels=features=+avx512f | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: dyn-opt %s --dyn-to-kernels=features=+avx2 | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: dyn-opt %s --dyn-to-kernels=features=+neon | FileCheck %s --check-prefixes=CHECK,NEON

// The sines of a range fold to weights.

// CHECK-LABEL: func.func @a_product(
//      AVX512:   lanes = 16, vectors = 4, row_axis = 0, heights = [6, 4, 3, 2, 1], task_tiles = 8, task_columns = 64>
//        AVX2:   lanes = 8, vectors = 3, row_axis = 0, heights = [4, 3, 2, 1], task_tiles = 8, task_columns = 24>
//        NEON:   lanes = 4, vectors = 4, row_axis = 0, heights = [6, 4, 3, 2, 1], task_tiles = 8, task_columns = 16>
func.func @a_product(%x: tensor<?x96xf32>) -> tensor<?x192xf32> {
  %w_range = dyn.arange from 0 to 18432 step 1 : tensor<18432xf32>
  %w_flat = dyn.sin %w_range : tensor<18432xf32> -> tensor<18432xf32>
  %w = dyn.reshape %w_flat to [96, 192] : tensor<18432xf32> -> tensor<96x192xf32>
  %0 = dyn.matmul %x, %w : tensor<?x96xf32>, tensor<96x192xf32> -> tensor<?x192xf32>
  return %0 : tensor<?x192xf32>
}

// CHECK-LABEL: func.func @a_narrow_product_is_tall(
//      AVX512:   lanes = 16, vectors = 2, row_axis = 0, heights = [12, 4, 1]
//        AVX2:   lanes = 8, vectors = 2, row_axis = 0, heights = [6, 2, 1]
//        NEON:   lanes = 4, vectors = 4, row_axis = 0, heights = [6, 2, 1]
func.func @a_narrow_product_is_tall(%x: tensor<?x16xf32>) -> tensor<?x32xf32> {
  %w_range = dyn.arange from 0 to 512 step 1 : tensor<512xf32>
  %w_flat = dyn.sin %w_range : tensor<512xf32> -> tensor<512xf32>
  %w = dyn.reshape %w_flat to [16, 32] : tensor<512xf32> -> tensor<16x32xf32>
  %0 = dyn.matmul %x, %w : tensor<?x16xf32>, tensor<16x32xf32> -> tensor<?x32xf32>
  return %0 : tensor<?x32xf32>
}

// CHECK-LABEL: func.func @large_weights_are_prefetched(
//       CHECK:   task_tiles = 32, task_columns = {{[0-9]+}}, prefetch = 4096>
func.func @large_weights_are_prefetched(%x: tensor<?x512xf32>) -> tensor<?x384xf32> {
  %w_range = dyn.arange from 0 to 196608 step 1 : tensor<196608xf32>
  %w_flat = dyn.sin %w_range : tensor<196608xf32> -> tensor<196608xf32>
  %w = dyn.reshape %w_flat to [512, 384] : tensor<196608xf32> -> tensor<512x384xf32>
  %0 = dyn.matmul %x, %w : tensor<?x512xf32>, tensor<512x384xf32> -> tensor<?x384xf32>
  return %0 : tensor<?x384xf32>
}

// CHECK-LABEL: func.func @one_column_sums_across_the_lanes(
//       CHECK:   lanes = 1, vectors = 1, row_axis = 0, heights = [1]>
func.func @one_column_sums_across_the_lanes(%x: tensor<?x96xf32>) -> tensor<?x1xf32> {
  %w_range = dyn.arange from 0 to 96 step 1 : tensor<96xf32>
  %w_flat = dyn.sin %w_range : tensor<96xf32> -> tensor<96xf32>
  %w = dyn.reshape %w_flat to [96, 1] : tensor<96xf32> -> tensor<96x1xf32>
  %0 = dyn.matmul %x, %w : tensor<?x96xf32>, tensor<96x1xf32> -> tensor<?x1xf32>
  return %0 : tensor<?x1xf32>
}

// CHECK-LABEL: func.func @a_depthwise_window_is_tall(
//       CHECK:   kernel.contract
//      AVX512:   lanes = 16, vectors = 1, row_axis = 2, heights = [8, 2, 1]
//        AVX2:   lanes = 8, vectors = 1, row_axis = 2, heights = [4, 2, 1]
//        NEON:   lanes = 4, vectors = 1, row_axis = 2, heights = [8, 2, 1]
func.func @a_depthwise_window_is_tall(%x: tensor<?x16x?x?xf32>) -> tensor<?x64x?x?xf32> {
  %u_range = dyn.arange from 0 to 1024 step 1 : tensor<1024xf32>
  %u_flat = dyn.sin %u_range : tensor<1024xf32> -> tensor<1024xf32>
  %u = dyn.reshape %u_flat to [64, 16, 1, 1] : tensor<1024xf32> -> tensor<64x16x1x1xf32>
  %w_range = dyn.arange from 0 to 576 step 1 : tensor<576xf32>
  %w_flat = dyn.sin %w_range : tensor<576xf32> -> tensor<576xf32>
  %w = dyn.reshape %w_flat to [64, 1, 3, 3] : tensor<576xf32> -> tensor<64x1x3x3xf32>
  %0 = dyn.conv %x, %u strides [1, 1] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x16x?x?xf32>, tensor<64x16x1x1xf32> -> tensor<?x64x?x?xf32>
  %1 = dyn.conv %0, %w strides [1, 1] dilations [1, 1] pads [0, 0, 0, 0] groups 64
      : tensor<?x64x?x?xf32>, tensor<64x1x3x3xf32> -> tensor<?x64x?x?xf32>
  return %1 : tensor<?x64x?x?xf32>
}

// CHECK-LABEL: func.func @a_tile_stays_within_a_group(
//       CHECK:   kernel.contract
//      AVX512:   lanes = 8, vectors = 3,
//        AVX2:   lanes = 8, vectors = 3,
//        NEON:   lanes = 4, vectors = 3,
func.func @a_tile_stays_within_a_group(%x: tensor<?x16x?x?xf32>) -> tensor<?x96x?x?xf32> {
  %u_range = dyn.arange from 0 to 1536 step 1 : tensor<1536xf32>
  %u_flat = dyn.sin %u_range : tensor<1536xf32> -> tensor<1536xf32>
  %u = dyn.reshape %u_flat to [96, 16, 1, 1] : tensor<1536xf32> -> tensor<96x16x1x1xf32>
  %w_range = dyn.arange from 0 to 20736 step 1 : tensor<20736xf32>
  %w_flat = dyn.sin %w_range : tensor<20736xf32> -> tensor<20736xf32>
  %w = dyn.reshape %w_flat to [96, 24, 3, 3] : tensor<20736xf32> -> tensor<96x24x3x3xf32>
  %0 = dyn.conv %x, %u strides [1, 1] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x16x?x?xf32>, tensor<96x16x1x1xf32> -> tensor<?x96x?x?xf32>
  %1 = dyn.conv %0, %w strides [1, 1] dilations [1, 1] pads [0, 0, 0, 0] groups 4
      : tensor<?x96x?x?xf32>, tensor<96x24x3x3xf32> -> tensor<?x96x?x?xf32>
  return %1 : tensor<?x96x?x?xf32>
}
