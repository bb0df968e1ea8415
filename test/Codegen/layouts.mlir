// RUN: dyn-opt %s --dyn-convert-to-linalg --dyn-form-kernels --canonicalize --cse --dyn-fuse-kernels --canonicalize --cse \
// RUN:   --dyn-assign-layouts=features=+avx2 | FileCheck %s

// CHECK-LABEL: func.func @convolutions_run_channels_last(
//       CHECK:   outs(%{{.+}} : tensor<?x?x?x32xf32>)
//       CHECK:   outs(%{{.+}} : tensor<?x?x?x48xf32>)
//       CHECK:   %[[COPY:.+]] = linalg.generic {{.*}} outs(%{{.+}} : tensor<?x48x?x?xf32>)
//       CHECK:   return %[[COPY]]
func.func @convolutions_run_channels_last(%x: tensor<?x3x?x?xf32>) -> tensor<?x48x?x?xf32> {
  %w0 = dyn.constant dense_resource<first> : tensor<32x3x3x3xf32>
  %w1 = dyn.constant dense_resource<second> : tensor<48x32x3x3xf32>
  %0 = dyn.conv %x, %w0 strides [2, 2] dilations [1, 1] pads [0, 0, 0, 0] : tensor<?x3x?x?xf32>, tensor<32x3x3x3xf32> -> tensor<?x32x?x?xf32>
  %1 = dyn.conv %0, %w1 strides [2, 2] dilations [1, 1] pads [0, 0, 0, 0] : tensor<?x32x?x?xf32>, tensor<48x32x3x3xf32> -> tensor<?x48x?x?xf32>
  return %1 : tensor<?x48x?x?xf32>
}
