// RUN: dyn-opt %s --dyn-dynamic-to-static | FileCheck %s

// CHECK-LABEL: func.func @fill(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//       CHECK:   dyn.fill %[[X]] sizes [30] : tensor<f32> -> tensor<30xf32>
func.func @fill(%v: tensor<f32>) -> tensor<?xf32> {
  %c30 = arith.constant 30 : index
  %0 = dyn.dynamic_fill %v sizes [%c30] : tensor<f32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @partly_constant_fill(
//       CHECK:   dyn.dynamic_fill {{.+}} -> tensor<?x3xf32>
func.func @partly_constant_fill(%v: tensor<f32>, %n: index) -> tensor<?x?xf32> {
  %c3 = arith.constant 3 : index
  %0 = dyn.dynamic_fill %v sizes [%n, %c3] : tensor<f32> -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @arange(
//       CHECK:   dyn.arange from 0 to 999 step 2 : tensor<500xf32>
func.func @arange() -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c999 = arith.constant 999 : index
  %0 = dyn.dynamic_arange from %c0 to %c999 step %c2 : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @small_arange(
//       CHECK:   dense<[0, 2, 4]>
func.func @small_arange() -> tensor<?xi64> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %0 = dyn.dynamic_arange from %c0 to %c5 step %c2 : tensor<?xi64>
  return %0 : tensor<?xi64>
}

// CHECK-LABEL: func.func @static_slice_of_dynamic_arange(
//       CHECK:   %[[ALL:.+]] = dyn.dynamic_arange
//       CHECK:   dyn.slice %[[ALL]] axes [0] from [0] to [-1] step [1] : tensor<?xf32> -> tensor<?xf32>
func.func @static_slice_of_dynamic_arange(%n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant -1 : index
  %0 = dyn.dynamic_arange from %c0 to %n step %c1 : tensor<?xf32>
  %1 = dyn.dynamic_slice %0 axes [0] from [%c0] to [%last] step [%c1] : tensor<?xf32> -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: func.func @arange_that_must_fail_stays(
//       CHECK:   dyn.dynamic_arange
func.func @arange_that_must_fail_stays() -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %0 = dyn.dynamic_arange from %c0 to %c0 step %c0 : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @one_hot(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//       CHECK:   dyn.one_hot %[[X]] depth 5 {{.+}} -> tensor<?x5xf32>
func.func @one_hot(%i: tensor<?xi64>, %v: tensor<f32>) -> tensor<?x?xf32> {
  %c5 = arith.constant 5 : index
  %0 = dyn.dynamic_one_hot %i depth %c5 axis 1 on %v off %v : tensor<?xi64>, tensor<f32> -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @one_hot_of_unknown_depth_stays(
//       CHECK:   dyn.dynamic_one_hot
func.func @one_hot_of_unknown_depth_stays(%i: tensor<?xi64>, %v: tensor<f32>, %n: index) -> tensor<?x?xf32> {
  %0 = dyn.dynamic_one_hot %i depth %n axis 1 on %v off %v : tensor<?xi64>, tensor<f32> -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @broadcast(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//       CHECK:   dyn.broadcast %[[X]] to [3, 1] : tensor<?xf32> -> tensor<3x?xf32>
func.func @broadcast(%x: tensor<?xf32>) -> tensor<?x?xf32> {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0 = dyn.dynamic_broadcast %x to [%c3, %c1] : tensor<?xf32> -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @broadcast_that_must_fail_stays(
//       CHECK:   dyn.dynamic_broadcast
func.func @broadcast_that_must_fail_stays(%x: tensor<4xf32>) -> tensor<?xf32> {
  %c3 = arith.constant 3 : index
  %0 = dyn.dynamic_broadcast %x to [%c3] : tensor<4xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @tile(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//       CHECK:   dyn.tile %[[X]] repeats [3]
func.func @tile(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c3 = arith.constant 3 : index
  %0 = dyn.dynamic_tile %x repeats [%c3] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @unknown_tile_stays(
//       CHECK:   dyn.dynamic_tile
func.func @unknown_tile_stays(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %0 = dyn.dynamic_tile %x repeats [%n] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @pad(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//       CHECK:   dyn.pad edge %[[X]] low [1] high [3] : tensor<4xf32> -> tensor<8xf32>
func.func @pad(%x: tensor<4xf32>) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0 = dyn.dynamic_pad edge %x low [%c1] high [%c3] : tensor<4xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @partly_constant_pad(
//       CHECK:   dyn.dynamic_pad {{.+}} -> tensor<?x6xf32>
func.func @partly_constant_pad(%x: tensor<?x4xf32>, %n: index) -> tensor<?x?xf32> {
  %c1 = arith.constant 1 : index
  %0 = dyn.dynamic_pad constant %x low [%n, %c1] high [%n, %c1] : tensor<?x4xf32> -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @unit_axes(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//       CHECK:   %[[ROW:.+]] = dyn.squeeze %[[X]] axes [0]
//       CHECK:   dyn.unsqueeze %[[ROW]] axes [1] : tensor<4xf32> -> tensor<4x1xf32>
func.func @unit_axes(%x: tensor<?x4xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = dyn.dynamic_squeeze %x axes [%c0] : tensor<?x4xf32> -> tensor<?xf32>
  %1 = dyn.dynamic_unsqueeze %0 axes [%c1] : tensor<?xf32> -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @axis_out_of_range_stays(
//       CHECK:   dyn.dynamic_unsqueeze
func.func @axis_out_of_range_stays(%x: tensor<?xf32>) -> tensor<?x?xf32> {
  %c2 = arith.constant 2 : index
  %0 = dyn.dynamic_unsqueeze %x axes [%c2] : tensor<?xf32> -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @split(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//       CHECK:   dyn.split %[[X]] axis 0 sizes [1, 3] : tensor<?xf32> -> tensor<1xf32>, tensor<3xf32>
func.func @split(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %a, %b = dyn.dynamic_split %x axis 0 sizes [%c1, %c3] : tensor<?xf32> -> tensor<?xf32>, tensor<?xf32>
  return %a, %b : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: func.func @partly_constant_split(
//       CHECK:   dyn.dynamic_split {{.+}} -> tensor<?xf32>, tensor<3xf32>
func.func @partly_constant_split(%x: tensor<?xf32>, %n: index) -> (tensor<?xf32>, tensor<?xf32>) {
  %c3 = arith.constant 3 : index
  %a, %b = dyn.dynamic_split %x axis 0 sizes [%n, %c3] : tensor<?xf32> -> tensor<?xf32>, tensor<?xf32>
  return %a, %b : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: func.func @resize_to_sizes(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//       CHECK:   dyn.resize cubic half_pixel %[[X]] axes [0] sizes [7] {antialias} : tensor<?xf32> -> tensor<7xf32>
func.func @resize_to_sizes(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c7 = arith.constant 7 : index
  %0 = dyn.dynamic_resize cubic half_pixel %x axes [0] sizes [%c7] {antialias} : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @resize_to_implied_size(
//  CHECK-SAME:     %[[X:[a-z0-9]+]]:
//       CHECK:   dyn.resize nearest asymmetric %[[X]] axes [0] scales [2.0
func.func @resize_to_implied_size(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %scale = arith.constant 2.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %size = arith.muli %n, %c2 : index
  %0 = dyn.dynamic_resize nearest asymmetric %x axes [0] sizes [%size] scales [%scale] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @resize_to_other_size_stays(
//       CHECK:   dyn.dynamic_resize
func.func @resize_to_other_size_stays(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %scale = arith.constant 2.0 : f32
  %0 = dyn.dynamic_resize nearest asymmetric %x axes [0] sizes [%n] scales [%scale] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
