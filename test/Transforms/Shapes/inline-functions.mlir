// RUN: dyn-opt %s --split-input-file --dyn-inline-functions | FileCheck %s

//   CHECK-NOT: func.func private
// CHECK-LABEL: func.func @small_callees(
//  CHECK-NEXT:   dyn.exp
//  CHECK-NEXT:   dyn.exp
//  CHECK-NEXT:   return
func.func private @inner(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.exp %x : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
func.func private @outer(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = call @inner(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
func.func @small_callees(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = call @outer(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %1 = call @inner(%0) : (tensor<?xf32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @exported(%x: f32) -> f32 {
  %0 = arith.negf %x : f32
  return %0 : f32
}
func.func private @external(f32) -> f32
func.func private @recursive(%x: f32) -> f32 {
  %0 = call @recursive(%x) : (f32) -> f32
  return %0 : f32
}
func.func private @marked(%x: f32) -> f32 attributes {no_inline} {
  return %x : f32
}
func.func private @declared(%x: f32) -> f32 attributes {dyn.purity = #dyn.purity<impure>} {
  return %x : f32
}
func.func private @on_stack(%x: f32) -> f32 {
  %cell = memref.alloca() : memref<f32>
  return %x : f32
}
func.func private @plain(%x: f32) -> f32 {
  return %x : f32
}

// CHECK-LABEL: func.func @calls_that_stay(
//  CHECK-NEXT:   call @exported
//  CHECK-NEXT:   call @external
//  CHECK-NEXT:   call @recursive
//  CHECK-NEXT:   call @marked
//  CHECK-NEXT:   call @declared
//  CHECK-NEXT:   call @on_stack
//  CHECK-NEXT:   dyn.dataflow
//  CHECK-NEXT:     call @plain
func.func @calls_that_stay(%x: f32) -> f32 {
  %0 = call @exported(%x) : (f32) -> f32
  %1 = call @external(%0) : (f32) -> f32
  %2 = call @recursive(%1) : (f32) -> f32
  %3 = call @marked(%2) : (f32) -> f32
  %4 = call @declared(%3) : (f32) -> f32
  %5 = call @on_stack(%4) : (f32) -> f32
  %6 = dyn.dataflow -> f32 {
    %7 = func.call @plain(%5) : (f32) -> f32
    dyn.yield %7 : f32
  }
  return %6 : f32
}
