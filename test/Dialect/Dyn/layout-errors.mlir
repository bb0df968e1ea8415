// RUN: dyn-opt %s --split-input-file --verify-diagnostics

func.func @fill_c1_negative_size(%v: tensor<f32>) {
  // expected-error @below {{the sizes [-1] must be between 0 and}}
  %0 = dyn.fill %v sizes [-1] : tensor<f32> -> tensor<?xf32>
  return
}

// -----

func.func @arange_c1_zero_step() {
  // expected-error @below {{the step of a range is 0}}
  %0 = dyn.arange from 0 to 4 step 0 : tensor<?xf32>
  return
}

// -----

func.func @arange_c2_too_large() {
  // expected-error @below {{is too large}}
  %0 = dyn.arange from -9223372036854775807 to 4 step 1 : tensor<?xf32>
  return
}

// -----

func.func @arange_wrong_length() {
  // expected-error @below {{has a result of size 5 on axis 0, but its type says 4}}
  %0 = dyn.arange from 0 to 9 step 2 : tensor<4xf32>
  return
}

// -----

func.func @one_hot_c1_axis(%i: tensor<i64>, %v: tensor<f32>) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %0 = dyn.one_hot %i depth 4 axis 1 on %v off %v : tensor<i64>, tensor<f32> -> tensor<4xf32>
  return
}

// -----

func.func @one_hot_c2_depth(%i: tensor<i64>, %v: tensor<f32>) {
  // expected-error @below {{the depth -4 is negative}}
  %0 = dyn.one_hot %i depth -4 axis 0 on %v off %v : tensor<i64>, tensor<f32> -> tensor<?xf32>
  return
}

// -----

func.func @broadcast_c1_negative_size(%x: tensor<4xf32>) {
  // expected-error @below {{the sizes [-1] must be between 0 and}}
  %0 = dyn.broadcast %x to [-1] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @broadcast_c2_mismatch(%x: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast [4] with [3]}}
  %0 = dyn.broadcast %x to [3] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @tile_c1_count(%x: tensor<4xf32>) {
  // expected-error @below {{has 2 repeats for an input of rank 1}}
  %0 = dyn.tile %x repeats [1, 1] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @tile_c2_negative(%x: tensor<4xf32>) {
  // expected-error @below {{the repeats [-1] must be between 0 and}}
  %0 = dyn.tile %x repeats [-1] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @pad_c1_count(%x: tensor<4xf32>) {
  // expected-error @below {{needs a low and a high pad for each of its 1 axes}}
  %0 = dyn.pad edge %x low [1] high [] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @pad_c2_mode(%x: tensor<4xf32>, %v: tensor<f32>) {
  // expected-error @below {{takes a value only in the mode 'constant'}}
  %0 = dyn.pad edge %x, %v low [1] high [1] : tensor<4xf32>, tensor<f32> -> tensor<?xf32>
  return
}

// -----

func.func @pad_c2_type(%x: tensor<4xf32>, %v: tensor<i32>) {
  // expected-error @below {{needs a value of the input's element type}}
  %0 = dyn.pad constant %x, %v low [1] high [1] : tensor<4xf32>, tensor<i32> -> tensor<?xf32>
  return
}

// -----

func.func @pad_c3_negative_size(%x: tensor<4xf32>) {
  // expected-error @below {{by -3 and -2: the size would be negative}}
  %0 = dyn.pad constant %x low [-3] high [-2] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @pad_c4_nothing_to_repeat(%x: tensor<4xf32>) {
  // expected-error @below {{there is no element to repeat}}
  %0 = dyn.pad wrap %x low [-4] high [1] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @resize_c1_no_target(%x: tensor<4xf32>) {
  // expected-error @below {{needs a size or a scale for each of its 1 axes}}
  %0 = dyn.resize linear half_pixel %x axes [0] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @resize_c1_dynamic_count(%x: tensor<4xf32>, %n: index) {
  // expected-error @below {{needs a size, and a scale if any has one}}
  %0 = dyn.dynamic_resize linear half_pixel %x axes [0] sizes [%n, %n] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @resize_c2_scale(%x: tensor<4xf32>) {
  // expected-error @below {{needs scales above 0}}
  %0 = dyn.resize linear half_pixel %x axes [0] scales [0.0] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @resize_c3_empty(%x: tensor<0xf32>) {
  // expected-error @below {{cannot resize axis 0 from 0 to 4}}
  %0 = dyn.resize linear half_pixel %x axes [0] sizes [4] : tensor<0xf32> -> tensor<4xf32>
  return
}

// -----

func.func @resize_c4_no_roi(%x: tensor<4xf32>) {
  // expected-error @below {{must have a roi if and only if it crops}}
  %0 = dyn.resize linear tf_crop_and_resize %x axes [0] sizes [4] : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @resize_c4_roi_length(%x: tensor<4xf32>) {
  // expected-error @below {{has a roi of 4 numbers for 1 axes}}
  %0 = dyn.resize linear tf_crop_and_resize %x, %x axes [0] sizes [4] : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @resize_c5_booleans(%x: tensor<4xi1>) {
  // expected-error @below {{cannot interpolate booleans}}
  %0 = dyn.resize linear half_pixel %x axes [0] sizes [2] : tensor<4xi1> -> tensor<2xi1>
  return
}

// -----

func.func @split_c1_axis(%x: tensor<4xf32>) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %0 = dyn.split %x axis 1 sizes [4] : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @split_c2_count(%x: tensor<4xf32>) {
  // expected-error @below {{has 1 results for 2 sizes}}
  %0 = dyn.split %x axis 0 sizes [4, 0] : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @split_c2_type(%x: tensor<4xf32>) {
  // expected-error @below {{must keep the element type}}
  %0 = dyn.split %x axis 0 sizes [4] : tensor<4xf32> -> tensor<4xi32>
  return
}

// -----

func.func @split_c3_negative(%x: tensor<4xf32>) {
  // expected-error @below {{the sizes [-4] must be between 0 and}}
  %0 = dyn.split %x axis 0 sizes [-4] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @split_c4_sum(%x: tensor<4xf32>) {
  // expected-error @below {{cannot split a size of 4 into [3]}}
  %0 = dyn.split %x axis 0 sizes [3] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @slice_c2_zero_step(%x: tensor<4xf32>) {
  // expected-error @below {{the step along axis 0 is 0}}
  %0 = dyn.slice %x axes [0] from [0] to [1] step [0] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @squeeze_c1_too_many(%x: tensor<4xf32>, %n: index) {
  // expected-error @below {{cannot squeeze 2 axes of a tensor of rank 1}}
  %0 = dyn.dynamic_squeeze %x axes [%n, %n] : tensor<4xf32> -> tensor<f32>
  return
}

// -----

func.func @squeeze_c2_size(%x: tensor<4xf32>) {
  // expected-error @below {{cannot squeeze axis 0 of [4]}}
  %0 = dyn.squeeze %x axes [0] : tensor<4xf32> -> tensor<f32>
  return
}

// -----

func.func @unsqueeze_c1_range(%x: tensor<4xf32>) {
  // expected-error @below {{axis 2 is out of range for rank 2}}
  %0 = dyn.unsqueeze %x axes [2] : tensor<4xf32> -> tensor<?x?xf32>
  return
}

// -----

func.func @unsqueeze_c1_twice(%x: tensor<4xf32>) {
  // expected-error @below {{axis 1 is given twice}}
  %0 = dyn.unsqueeze %x axes [1, 1] : tensor<4xf32> -> tensor<?x?x?xf32>
  return
}

// -----

func.func @reshape_c3_count(%x: tensor<4xf32>) {
  // expected-error @below {{the numbers of elements differ}}
  %0 = dyn.reshape %x to [3] : tensor<4xf32> -> tensor<?xf32>
  return
}

// -----

func.func @transpose_c1_twice(%x: tensor<2x2xf32>) {
  // expected-error @below {{axis 0 is given twice}}
  %0 = dyn.transpose %x by [0, 0] : tensor<2x2xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @concat_c1_ranks(%x: tensor<4xf32>, %y: tensor<f32>) {
  // expected-error @below {{cannot join ranks 1 and 0}}
  %0 = dyn.concat %x, %y axis 0 : tensor<4xf32>, tensor<f32> -> tensor<?xf32>
  return
}

// -----

func.func @require_c1_places(%x: tensor<4xf32>, %holds: i1) {
  // expected-error @below {{has 0 values for 1 places}}
  %0 = dyn.require %x, %holds, "size {}"() : tensor<4xf32> -> tensor<4xf32>
  return
}
