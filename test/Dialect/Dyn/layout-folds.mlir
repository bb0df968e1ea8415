// RUN: dyn-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @whole_slice(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @whole_slice(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.slice %x axes [0] from [0] to [9223372036854775807] step [1] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @slice_up_to_own_size(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @slice_up_to_own_size(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %0 = dyn.dynamic_slice %x axes [0] from [%c0] to [%n] step [%c1] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @reversal_stays(
//       CHECK:   dyn.slice
func.func @reversal_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = dyn.slice %x axes [0] from [-1] to [-5] step [-1] : tensor<4xf32> -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @stride_stays(
//       CHECK:   dyn.slice
func.func @stride_stays(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.slice %x axes [0] from [0] to [9223372036854775807] step [2] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @slice_whole_at_some_sizes_stays(
//       CHECK:   dyn.slice
func.func @slice_whole_at_some_sizes_stays(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.slice %x axes [0] from [0] to [1000] step [1] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @slices_of_two_axes(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   dyn.slice %[[X]] axes [0, 1] from [-3, 1] to [-1, 3] step [1, 1]
//  CHECK-NEXT:   return
func.func @slices_of_two_axes(%x: tensor<?x4xf32>) -> tensor<?x2xf32> {
  %0 = dyn.slice %x axes [0] from [-3] to [-1] step [1] : tensor<?x4xf32> -> tensor<?x4xf32>
  %1 = dyn.slice %0 axes [1] from [1] to [3] step [1] : tensor<?x4xf32> -> tensor<?x2xf32>
  return %1 : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @slices_from_the_front(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   dyn.slice %[[X]] axes [0] from [5] to [11] step [6]
//  CHECK-NEXT:   return
func.func @slices_from_the_front(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.slice %x axes [0] from [1] to [100] step [2] : tensor<?xf32> -> tensor<?xf32>
  %1 = dyn.slice %0 axes [0] from [2] to [5] step [3] : tensor<?xf32> -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: func.func @slices_that_trim_both_ends(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   dyn.slice %[[X]] axes [0] from [2] to [-3] step [1]
//  CHECK-NEXT:   return
func.func @slices_that_trim_both_ends(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.slice %x axes [0] from [1] to [-1] step [1] : tensor<?xf32> -> tensor<?xf32>
  %1 = dyn.slice %0 axes [0] from [1] to [-2] step [1] : tensor<?xf32> -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: func.func @reversal_of_reversal(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @reversal_of_reversal(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = dyn.slice %x axes [0] from [-1] to [-5] step [-1] : tensor<4xf32> -> tensor<4xf32>
  %1 = dyn.slice %0 axes [0] from [-1] to [-5] step [-1] : tensor<4xf32> -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: func.func @slices_that_depend_on_the_size_stay(
//       CHECK:   dyn.slice
//  CHECK-NEXT:   dyn.slice
func.func @slices_that_depend_on_the_size_stay(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.slice %x axes [0] from [0] to [5] step [1] : tensor<?xf32> -> tensor<?xf32>
  %1 = dyn.slice %0 axes [0] from [0] to [-1] step [1] : tensor<?xf32> -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// The first type states that %x has at least 4 elements.
// CHECK-LABEL: func.func @slice_of_checked_slice_stays(
//       CHECK:   dyn.slice
//  CHECK-NEXT:   dyn.slice
func.func @slice_of_checked_slice_stays(%x: tensor<?xf32>) -> tensor<2xf32> {
  %0 = dyn.slice %x axes [0] from [0] to [4] step [1] : tensor<?xf32> -> tensor<4xf32>
  %1 = dyn.slice %0 axes [0] from [0] to [2] step [1] : tensor<4xf32> -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @transposes_compose(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   dyn.transpose %[[X]] by [2, 1, 0]
//  CHECK-NEXT:   return
func.func @transposes_compose(%x: tensor<?x2x3xf32>) -> tensor<3x2x?xf32> {
  %0 = dyn.transpose %x by [1, 2, 0] : tensor<?x2x3xf32> -> tensor<2x3x?xf32>
  %1 = dyn.transpose %0 by [1, 0, 2] : tensor<2x3x?xf32> -> tensor<3x2x?xf32>
  return %1 : tensor<3x2x?xf32>
}

// CHECK-LABEL: func.func @transposes_cancel(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @transposes_cancel(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = dyn.transpose %x by [1, 0] : tensor<?x4xf32> -> tensor<4x?xf32>
  %1 = dyn.transpose %0 by [1, 0] : tensor<4x?xf32> -> tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @square_transpose_stays(
//       CHECK:   dyn.transpose
func.func @square_transpose_stays(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = dyn.transpose %x by [1, 0] : tensor<4x4xf32> -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// CHECK-LABEL: func.func @transpose_of_checked_transpose_stays(
//       CHECK:   dyn.transpose
//  CHECK-NEXT:   dyn.transpose
func.func @transpose_of_checked_transpose_stays(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = dyn.transpose %x by [1, 0] : tensor<?x4xf32> -> tensor<4x2xf32>
  %1 = dyn.transpose %0 by [1, 0] : tensor<4x2xf32> -> tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @identity_reshape(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @identity_reshape(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = dyn.reshape %x to [-1, 4] : tensor<?x4xf32> -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @reshapes_compose(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   dyn.reshape %[[X]] to [3, 8]
//  CHECK-NEXT:   return
func.func @reshapes_compose(%x: tensor<6x4xf32>) -> tensor<3x8xf32> {
  %0 = dyn.reshape %x to [-1] : tensor<6x4xf32> -> tensor<24xf32>
  %1 = dyn.reshape %0 to [3, 8] : tensor<24xf32> -> tensor<3x8xf32>
  return %1 : tensor<3x8xf32>
}

// CHECK-LABEL: func.func @reshape_of_checked_reshape_stays(
//       CHECK:   dyn.reshape
//  CHECK-NEXT:   dyn.reshape
func.func @reshape_of_checked_reshape_stays(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.reshape %x to [-1, 4] : tensor<?xf32> -> tensor<?x4xf32>
  %1 = dyn.reshape %0 to [-1] : tensor<?x4xf32> -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// Composed, the op would not verify. It may be in a branch that never runs.
// CHECK-LABEL: func.func @reshape_that_must_fail_stays(
//       CHECK:   dyn.reshape
//  CHECK-NEXT:   dyn.reshape
func.func @reshape_that_must_fail_stays(%x: tensor<2x3xf32>) -> tensor<4xf32> {
  %0 = dyn.reshape %x to [-1] : tensor<2x3xf32> -> tensor<?xf32>
  %1 = dyn.reshape %0 to [4] : tensor<?xf32> -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: func.func @reshape_moves_unit_axes(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   %[[FLAT:.+]] = dyn.squeeze %[[X]] axes [0]
//  CHECK-NEXT:   dyn.unsqueeze %[[FLAT]] axes [1, 3]
//  CHECK-NEXT:   return
func.func @reshape_moves_unit_axes(%x: tensor<1x?x4xf32>) -> tensor<?x1x4x1xf32> {
  %0 = dyn.reshape %x to [-1, 1, 4, 1] : tensor<1x?x4xf32> -> tensor<?x1x4x1xf32>
  return %0 : tensor<?x1x4x1xf32>
}

// CHECK-LABEL: func.func @reshape_of_other_axes_stays(
//       CHECK:   dyn.reshape
func.func @reshape_of_other_axes_stays(%x: tensor<1x2x3xf32>) -> tensor<3x2xf32> {
  %0 = dyn.reshape %x to [3, 2] : tensor<1x2x3xf32> -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @squeeze_of_unsqueeze(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @squeeze_of_unsqueeze(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.unsqueeze %x axes [0] : tensor<?xf32> -> tensor<1x?xf32>
  %1 = dyn.squeeze %0 axes [0] : tensor<1x?xf32> -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: func.func @unsqueeze_of_checked_squeeze_stays(
//       CHECK:   dyn.squeeze
//  CHECK-NEXT:   dyn.unsqueeze
func.func @unsqueeze_of_checked_squeeze_stays(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = dyn.squeeze %x axes [0] : tensor<?x4xf32> -> tensor<4xf32>
  %1 = dyn.unsqueeze %0 axes [0] : tensor<4xf32> -> tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @identity_broadcast(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @identity_broadcast(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = dyn.broadcast %x to [1, 4] : tensor<?x4xf32> -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @broadcast_of_unknown_size_stays(
//       CHECK:   dyn.broadcast
func.func @broadcast_of_unknown_size_stays(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = dyn.broadcast %x to [3, 4] : tensor<?x4xf32> -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @identity_tile(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @identity_tile(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = dyn.tile %x repeats [1, 1] : tensor<?x4xf32> -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @tile_stays(
//       CHECK:   dyn.tile
func.func @tile_stays(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = dyn.tile %x repeats [2, 1] : tensor<?x4xf32> -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @identity_pad(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @identity_pad(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.pad reflect %x low [0] high [0] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @pad_that_shifts_stays(
//       CHECK:   dyn.pad
func.func @pad_that_shifts_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = dyn.pad constant %x low [1] high [-1] : tensor<4xf32> -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @identity_resize(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @identity_resize(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = dyn.resize cubic half_pixel %x axes [0] scales [1.0] : tensor<?x4xf32> -> tensor<?x4xf32>
  %1 = dyn.resize linear asymmetric %0 axes [1] sizes [4] : tensor<?x4xf32> -> tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @resize_that_moves_samples_stays(
//       CHECK:   dyn.resize
func.func @resize_that_moves_samples_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = dyn.resize linear half_pixel %x axes [0] scales [1.1] : tensor<4xf32> -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @crop_stays(
//       CHECK:   dyn.resize
func.func @crop_stays(%x: tensor<4xf32>, %roi: tensor<2xf32>) -> tensor<4xf32> {
  %0 = dyn.resize linear tf_crop_and_resize %x, %roi axes [0] sizes [4] : tensor<4xf32>, tensor<2xf32> -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @concat_with_nothing(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @concat_with_nothing(%x: tensor<?x4xf32>, %y: tensor<0x4xf32>) -> tensor<?x4xf32> {
  %0 = dyn.concat %y, %x axis 0 : tensor<0x4xf32>, tensor<?x4xf32> -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @checked_concat_with_nothing_stays(
//       CHECK:   dyn.concat
func.func @checked_concat_with_nothing_stays(%x: tensor<?x4xf32>, %y: tensor<0x?xf32>) -> tensor<?x4xf32> {
  %0 = dyn.concat %x, %y axis 0 : tensor<?x4xf32>, tensor<0x?xf32> -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @proven_split(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   dyn.slice %[[X]] axes [0] from [0] to [1]
//  CHECK-NEXT:   dyn.slice %[[X]] axes [0] from [1] to [4]
func.func @proven_split(%x: tensor<4xf32>) -> (tensor<1xf32>, tensor<3xf32>) {
  %a, %b = dyn.split %x axis 0 sizes [1, 3] : tensor<4xf32> -> tensor<1xf32>, tensor<3xf32>
  return %a, %b : tensor<1xf32>, tensor<3xf32>
}

// CHECK-LABEL: func.func @checked_split_stays(
//       CHECK:   dyn.split
func.func @checked_split_stays(%x: tensor<?xf32>) -> (tensor<1xf32>, tensor<3xf32>) {
  %a, %b = dyn.split %x axis 0 sizes [1, 3] : tensor<?xf32> -> tensor<1xf32>, tensor<3xf32>
  return %a, %b : tensor<1xf32>, tensor<3xf32>
}

// CHECK-LABEL: func.func @proven_requirement(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//  CHECK-NEXT:   return %[[X]]
func.func @proven_requirement(%x: tensor<?xf32>) -> tensor<?xf32> {
  %true = arith.constant true
  %0 = dyn.require %x, %true, "never"() : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @open_requirement_stays(
//       CHECK:   dyn.require
func.func @open_requirement_stays(%x: tensor<?xf32>, %holds: i1) -> tensor<?xf32> {
  %0 = dyn.require %x, %holds, "maybe"() : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
