// RUN: dyn-opt %s --split-input-file --verify-diagnostics

func.func @formula_c1(%n: index, %x: f32) {
  // expected-error @+1 {{needs a size for each dynamic axis}}
  %0 = kernel.formula [] {
  ^bb0(%i: index):
    kernel.yield %x : f32
  } : tensor<?xf32>
  return
}

// -----

func.func @formula_c2(%n: index, %x: f32) {
  // expected-error @+1 {{needs a body that takes 2 indices}}
  %0 = kernel.formula [%n] {
  ^bb0(%i: index):
    kernel.yield %x : f32
  } : tensor<?x2xf32>
  return
}

// -----

func.func @formula_c3(%n: index, %x: f32) {
  // expected-error @+1 {{yields 'f32' for an element of}}
  %0 = kernel.formula [%n] {
  ^bb0(%i: index):
    kernel.yield %x : f32
  } : tensor<?xf16>
  return
}

// -----

func.func @a_dynamic_axis_is_not_unrolled(%n: index, %x: f32) {
  // expected-error @+1 {{can unroll only static axes}}
  %0 = kernel.formula [%n] attributes {kernel.unrolled = array<i64: 0>} {
  ^bb0(%i: index):
    kernel.yield %x : f32
  } : tensor<?xf32>
  return
}

// -----

func.func @contract_c1(%n: index, %x: f32) {
  // expected-error @+1 {{needs a size}}
  %0 = kernel.contract [] from %x {
  ^bb0(%k: index):
    kernel.yield %x, %x : f32, f32
  } : f32
  return
}

// -----

func.func @contract_c2(%n: index, %x: f32) {
  // expected-error @+1 {{needs a body that takes 2 indices}}
  %0 = kernel.contract [%n, %n] from %x {
  ^bb0(%k: index):
    kernel.yield %x, %x : f32, f32
  } : f32
  return
}

// -----

func.func @contract_c3(%n: index, %x: f32) {
  // expected-error @+1 {{cannot widen a factor of 'index'}}
  %0 = kernel.contract [%n] from %x {
  ^bb0(%k: index):
    kernel.yield %x, %k : f32, index
  } : f32
  return
}

// -----

func.func @an_unknown_micro_kernel(%n: index, %x: i32) {
  // expected-error @+1 {{names 'vpdp', which is no micro-kernel}}
  %0 = kernel.contract [%n] from %x by "vpdp" {
  ^bb0(%k: index):
    kernel.yield %x, %x : i32, i32
  } : i32
  return
}

// -----

// expected-error @+1 {{heights must fall from at most 32 to 1}}
func.func private @heights_end_in_one() attributes {kernel.schedule = #kernel.schedule<lanes = 8, vectors = 1, row_axis = 0, heights = [4, 2]>}

// -----

// expected-error @+1 {{a task must be a whole number of tiles}}
func.func private @tasks_hold_whole_tiles() attributes {kernel.schedule = #kernel.schedule<lanes = 8, vectors = 3, heights = [1], task_columns = 32>}

// -----

// expected-error @+1 {{is no micro-kernel for vectors of 256 bits}}
func.func private @a_dot_of_another_width() attributes {kernel.target = #kernel.target<vector_bits = 256, registers = 16, masks = false, cache_bytes = 1, dots = ["sdot"]>}

// -----

// expected-error @+1 {{which the kernel dialect does not know}}
func.func private @an_unknown_attribute() attributes {kernel.shedule}
