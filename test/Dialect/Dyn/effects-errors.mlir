// RUN: dyn-opt %s --split-input-file --verify-diagnostics

func.func @dataflow_c1_impure_op(%x: f32) {
  dyn.dataflow {
    // expected-error @+2 {{'vector.print' op must be pure inside a dataflow block, but it has a side effect}}
    // expected-note @+1 {{to fix this, move the op out of the block}}
    vector.print %x : f32
  }
  return
}

// -----

func.func @dataflow_c1_nested_read(%m: memref<f32>, %c: i1) {
  dyn.dataflow {
    scf.if %c {
      // expected-error @+2 {{but it reads an argument}}
      // expected-note @+1 {{to fix this}}
      %0 = memref.load %m[] : memref<f32>
    }
  }
  return
}

// -----

// expected-note @+1 {{@log has no body and declares no purity, so it is impure}}
func.func private @log()

func.func @dataflow_c1_declaration() {
  dyn.dataflow {
    // expected-error @+2 {{but it calls @log, which is impure}}
    // expected-note @+1 {{to fix this, declare the function `dyn.purity = #dyn.purity<pure>` if it is}}
    func.call @log() : () -> ()
  }
  return
}

// -----

memref.global "private" @counter : memref<i32> = dense<0>

func.func private @reset(%x: i32) {
  %counter = memref.get_global @counter : memref<i32>
  // expected-note @+1 {{in @reset, 'memref.store' writes to a mutable global}}
  memref.store %x, %counter[] : memref<i32>
  return
}

func.func @dataflow_c1_local_purity_needs_no_pass(%x: i32) {
  dyn.dataflow {
    // expected-error @+2 {{but it calls @reset, which is impure}}
    // expected-note @+1 {{mark it `dyn.force_pure`}}
    func.call @reset(%x) : (i32) -> ()
  }
  return
}

// -----

func.func @dataflow_yields_its_results(%x: f32) {
  // expected-error @+1 {{'dyn.dataflow' op}}
  %0 = dyn.dataflow -> i32 {
    // expected-note @+1 {{region branch point}}
    dyn.yield %x : f32
  }
  return
}

// -----

func.func @call_kernel_c1_missing() {
  // expected-error @+1 {{refers to no function: @kernel}}
  dyn.call_kernel @kernel
  return
}

// -----

func.func private @kernel() -> f32

func.func @call_kernel_c1_results() {
  // expected-error @+1 {{but @kernel returns values}}
  dyn.call_kernel @kernel
  return
}

// -----

func.func private @kernel(memref<f32>)

func.func @call_kernel_c1_count() {
  // expected-error @+1 {{passes 0 operands, but @kernel takes 1}}
  dyn.call_kernel @kernel
  return
}

// -----

func.func private @kernel(memref<4xf32, strided<[2]>>)

func.func @call_kernel_c2_layout(%x: tensor<4xf32>) {
  // expected-error @+1 {{cannot pass 'tensor<4xf32>' as argument 0 of @kernel}}
  %0 = dyn.call_kernel @kernel outs(%x : tensor<4xf32>)
  return
}

// -----

// expected-error @+1 {{needs 'dyn.purity' to be #dyn.purity<pure>, <impure> or <unknown>, but it is "pure"}}
func.func private @purity_as_text() attributes {dyn.purity = "pure"}

// -----

func.func @purity_on_a_call() {
  // expected-error @+1 {{belongs on a function; to override a call, use 'dyn.force_pure'}}
  call @purity_on_a_call() {dyn.purity = #dyn.purity<pure>} : () -> ()
  return
}

// -----

func.func @override_on_another_op(%x: f32) {
  // expected-error @+1 {{cannot have 'dyn.force_pure', which belongs on a function or a call}}
  vector.print %x : f32 {dyn.force_pure}
  return
}

// -----

// expected-error @+1 {{cannot be both forced pure and declared impure}}
func.func private @both() attributes {dyn.force_pure, dyn.purity = #dyn.purity<impure>}

// -----

// expected-error @+1 {{lists 1 in "dyn.writes", but has no memref argument at that position}}
func.func private @writes_a_scalar(memref<f32>, f32)
    attributes {dyn.purity = #dyn.purity<pure>, dyn.writes = array<i64: 1>}

// -----

// expected-error @+1 {{may declare "dyn.reads" only if it has no body and is declared pure}}
func.func private @reads_without_purity(memref<f32>) attributes {dyn.reads = array<i64: 0>}

// -----

module attributes {dyn.host_functions = ["log"]} {
  // expected-error @+1 {{@log has a body, so the host cannot define it}}
  func.func @log() {
    return
  }
}
