// RUN: dyn-opt %s | dyn-opt | FileCheck %s
// RUN: dyn-opt %s --mlir-print-op-generic | dyn-opt | FileCheck %s

// CHECK-LABEL: func.func @fill(
func.func @fill(%v: tensor<ui8>, %n: index) {
  // CHECK: dyn.fill %{{.+}} sizes [2, 0] : tensor<ui8> -> tensor<2x0xui8>
  %0 = dyn.fill %v sizes [2, 0] : tensor<ui8> -> tensor<2x0xui8>
  // CHECK: dyn.dynamic_fill %{{.+}} sizes [%{{.+}}, %{{.+}}] : tensor<ui8> -> tensor<?x?xui8>
  %1 = dyn.dynamic_fill %v sizes [%n, %n] : tensor<ui8> -> tensor<?x?xui8>
  return
}

// CHECK-LABEL: func.func @arange(
func.func @arange(%n: index) {
  // CHECK: dyn.arange from 10 to -1 step -3 : tensor<4xi64>
  %0 = dyn.arange from 10 to -1 step -3 : tensor<4xi64>
  // CHECK: dyn.dynamic_arange from %{{.+}} to %{{.+}} step %{{.+}} : tensor<?xf32>
  %1 = dyn.dynamic_arange from %n to %n step %n : tensor<?xf32>
  return
}

// CHECK-LABEL: func.func @one_hot(
func.func @one_hot(%i: tensor<?xi32>, %v: tensor<f32>, %n: index) {
  // CHECK: dyn.one_hot %{{.+}} depth 10 axis 1 on %{{.+}} off %{{.+}} : tensor<?xi32>, tensor<f32> -> tensor<?x10xf32>
  %0 = dyn.one_hot %i depth 10 axis 1 on %v off %v : tensor<?xi32>, tensor<f32> -> tensor<?x10xf32>
  // CHECK: dyn.dynamic_one_hot %{{.+}} depth %{{.+}} axis 0 on %{{.+}} off %{{.+}} : tensor<?xi32>, tensor<f32> -> tensor<?x?xf32>
  %1 = dyn.dynamic_one_hot %i depth %n axis 0 on %v off %v : tensor<?xi32>, tensor<f32> -> tensor<?x?xf32>
  return
}

// CHECK-LABEL: func.func @broadcast(
func.func @broadcast(%x: tensor<?x1xf32>, %n: index) {
  // CHECK: dyn.broadcast %{{.+}} to [2, 1, 4] : tensor<?x1xf32> -> tensor<2x?x4xf32>
  %0 = dyn.broadcast %x to [2, 1, 4] : tensor<?x1xf32> -> tensor<2x?x4xf32>
  // CHECK: dyn.dynamic_broadcast %{{.+}} to [%{{.+}}] : tensor<?x1xf32> -> tensor<?x?xf32>
  %1 = dyn.dynamic_broadcast %x to [%n] : tensor<?x1xf32> -> tensor<?x?xf32>
  return
}

// CHECK-LABEL: func.func @tile(
func.func @tile(%x: tensor<3xi1>, %n: index) {
  // CHECK: dyn.tile %{{.+}} repeats [2] : tensor<3xi1> -> tensor<6xi1>
  %0 = dyn.tile %x repeats [2] : tensor<3xi1> -> tensor<6xi1>
  // CHECK: dyn.dynamic_tile %{{.+}} repeats [%{{.+}}] : tensor<3xi1> -> tensor<?xi1>
  %1 = dyn.dynamic_tile %x repeats [%n] : tensor<3xi1> -> tensor<?xi1>
  return
}

// CHECK-LABEL: func.func @pad(
func.func @pad(%x: tensor<4xf32>, %v: tensor<f32>, %n: index) {
  // CHECK: dyn.pad constant %{{.+}}, %{{.+}} low [1] high [-2] : tensor<4xf32>, tensor<f32> -> tensor<3xf32>
  %0 = dyn.pad constant %x, %v low [1] high [-2] : tensor<4xf32>, tensor<f32> -> tensor<3xf32>
  // CHECK: dyn.pad wrap %{{.+}} low [9] high [0] : tensor<4xf32> -> tensor<13xf32>
  %1 = dyn.pad wrap %x low [9] high [0] : tensor<4xf32> -> tensor<13xf32>
  // CHECK: dyn.dynamic_pad reflect %{{.+}} low [%{{.+}}] high [%{{.+}}] : tensor<4xf32> -> tensor<?xf32>
  %2 = dyn.dynamic_pad reflect %x low [%n] high [%n] : tensor<4xf32> -> tensor<?xf32>
  return
}

// CHECK-LABEL: func.func @resize(
func.func @resize(%x: tensor<5xf32>, %roi: tensor<2xf32>, %n: index, %s: f32) {
  // CHECK: dyn.resize nearest asymmetric %{{.+}} axes [0] scales [1.500000e+00] rounding floor : tensor<5xf32> -> tensor<7xf32>
  %0 = dyn.resize nearest asymmetric %x axes [0] scales [1.500000e+00] rounding floor : tensor<5xf32> -> tensor<7xf32>
  // CHECK: dyn.resize cubic tf_crop_and_resize %{{.+}}, %{{.+}} axes [0] sizes [3] {antialias, cubic_coefficient = -5.000000e-01 : f32} : tensor<5xf32>, tensor<2xf32> -> tensor<3xf32>
  %1 = dyn.resize cubic tf_crop_and_resize %x, %roi axes [0] sizes [3] {antialias, cubic_coefficient = -5.000000e-01 : f32} : tensor<5xf32>, tensor<2xf32> -> tensor<3xf32>
  // CHECK: dyn.dynamic_resize linear half_pixel %{{.+}} axes [0] sizes [%{{.+}}] : tensor<5xf32> -> tensor<?xf32>
  %2 = dyn.dynamic_resize linear half_pixel %x axes [0] sizes [%n] : tensor<5xf32> -> tensor<?xf32>
  // CHECK: dyn.dynamic_resize linear align_corners %{{.+}} axes [0] sizes [%{{.+}}] scales [%{{.+}}] : tensor<5xf32> -> tensor<?xf32>
  %3 = dyn.dynamic_resize linear align_corners %x axes [0] sizes [%n] scales [%s] : tensor<5xf32> -> tensor<?xf32>
  return
}

// CHECK-LABEL: func.func @split(
func.func @split(%x: tensor<?xf32>, %n: index) {
  // CHECK: dyn.split %{{.+}} axis 0 sizes [1, 3] : tensor<?xf32> -> tensor<1xf32>, tensor<3xf32>
  %0:2 = dyn.split %x axis 0 sizes [1, 3] : tensor<?xf32> -> tensor<1xf32>, tensor<3xf32>
  // CHECK: dyn.dynamic_split %{{.+}} axis 0 sizes [%{{.+}}, %{{.+}}] : tensor<?xf32> -> tensor<?xf32>, tensor<?xf32>
  %1:2 = dyn.dynamic_split %x axis 0 sizes [%n, %n] : tensor<?xf32> -> tensor<?xf32>, tensor<?xf32>
  return
}

// CHECK-LABEL: func.func @slice(
func.func @slice(%x: tensor<9xf32>, %n: index) {
  // CHECK: dyn.slice %{{.+}} axes [0] from [-1] to [2] step [-2] : tensor<9xf32> -> tensor<3xf32>
  %0 = dyn.slice %x axes [0] from [-1] to [2] step [-2] : tensor<9xf32> -> tensor<3xf32>
  // CHECK: dyn.dynamic_slice %{{.+}} axes [0] from [%{{.+}}] to [%{{.+}}] step [%{{.+}}] : tensor<9xf32> -> tensor<?xf32>
  %1 = dyn.dynamic_slice %x axes [0] from [%n] to [%n] step [%n] : tensor<9xf32> -> tensor<?xf32>
  return
}

// CHECK-LABEL: func.func @unit_axes(
func.func @unit_axes(%x: tensor<?x4xf32>, %n: index) {
  // CHECK: dyn.squeeze %{{.+}} axes [0] : tensor<?x4xf32> -> tensor<4xf32>
  %0 = dyn.squeeze %x axes [0] : tensor<?x4xf32> -> tensor<4xf32>
  // CHECK: dyn.unsqueeze %{{.+}} axes [3, 0] : tensor<?x4xf32> -> tensor<1x?x4x1xf32>
  %1 = dyn.unsqueeze %x axes [3, 0] : tensor<?x4xf32> -> tensor<1x?x4x1xf32>
  // CHECK: dyn.dynamic_squeeze %{{.+}} axes [%{{.+}}] : tensor<?x4xf32> -> tensor<?xf32>
  %2 = dyn.dynamic_squeeze %x axes [%n] : tensor<?x4xf32> -> tensor<?xf32>
  // CHECK: dyn.dynamic_unsqueeze %{{.+}} axes [%{{.+}}] : tensor<?x4xf32> -> tensor<?x?x?xf32>
  %3 = dyn.dynamic_unsqueeze %x axes [%n] : tensor<?x4xf32> -> tensor<?x?x?xf32>
  return
}

// CHECK-LABEL: func.func @rearrange(
func.func @rearrange(%x: tensor<?x4xf32>, %n: index) {
  // CHECK: dyn.reshape %{{.+}} to [-1, 2] : tensor<?x4xf32> -> tensor<?x2xf32>
  %0 = dyn.reshape %x to [-1, 2] : tensor<?x4xf32> -> tensor<?x2xf32>
  // CHECK: dyn.dynamic_reshape %{{.+}} to [%{{.+}}] : tensor<?x4xf32> -> tensor<?xf32>
  %1 = dyn.dynamic_reshape %x to [%n] : tensor<?x4xf32> -> tensor<?xf32>
  // CHECK: dyn.transpose %{{.+}} by [1, 0] : tensor<?x4xf32> -> tensor<4x?xf32>
  %2 = dyn.transpose %x by [1, 0] : tensor<?x4xf32> -> tensor<4x?xf32>
  // CHECK: dyn.concat %{{.+}}, %{{.+}} axis 1 : tensor<?x4xf32>, tensor<?x4xf32> -> tensor<?x8xf32>
  %3 = dyn.concat %x, %x axis 1 : tensor<?x4xf32>, tensor<?x4xf32> -> tensor<?x8xf32>
  return
}

// CHECK-LABEL: func.func @require(
func.func @require(%x: tensor<?xf32>, %holds: i1, %n: index) {
  // CHECK: dyn.require %{{.+}}, %{{.+}}, "the size {} is odd"(%{{.+}}) : tensor<?xf32> -> tensor<?xf32>
  %0 = dyn.require %x, %holds, "the size {} is odd"(%n) : tensor<?xf32> -> tensor<?xf32>
  return
}
