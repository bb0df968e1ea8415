// RUN: dyn-opt %s --split-input-file --dyn-infer-purity --verify-diagnostics

// expected-note @+1 {{@log has no body and declares no purity, so it is impure}}
func.func private @log()

func.func private @recurse() {
  call @recurse() : () -> ()
  // expected-note @+1 {{in @recurse, 'func.call' calls @log, which is impure}}
  call @log() : () -> ()
  return
}

// expected-error @+2 {{@liar is declared pure, but is impure}}
// expected-note @+1 {{to fix this, remove the declaration, or mark the function `dyn.force_pure`}}
func.func @liar() attributes {dyn.purity = #dyn.purity<pure>} {
  // expected-note @+1 {{in @liar, 'func.call' calls @recurse, which is impure}}
  call @recurse() : () -> ()
  return
}

func.func @forced() attributes {dyn.force_pure, dyn.purity = #dyn.purity<pure>} {
  call @log() : () -> ()
  return
}

// -----

// expected-error @+2 {{@reader is declared pure, but is impure}}
// expected-note @+1 {{to fix this}}
func.func @reader(%m: memref<f32>) -> f32 attributes {dyn.purity = #dyn.purity<pure>} {
  // expected-note @+1 {{in @reader, 'memref.load' reads an argument}}
  %0 = memref.load %m[] : memref<f32>
  return %0 : f32
}
