// RUN: dyn-opt %s --dyn-to-llvm=features=+avx512f --verify-diagnostics -o /dev/null

// The sines of a range fold to weights.

func.func @narrow_groups(%x: tensor<?x16x?x?xf32>) -> tensor<?x64x?x?xf32> {
  %w_range = dyn.arange from 0 to 1152 step 1 : tensor<1152xf32>
  %w_flat = dyn.sin %w_range : tensor<1152xf32> -> tensor<1152xf32>
  %w = dyn.reshape %w_flat to [64, 2, 3, 3] : tensor<1152xf32> -> tensor<64x2x3x3xf32>
  // expected-remark @+1 {{vectors have only 8 lanes, since a group of features fills no more}}
  %0 = dyn.conv %x, %w strides [1, 1] dilations [1, 1] pads [0, 0, 0, 0] groups 8
      : tensor<?x16x?x?xf32>, tensor<64x2x3x3xf32> -> tensor<?x64x?x?xf32>
  return %0 : tensor<?x64x?x?xf32>
}

func.func @few_channels(%x: tensor<?x3x?x?xf32>) -> tensor<?x32x?x?xf32> {
  %w_range = dyn.arange from 0 to 864 step 1 : tensor<864xf32>
  %w_flat = dyn.sin %w_range : tensor<864xf32> -> tensor<864xf32>
  %w = dyn.reshape %w_flat to [32, 3, 3, 3] : tensor<864xf32> -> tensor<32x3x3x3xf32>
  // expected-remark @+1 {{Winograd's algorithm is not used, since there are too few channels}}
  %0 = dyn.conv %x, %w strides [1, 1] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x3x?x?xf32>, tensor<32x3x3x3xf32> -> tensor<?x32x?x?xf32>
  return %0 : tensor<?x32x?x?xf32>
}

func.func @wide_integers(%x: tensor<?x8xi32>, %w: tensor<8x32xi32>) -> tensor<?x32xi32> {
  // expected-remark @+1 {{integers are multiplied at their full width}}
  %0 = dyn.matmul %x, %w : tensor<?x8xi32>, tensor<8x32xi32> -> tensor<?x32xi32>
  return %0 : tensor<?x32xi32>
}

func.func @no_polynomial(%x: tensor<64xf64>) -> tensor<64xf64> {
  // expected-remark @+1 {{the C library is called for each element}}
  %0 = dyn.exp %x : tensor<64xf64> -> tensor<64xf64>
  return %0 : tensor<64xf64>
}
