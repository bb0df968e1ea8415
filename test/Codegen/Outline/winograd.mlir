// RUN: dyn-opt %s --dyn-to-kernels=features=+avx512f --dyn-pack-weights --dyn-outline-kernels --cse --mlir-elide-resource-strings-if-larger=8 | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: dyn-opt %s --dyn-to-kernels=features=+avx2 --dyn-pack-weights --dyn-outline-kernels --cse --mlir-elide-resource-strings-if-larger=8 | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: dyn-opt %s --dyn-to-kernels=features=+neon --dyn-pack-weights --dyn-outline-kernels --cse --mlir-elide-resource-strings-if-larger=8 | FileCheck %s --check-prefixes=CHECK,NEON

// The sines of a range fold to weights.

// The patches and their products with the transformed weights stay in bands.
// CHECK-LABEL: func.func @dense_3x3(
//      AVX512:   arith.constant {{.*}} : tensor<6x6x1x32x48xf32>
//        AVX2:   arith.constant {{.*}} : tensor<6x6x2x32x24xf32>
//        NEON:   arith.constant {{.*}} : tensor<6x6x3x32x16xf32>
// CHECK-COUNT-2: dynrt.call "scratch"(
//       CHECK:   dynrt.launch {{.*}} {dynrt.row_axes = array<i64: 0>} {{.*}} -> tensor<?x4x4x48xf32>
func.func @dense_3x3(%x: tensor<?x32x?x?xf32>) -> tensor<?x48x?x?xf32> {
  %w_range = dyn.arange from 0 to 13824 step 1 : tensor<13824xf32>
  %w_flat = dyn.sin %w_range : tensor<13824xf32> -> tensor<13824xf32>
  %w = dyn.reshape %w_flat to [48, 32, 3, 3] : tensor<13824xf32> -> tensor<48x32x3x3xf32>
  %0 = dyn.conv %x, %w strides [1, 1] dilations [1, 1] pads [1, 1, 1, 1]
      : tensor<?x32x?x?xf32>, tensor<48x32x3x3xf32> -> tensor<?x48x?x?xf32>
  return %0 : tensor<?x48x?x?xf32>
}
