// RUN: dyn-opt %s --dyn-to-kernels=features=+avx2 | FileCheck %s

// CHECK-LABEL: func.func @clamped(
//       CHECK:   arith.fptosi %{{.+}} : f32 to i32
//       CHECK:   arith.cmpf uno
//   CHECK-NOT:   i64
//       CHECK:   return
func.func @clamped(%x: tensor<?xf32>) -> tensor<?xi8> {
  %least = dyn.constant dense<-128.0> : tensor<f32>
  %most = dyn.constant dense<127.0> : tensor<f32>
  %0 = dyn.max %x, %least : tensor<?xf32>, tensor<f32> -> tensor<?xf32>
  %1 = dyn.min %0, %most : tensor<?xf32>, tensor<f32> -> tensor<?xf32>
  %2 = dyn.cast %1 : tensor<?xf32> -> tensor<?xi8>
  return %2 : tensor<?xi8>
}

// CHECK-LABEL: func.func @clamped_too_loosely(
//       CHECK:   arith.fptosi %{{.+}} : f32 to i64
func.func @clamped_too_loosely(%x: tensor<?xf32>) -> tensor<?xi8> {
  %least = dyn.constant dense<-128.0> : tensor<f32>
  %most = dyn.constant dense<2147483648.0> : tensor<f32>
  %0 = dyn.max %x, %least : tensor<?xf32>, tensor<f32> -> tensor<?xf32>
  %1 = dyn.min %0, %most : tensor<?xf32>, tensor<f32> -> tensor<?xf32>
  %2 = dyn.cast %1 : tensor<?xf32> -> tensor<?xi8>
  return %2 : tensor<?xi8>
}

// CHECK-LABEL: func.func @a_product_stores_narrow_numbers_in_front_of_padding(
//       CHECK:   kernel.contract
//   CHECK-NOT:   kernel.formula
//       CHECK:   } : tensor<?x64xi8>
//       CHECK:   scf.if
func.func @a_product_stores_narrow_numbers_in_front_of_padding(%x: tensor<?x8xf32>, %w: tensor<8x64xf32>) -> tensor<?x66xi8> {
  %0 = dyn.matmul %x, %w : tensor<?x8xf32>, tensor<8x64xf32> -> tensor<?x64xf32>
  %1 = dyn.cast %0 : tensor<?x64xf32> -> tensor<?x64xi8>
  %2 = dyn.pad constant %1 low [0, 1] high [0, 1] : tensor<?x64xi8> -> tensor<?x66xi8>
  return %2 : tensor<?x66xi8>
}

// CHECK-LABEL: func.func @quantised_and_dequantised(
//       CHECK:   math.roundeven
//   CHECK-NOT:   arith.cmpf uno
//   CHECK-NOT:   arith.fptosi
//       CHECK:   return
func.func @quantised_and_dequantised(%x: tensor<?xf32>) -> tensor<?xf32> {
  %least = dyn.constant dense<0.0> : tensor<f32>
  %most = dyn.constant dense<255.0> : tensor<f32>
  %0 = dyn.round %x : tensor<?xf32> -> tensor<?xf32>
  %1 = dyn.max %0, %least : tensor<?xf32>, tensor<f32> -> tensor<?xf32>
  %2 = dyn.min %1, %most : tensor<?xf32>, tensor<f32> -> tensor<?xf32>
  %3 = dyn.cast %2 : tensor<?xf32> -> tensor<?xui8>
  %4 = dyn.cast %3 : tensor<?xui8> -> tensor<?xf32>
  return %4 : tensor<?xf32>
}
