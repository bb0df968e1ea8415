// RUN: dyn-opt %s | dyn-opt | FileCheck %s
// RUN: dyn-opt %s --mlir-print-op-generic | dyn-opt | FileCheck %s

// CHECK-LABEL: func.func @elementwise(
func.func @elementwise(%x: tensor<?x4xf32>, %y: tensor<?xf32>, %i: tensor<?xui8>) {
  // CHECK: dyn.asinh %arg0 : tensor<?x4xf32> -> tensor<?x4xf32>
  %0 = dyn.asinh %x : tensor<?x4xf32> -> tensor<?x4xf32>
  // CHECK: dyn.add %arg0, %arg1 : tensor<?x4xf32>, tensor<?xf32> -> tensor<?x4xf32>
  %1 = dyn.add %x, %y : tensor<?x4xf32>, tensor<?xf32> -> tensor<?x4xf32>
  // CHECK: dyn.shift_left %arg2, %arg2
  %2 = dyn.shift_left %i, %i : tensor<?xui8>, tensor<?xui8> -> tensor<?xui8>
  // CHECK: %[[C:.+]] = dyn.compare ge %arg0, %arg1
  %3 = dyn.compare ge %x, %y : tensor<?x4xf32>, tensor<?xf32> -> tensor<?x4xi1>
  // CHECK: dyn.select %[[C]], %arg0, %arg1
  %4 = dyn.select %3, %x, %y : tensor<?x4xi1>, tensor<?x4xf32>, tensor<?xf32> -> tensor<?x4xf32>
  // CHECK: dyn.bitcast %arg1 : tensor<?xf32> -> tensor<?xui32>
  %5 = dyn.bitcast %y : tensor<?xf32> -> tensor<?xui32>
  return
}

// CHECK-LABEL: func.func @indexing(
func.func @indexing(%x: tensor<?x4xf32>, %i: tensor<2xi64>, %j: tensor<2x4xi32>, %u: tensor<2x4xf32>) {
  // CHECK: dyn.gather %arg0[%arg1] axis 1
  %0 = dyn.gather %x[%i] axis 1 : tensor<?x4xf32>, tensor<2xi64> -> tensor<?x2xf32>
  // CHECK: dyn.gather_elements %arg0[%arg2] axis 0
  %1 = dyn.gather_elements %x[%j] axis 0 : tensor<?x4xf32>, tensor<2x4xi32> -> tensor<2x4xf32>
  // CHECK: dyn.gather_nd %arg0[%arg1, %arg1] :
  %2 = dyn.gather_nd %x[%i, %i] : tensor<?x4xf32>, tensor<2xi64>, tensor<2xi64> -> tensor<2xf32>
  // CHECK: dyn.gather_nd %arg0[%arg1] batch_axes 1
  %3 = dyn.gather_nd %x[%i] batch_axes 1 : tensor<?x4xf32>, tensor<2xi64> -> tensor<2xf32>
  // CHECK: dyn.scatter_elements %arg0[%arg2], %arg3 axis 0 combine sum
  %4 = dyn.scatter_elements %x[%j], %u axis 0 combine sum
      : tensor<?x4xf32>, tensor<2x4xi32>, tensor<2x4xf32> -> tensor<?x4xf32>
  // CHECK: dyn.scatter_nd %arg0[%arg1], %arg3 :
  %5 = dyn.scatter_nd %x[%i], %u : tensor<?x4xf32>, tensor<2xi64>, tensor<2x4xf32> -> tensor<?x4xf32>
  return
}

// CHECK-LABEL: func.func @regions(
func.func @regions(%x: tensor<1x8x?x?xf32>, %boxes: tensor<?x4xf32>, %images: tensor<?xi64>) {
  // CHECK: dyn.roi_align mean %arg0, %arg1, %arg2 bins [7, 5] scale 2.500000e-01 samples 2 half_pixel
  %0 = dyn.roi_align mean %x, %boxes, %images bins [7, 5] scale 0.25 samples 2 half_pixel
      : tensor<1x8x?x?xf32>, tensor<?x4xf32>, tensor<?xi64> -> tensor<?x8x7x5xf32>
  // CHECK: dyn.roi_pool %arg0, %arg1, %arg2 bins [7, 5] scale 2.500000e-01
  %1 = dyn.roi_pool %x, %boxes, %images bins [7, 5] scale 0.25
      : tensor<1x8x?x?xf32>, tensor<?x4xf32>, tensor<?xi64> -> tensor<?x8x7x5xf32>
  return
}

// CHECK-LABEL: func.func @reductions(
func.func @reductions(%x: tensor<?x3x3xf32>) {
  // CHECK: dyn.reduce mean %arg0 axes [2, 0]
  %0 = dyn.reduce mean %x axes [2, 0] : tensor<?x3x3xf32> -> tensor<3xf32>
  // CHECK: dyn.arg_reduce min %arg0 axis 1 last
  %1 = dyn.arg_reduce min %x axis 1 last : tensor<?x3x3xf32> -> tensor<?x3xi32>
  // CHECK: dyn.scan prod %arg0 axis 0 exclusive reverse
  %2 = dyn.scan prod %x axis 0 reverse exclusive : tensor<?x3x3xf32> -> tensor<?x3x3xf32>
  // CHECK: dyn.det %arg0
  %3 = dyn.det %x : tensor<?x3x3xf32> -> tensor<?xf32>
  // CHECK: dyn.matmul %arg0, %arg0
  %4 = dyn.matmul %x, %x : tensor<?x3x3xf32>, tensor<?x3x3xf32> -> tensor<?x3x3xf32>
  return
}

// CHECK-LABEL: func.func @transforms(
func.func @transforms(%x: tensor<?x5x2xf32>, %n: index) {
  // CHECK: dyn.dft %arg0, %arg1 :
  %0 = dyn.dft %x, %n : tensor<?x5x2xf32> -> tensor<?x?x2xf32>
  // CHECK: dyn.dft %arg0, %arg1 inverse onesided :
  %1 = dyn.dft %x, %n onesided inverse : tensor<?x5x2xf32> -> tensor<?x?x1xf32>
  return
}

// The static result types check the shape functions.
// CHECK-LABEL: func.func @windows(
func.func @windows(%x: tensor<1x4x9xf32>, %w: tensor<4x2x3xf32>) {
  // CHECK: dyn.conv %arg0, %arg1 strides [2] dilations [1] pads [0, 0] padding same_upper groups 2
  %0 = dyn.conv %x, %w strides [2] dilations [1] pads [0, 0] padding same_upper groups 2
      : tensor<1x4x9xf32>, tensor<4x2x3xf32> -> tensor<1x4x5xf32>
  // CHECK: dyn.conv_transpose %arg0, %arg1 strides [2] dilations [2] pads [1, 0] output_padding [1] groups 2
  %1 = dyn.conv_transpose %x, %w strides [2] dilations [2] pads [1, 0] output_padding [1] groups 2
      : tensor<1x4x9xf32>, tensor<4x2x3xf32> -> tensor<1x4x21xf32>
  // CHECK: padding same_lower output_padding [0] output_sizes [17]
  %2 = dyn.conv_transpose %x, %w strides [2] dilations [1] pads [0, 0] padding same_lower
      output_padding [0] output_sizes [17] : tensor<1x4x9xf32>, tensor<4x2x3xf32> -> tensor<1x2x17xf32>
  // CHECK: dyn.pool max %arg0 window [2] strides [2] dilations [1] pads [0, 0] {ceil_mode}
  %3 = dyn.pool max %x window [2] strides [2] dilations [1] pads [0, 0] {ceil_mode}
      : tensor<1x4x9xf32> -> tensor<1x4x5xf32>
  // CHECK: dyn.pool_argmax %arg0 window [2] strides [2] dilations [1] pads [0, 0] {column_major}
  %4 = dyn.pool_argmax %x window [2] strides [2] dilations [1] pads [0, 0] {column_major}
      : tensor<1x4x9xf32> -> tensor<1x4x4xi64>
  return
}

// CHECK-LABEL: func.func @selections(
func.func @selections(%boxes: tensor<1x?x4xf32>, %scores: tensor<1x1x?xf32>, %labels: tensor<1x?xi64>,
                      %mask: tensor<9xi1>, %n: index, %t: f32) {
  // CHECK: dyn.topk %arg2 k 3 axis 1 smallest
  %0:2 = dyn.topk %labels k 3 axis 1 smallest : tensor<1x?xi64> -> tensor<1x3xi64>, tensor<1x3xi32>
  // CHECK: dyn.dynamic_topk %arg2, %arg4 axis 1 :
  %1:2 = dyn.dynamic_topk %labels, %n axis 1 : tensor<1x?xi64> -> tensor<1x?xi64>, tensor<1x?xi64>
  // CHECK: dyn.nonzero %arg3
  %2 = dyn.nonzero %mask : tensor<9xi1> -> tensor<1x?xi64>
  // CHECK: dyn.unique %arg3 sorted
  %3:3 = dyn.unique %mask sorted : tensor<9xi1> -> tensor<?xi64>, tensor<9xi64>, tensor<?xi64>
  // CHECK: dyn.nms %arg0, %arg1 limit %arg4 iou_threshold %arg5 score_threshold %arg5 centered labels(%arg2 : tensor<1x?xi64>) :
  %4 = dyn.nms %boxes, %scores limit %n iou_threshold %t score_threshold %t centered
      labels(%labels : tensor<1x?xi64>) : tensor<1x?x4xf32>, tensor<1x1x?xf32> -> tensor<?x3xi64>
  return
}
