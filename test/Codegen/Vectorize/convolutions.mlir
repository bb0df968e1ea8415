// RUN: dyn-opt %s --dyn-to-kernels=features=+avx512f --dyn-pack-weights \
// RUN:   --dyn-outline-kernels --dyn-vectorize-kernels --cse --split-input-file | FileCheck %s

// Of the ten columns that a tile of eight reads, only the outer two are tested.
// They are read as bytes.

//         CHECK: func.func private @kernel2(
//         CHECK:   vector.maskedload {{.*}} into vector<16xi8>
//     CHECK-NOT:   vector.maskedload
// CHECK-COUNT-8:   vector.load {{.*}} vector<16xi8>
//     CHECK-NOT:   vector.load {{.*}} vector<16xi8>
//         CHECK:   vector.maskedload {{.*}} into vector<16xi8>
//     CHECK-NOT:   vector.maskedload
//         CHECK:   } else {
func.func @depthwise(%x: tensor<?x?x32xui8>, %w: tensor<32x1x3xf32>) -> tensor<?x?x32xf32> {
  %0 = dyn.transpose %x by [0, 2, 1] : tensor<?x?x32xui8> -> tensor<?x32x?xui8>
  %1 = dyn.cast %0 : tensor<?x32x?xui8> -> tensor<?x32x?xf32>
  %2 = dyn.conv %1, %w strides [1] dilations [1] pads [1, 1] groups 32
      : tensor<?x32x?xf32>, tensor<32x1x3xf32> -> tensor<?x32x?xf32>
  %3 = dyn.transpose %2 by [0, 2, 1] : tensor<?x32x?xf32> -> tensor<?x?x32xf32>
  return %3 : tensor<?x?x32xf32>
}

// -----

// A tile spans rows of the image. The sums of one product wait on the stack
// while the other has the registers.

//    CHECK-LABEL: func.func @two_strided_products(
// CHECK-COUNT-24:   llvm.alloca
// CHECK-COUNT-12:   arith.remui
// CHECK-COUNT-24:   llvm.store volatile
func.func @two_strided_products(%x: tensor<?x128x?x?xf32>) -> tensor<?x64x?x?xf32> {
  %range = dyn.arange from 0 to 8192 step 1 : tensor<8192xf32>
  %flat = dyn.sin %range : tensor<8192xf32> -> tensor<8192xf32>
  %w = dyn.reshape %flat to [64, 128, 1, 1] : tensor<8192xf32> -> tensor<64x128x1x1xf32>
  %v = dyn.neg %w : tensor<64x128x1x1xf32> -> tensor<64x128x1x1xf32>
  %0 = dyn.conv %x, %w strides [2, 2] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x128x?x?xf32>, tensor<64x128x1x1xf32> -> tensor<?x64x?x?xf32>
  %1 = dyn.conv %x, %v strides [2, 2] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x128x?x?xf32>, tensor<64x128x1x1xf32> -> tensor<?x64x?x?xf32>
  %2 = dyn.max %0, %1 : tensor<?x64x?x?xf32>, tensor<?x64x?x?xf32> -> tensor<?x64x?x?xf32>
  return %2 : tensor<?x64x?x?xf32>
}
