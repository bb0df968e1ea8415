// RUN: dyn-opt %s --split-input-file --verify-diagnostics

func.func @add_c1(%a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{cannot broadcast [2] with [3]}}
  %0 = dyn.add %a, %b : tensor<2xf32>, tensor<3xf32> -> tensor<3xf32>
  return
}

// -----

func.func @bitcast_c2(%a: tensor<2xf32>) {
  // expected-error @+1 {{cannot read 32 bits as 64}}
  %0 = dyn.bitcast %a : tensor<2xf32> -> tensor<2xi64>
  return
}

// -----

func.func @gather_c1(%a: tensor<2xf32>, %b: tensor<3xi64>) {
  // expected-error @+1 {{axis 1 is out of range for rank 1}}
  %0 = dyn.gather %a[%b] axis 1 : tensor<2xf32>, tensor<3xi64> -> tensor<3xf32>
  return
}

// -----

func.func @gather_elements_c1(%a: tensor<2x2xf32>, %b: tensor<3xi64>) {
  // expected-error @+1 {{the elements of [3] do not fit the input [2, 2]}}
  %0 = dyn.gather_elements %a[%b] axis 0 : tensor<2x2xf32>, tensor<3xi64> -> tensor<3xf32>
  return
}

// -----

func.func @gather_elements_c2(%a: tensor<2x2xf32>, %b: tensor<1x3xi64>) {
  // expected-error @+1 {{do not fit the input [2, 2] off axis 0}}
  %0 = dyn.gather_elements %a[%b] axis 0 : tensor<2x2xf32>, tensor<1x3xi64> -> tensor<1x3xf32>
  return
}

// -----

func.func @gather_nd_c1(%a: tensor<2xf32>, %b: tensor<3xi64>, %c: tensor<3xi64>) {
  // expected-error @+1 {{cannot take 2 coordinates after 0 batch axes in a tensor of rank 1}}
  %0 = dyn.gather_nd %a[%b, %c] : tensor<2xf32>, tensor<3xi64>, tensor<3xi64> -> tensor<3xf32>
  return
}

// -----

func.func @gather_nd_c2(%a: tensor<2x2xf32>, %b: tensor<3xi64>, %c: tensor<4xi64>) {
  // expected-error @+1 {{the indices [3] and [4] differ in shape}}
  %0 = dyn.gather_nd %a[%b, %c] : tensor<2x2xf32>, tensor<3xi64>, tensor<4xi64> -> tensor<3xf32>
  return
}

// -----

func.func @gather_nd_c2_batch(%a: tensor<2x2xf32>, %b: tensor<3xi64>) {
  // expected-error @+1 {{lack the batch axes}}
  %0 = dyn.gather_nd %a[%b] batch_axes 1 : tensor<2x2xf32>, tensor<3xi64> -> tensor<3xf32>
  return
}

// -----

func.func @scatter_elements_c1(%a: tensor<2x2xf32>, %b: tensor<2xi64>, %c: tensor<2x2xf32>) {
  // expected-error @+1 {{axis 1 is out of range for rank 1}}
  %0 = dyn.scatter_elements %a[%b], %c axis 1
      : tensor<2x2xf32>, tensor<2xi64>, tensor<2x2xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @scatter_elements_c2(%a: tensor<2xf32>, %b: tensor<3xi64>, %c: tensor<4xf32>) {
  // expected-error @+1 {{the indices [3] do not match the updates [4]}}
  %0 = dyn.scatter_elements %a[%b], %c axis 0
      : tensor<2xf32>, tensor<3xi64>, tensor<4xf32> -> tensor<2xf32>
  return
}

// -----

func.func @scatter_nd_c4(%a: tensor<2xf32>, %b: tensor<3xi64>, %c: tensor<3xf32>) {
  // expected-error @+1 {{cannot combine updates by their mean}}
  %0 = dyn.scatter_nd %a[%b], %c combine mean
      : tensor<2xf32>, tensor<3xi64>, tensor<3xf32> -> tensor<2xf32>
  return
}

// -----

func.func @scatter_nd_c5(%a: tensor<2x4xf32>, %b: tensor<3xi64>, %c: tensor<3xf32>) {
  // expected-error @+1 {{needs updates of shape [3, 4], but has [3]}}
  %0 = dyn.scatter_nd %a[%b], %c : tensor<2x4xf32>, tensor<3xi64>, tensor<3xf32> -> tensor<2x4xf32>
  return
}

// -----

func.func @roi_align_c1(%a: tensor<1x1x4x4xf32>, %b: tensor<2x5xf32>, %c: tensor<2xi64>) {
  // expected-error @+1 {{needs boxes [count, 4] and images [count]}}
  %0 = dyn.roi_align mean %a, %b, %c bins [1, 1] scale 1.0 samples 0
      : tensor<1x1x4x4xf32>, tensor<2x5xf32>, tensor<2xi64> -> tensor<2x1x1x1xf32>
  return
}

// -----

func.func @roi_align_c5(%a: tensor<1x1x4x4xf32>, %b: tensor<2x4xf32>, %c: tensor<2xi64>) {
  // expected-error @+1 {{can pool only by mean or by maximum}}
  %0 = dyn.roi_align sum %a, %b, %c bins [1, 1] scale 1.0 samples 0
      : tensor<1x1x4x4xf32>, tensor<2x4xf32>, tensor<2xi64> -> tensor<2x1x1x1xf32>
  return
}

// -----

func.func @roi_pool_c2(%a: tensor<1x1x4x4xf32>, %b: tensor<2x4xf32>, %c: tensor<2xi64>) {
  // expected-error @+1 {{needs two positive numbers of bins}}
  %0 = dyn.roi_pool %a, %b, %c bins [1] scale 1.0
      : tensor<1x1x4x4xf32>, tensor<2x4xf32>, tensor<2xi64> -> tensor<2x1x1x1xf32>
  return
}

// -----

func.func @roi_pool_c4(%a: tensor<1x1x0x4xf32>, %b: tensor<2x4xf32>, %c: tensor<2xi64>) {
  // expected-error @+1 {{are empty}}
  %0 = dyn.roi_pool %a, %b, %c bins [1, 1] scale 1.0
      : tensor<1x1x0x4xf32>, tensor<2x4xf32>, tensor<2xi64> -> tensor<2x1x1x1xf32>
  return
}

// -----

func.func @reduce_c1(%a: tensor<2x2xf32>) {
  // expected-error @+1 {{axis 0 is given twice}}
  %0 = dyn.reduce sum %a axes [0, 0] : tensor<2x2xf32> -> tensor<f32>
  return
}

// -----

func.func @arg_reduce_c2(%a: tensor<2xf32>) {
  // expected-error @+1 {{can find only a minimum or a maximum}}
  %0 = dyn.arg_reduce sum %a axis 0 : tensor<2xf32> -> tensor<i64>
  return
}

// -----

func.func @arg_reduce_c3(%a: tensor<0xf32>) {
  // expected-error @+1 {{axis 0 is empty}}
  %0 = dyn.arg_reduce max %a axis 0 : tensor<0xf32> -> tensor<i64>
  return
}

// -----

func.func @scan_c2(%a: tensor<2xf32>) {
  // expected-error @+1 {{cannot take a running mean}}
  %0 = dyn.scan mean %a axis 0 : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @det_c2(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{needs square matrices, but has [2, 3]}}
  %0 = dyn.det %a : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @dft_c1(%a: tensor<2xf32>, %n: index) {
  // expected-error @+1 {{needs an input of rank 2 or more, but has rank 1}}
  %0 = dyn.dft %a, %n : tensor<2xf32> -> tensor<?x2xf32>
  return
}

// -----

func.func @dft_c2(%a: tensor<8x3xf32>, %n: index) {
  // expected-error @+1 {{a sample must have 1 or 2 parts, but has 3}}
  %0 = dyn.dft %a, %n : tensor<8x3xf32> -> tensor<?x2xf32>
  return
}

// -----

func.func @matmul_c2(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot multiply [2, 3] by [2, 3]}}
  %0 = dyn.matmul %a, %b : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @conv_c2(%a: tensor<1x1x4xf32>, %b: tensor<1x1x2xf32>) {
  // expected-error @+1 {{strides must lie in [1, 16777216], but one is 0}}
  %0 = dyn.conv %a, %b strides [0] dilations [1] pads [0, 0]
      : tensor<1x1x4xf32>, tensor<1x1x2xf32> -> tensor<1x1x?xf32>
  return
}

// -----

func.func @conv_c4(%a: tensor<1x1x2xf32>, %b: tensor<1x1x3xf32>) {
  // expected-error @+1 {{a window of 3 taps does not fit size 2}}
  %0 = dyn.conv %a, %b strides [1] dilations [1] pads [0, 0]
      : tensor<1x1x2xf32>, tensor<1x1x3xf32> -> tensor<1x1x?xf32>
  return
}

// -----

func.func @conv_transpose_c3(%a: tensor<1x2x4xf32>, %b: tensor<1x2x2xf32>) {
  // expected-error @+1 {{the filter [1, 2, 2] does not fit the input [1, 2, 4]}}
  %0 = dyn.conv_transpose %a, %b strides [1] dilations [1] pads [0, 0] output_padding [0]
      : tensor<1x2x4xf32>, tensor<1x2x2xf32> -> tensor<1x2x?xf32>
  return
}

// -----

func.func @conv_transpose_c5(%a: tensor<1x1x4xf32>, %b: tensor<1x1x2xf32>) {
  // expected-error @+1 {{cannot take both output sizes and explicit pads}}
  %0 = dyn.conv_transpose %a, %b strides [1] dilations [1] pads [0, 0] output_padding [0] output_sizes [5]
      : tensor<1x1x4xf32>, tensor<1x1x2xf32> -> tensor<1x1x?xf32>
  return
}

// -----

func.func @pool_c2(%a: tensor<1x1x4xf32>) {
  // expected-error @+1 {{needs 1 window sizes, but has 2}}
  %0 = dyn.pool max %a window [2, 2] strides [1] dilations [1] pads [0, 0]
      : tensor<1x1x4xf32> -> tensor<1x1x?xf32>
  return
}

// -----

func.func @topk_c2(%a: tensor<2xf32>) {
  // expected-error @+1 {{k is 3, but must lie between 0 and}}
  %0:2 = dyn.topk %a k 3 axis 0 : tensor<2xf32> -> tensor<3xf32>, tensor<3xi64>
  return
}

// -----

func.func @unique_c1(%a: tensor<f32>) {
  // expected-error @+1 {{axis 0 is out of range for rank 0}}
  %0:3 = dyn.unique %a : tensor<f32> -> tensor<?xi64>, tensor<?xi64>, tensor<?xi64>
  return
}

// -----

func.func @result_type(%a: tensor<2xf32>) {
  // expected-error @+1 {{has a result of size 2 on axis 0, but its type says 3}}
  %0 = dyn.neg %a : tensor<2xf32> -> tensor<3xf32>
  return
}

// -----

func.func @nms_c2(%a: tensor<1x5x4xf32>, %b: tensor<1x1x5xf32>, %c: tensor<1x4xi64>, %n: index, %t: f32) {
  // expected-error @+1 {{the labels [1, 4] do not match the boxes [1, 5, 4]}}
  %0 = dyn.nms %a, %b limit %n iou_threshold %t labels(%c : tensor<1x4xi64>)
      : tensor<1x5x4xf32>, tensor<1x1x5xf32> -> tensor<?x3xi64>
  return
}
