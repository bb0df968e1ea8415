// RUN: dyn-opt %s --split-input-file --dyn-unwrap-convolutions | FileCheck %s

// CHECK-LABEL: func.func @with_bias_and_activation(
//  CHECK-SAME:     %[[X:[^:]+]]: {{[^%]+}} %[[W:[^:]+]]: {{[^%]+}} %[[B:[^:]+]]:
//       CHECK:   %[[FILTER:.+]] = dyn.squeeze %[[W]] axes [2]
//       CHECK:   %[[CONV:.+]] = dyn.conv %[[X]], %[[FILTER]] strides [2] dilations [1] pads [1, 2]
//       CHECK:   %[[BIAS:.+]] = dyn.squeeze %[[B]] axes [1]
//       CHECK:   %[[SUM:.+]] = dyn.add %[[CONV]], %[[BIAS]]
//       CHECK:   %[[Y:.+]] = dyn.tanh %[[SUM]]
//       CHECK:   return %[[Y]]
func.func @with_bias_and_activation(%x: tensor<?x3x?xf32>, %w: tensor<4x3x1x5xf32>,
                                    %b: tensor<4x1x1xf32>) -> tensor<?x4x?xf32> {
  %0 = dyn.unsqueeze %x axes [2] : tensor<?x3x?xf32> -> tensor<?x3x1x?xf32>
  %1 = dyn.conv %0, %w strides [3, 2] dilations [1, 1] pads [0, 1, 0, 2]
      : tensor<?x3x1x?xf32>, tensor<4x3x1x5xf32> -> tensor<?x4x1x?xf32>
  %2 = dyn.add %1, %b : tensor<?x4x1x?xf32>, tensor<4x1x1xf32> -> tensor<?x4x1x?xf32>
  %3 = dyn.tanh %2 : tensor<?x4x1x?xf32> -> tensor<?x4x1x?xf32>
  %4 = dyn.squeeze %3 axes [2] : tensor<?x4x1x?xf32> -> tensor<?x4x?xf32>
  return %4 : tensor<?x4x?xf32>
}

// -----

// The only window lies on the padding, so the result is all zeros.
// CHECK-LABEL: func.func @padded_axis(
//       CHECK:   dyn.conv {{.+}} strides [2, 1]
func.func @padded_axis(%x: tensor<?x3x?xf32>, %w: tensor<4x3x1x5xf32>) -> tensor<?x4x?xf32> {
  %0 = dyn.unsqueeze %x axes [2] : tensor<?x3x?xf32> -> tensor<?x3x1x?xf32>
  %1 = dyn.conv %0, %w strides [2, 1] dilations [1, 1] pads [1, 0, 0, 0]
      : tensor<?x3x1x?xf32>, tensor<4x3x1x5xf32> -> tensor<?x4x1x?xf32>
  %2 = dyn.squeeze %1 axes [2] : tensor<?x4x1x?xf32> -> tensor<?x4x?xf32>
  return %2 : tensor<?x4x?xf32>
}

// -----

// CHECK-LABEL: func.func @other_axis_is_squeezed(
//       CHECK:   dyn.conv {{.+}} strides [1, 1]
func.func @other_axis_is_squeezed(%x: tensor<?x3x5xf32>, %w: tensor<4x3x1x5xf32>) -> tensor<4x1x1xf32> {
  %0 = dyn.unsqueeze %x axes [2] : tensor<?x3x5xf32> -> tensor<?x3x1x5xf32>
  %1 = dyn.conv %0, %w strides [1, 1] dilations [1, 1] pads [0, 0, 0, 0]
      : tensor<?x3x1x5xf32>, tensor<4x3x1x5xf32> -> tensor<?x4x1x1xf32>
  %2 = dyn.squeeze %1 axes [0] : tensor<?x4x1x1xf32> -> tensor<4x1x1xf32>
  return %2 : tensor<4x1x1xf32>
}
