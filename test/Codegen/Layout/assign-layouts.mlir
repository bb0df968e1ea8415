// RUN: dyn-opt %s --dyn-to-kernels=features=+avx2 | FileCheck %s

// The sines of a range fold to weights.

// CHECK-LABEL: func.func @convolutions_run_channels_last(
//       CHECK:   } : tensor<?x?x?x32xf32>
//       CHECK:   } : tensor<?x?x?x48xf32>
//       CHECK:   %[[COPY:.+]] = kernel.formula
//       CHECK:   } : tensor<?x48x?x?xf32>
//       CHECK:   return %[[COPY]]
func.func @convolutions_run_channels_last(%x: tensor<?x3x?x?xf32>) -> tensor<?x48x?x?xf32> {
  %u_range = dyn.arange from 0 to 864 step 1 : tensor<864xf32>
  %u_flat = dyn.sin %u_range : tensor<864xf32> -> tensor<864xf32>
  %u = dyn.reshape %u_flat to [32, 3, 3, 3] : tensor<864xf32> -> tensor<32x3x3x3xf32>
  %w_range = dyn.arange from 0 to 13824 step 1 : tensor<13824xf32>
  %w_flat = dyn.sin %w_range : tensor<13824xf32> -> tensor<13824xf32>
  %w = dyn.reshape %w_flat to [48, 32, 3, 3] : tensor<13824xf32> -> tensor<48x32x3x3xf32>
  %0 = dyn.conv %x, %u strides [2, 2] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x3x?x?xf32>, tensor<32x3x3x3xf32> -> tensor<?x32x?x?xf32>
  %1 = dyn.conv %0, %w strides [2, 2] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x32x?x?xf32>, tensor<48x32x3x3xf32> -> tensor<?x48x?x?xf32>
  return %1 : tensor<?x48x?x?xf32>
}
