// RUN: dyn-opt %s --split-input-file --dyn-flatten-dataflow --verify-diagnostics | FileCheck %s
// RUN: dyn-opt %s --split-input-file --dyn-to-llvm --verify-diagnostics -o /dev/null

func.func private @square(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x : f32
  return %0 : f32
}

// CHECK-LABEL: func.func @nested_blocks_dissolve(
//  CHECK-NEXT:   %[[R:.+]] = call @square(%[[X:.+]]) :
//  CHECK-NEXT:   return %[[R]], %[[X]]
func.func @nested_blocks_dissolve(%x: f32) -> (f32, f32) {
  %0:2 = dyn.dataflow -> f32, f32 {
    %1 = dyn.dataflow -> f32 {
      %2 = func.call @square(%x) : (f32) -> f32
      dyn.yield %2 : f32
    }
    dyn.yield %1, %x : f32, f32
  }
  return %0#0, %0#1 : f32, f32
}

// -----

func.func private @inner(%x: f32) {
  // expected-note @+1 {{in @inner, 'vector.print' has a side effect}}
  vector.print %x : f32
  return
}

func.func private @outer(%x: f32) {
  // expected-note @+1 {{in @outer, 'func.call' calls @inner, which is impure}}
  call @inner(%x) : (f32) -> ()
  return
}

func.func @impure_down_the_chain(%x: f32) {
  dyn.dataflow {
    // expected-error @+2 {{must be pure inside a dataflow block, but it calls @outer, which is impure}}
    // expected-note @+1 {{to fix this, move the call out of the block}}
    func.call @outer(%x) : (f32) -> ()
    func.call @outer(%x) {dyn.force_pure} : (f32) -> ()
  }
  return
}

// -----

func.func private @apply(%f: () -> ()) {
  // expected-note @+1 {{in @apply, 'func.call_indirect' calls a function value, whose purity is unknown}}
  call_indirect %f() : () -> ()
  return
}

func.func @still_unknown(%f: () -> ()) {
  dyn.dataflow {
    // expected-error @+2 {{but it calls @apply, whose purity is unknown}}
    // expected-note @+1 {{to fix this, bind the function with `dyn-bind-params`}}
    func.call @apply(%f) : (() -> ()) -> ()
  }
  return
}

// -----

func.func private @clear(%m: memref<f32>) {
  %zero = arith.constant 0.0 : f32
  // expected-note @+1 {{in @clear, 'memref.store' writes to an argument}}
  memref.store %zero, %m[] : memref<f32>
  return
}

func.func @kernel_writes_an_input(%x: tensor<f32>) {
  dyn.dataflow {
    %0 = dyn.call_kernel @clear outs(%x : tensor<f32>)
    // expected-error @+2 {{but it calls @clear, which writes to its argument 0}}
    // expected-note @+1 {{to fix this}}
    dyn.call_kernel @clear ins(%x : tensor<f32>)
  }
  return
}
