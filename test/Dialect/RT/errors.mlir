// RUN: dyn-opt %s --split-input-file --verify-diagnostics

func.func @view_needs_all_sizes(%x: tensor<?xf32>, %n: index) {
  // expected-error @+1 {{needs 2 sizes, but has 1}}
  %0 = dynrt.view %x[%n] [%n] : tensor<?xf32> -> tensor<?x4xf32>
  return
}

// -----

func.func @placeholder_needs_all_sizes(%n: index) {
  // expected-error @+1 {{needs 2 sizes, but has 1}}
  %0 = dynrt.placeholder [%n] : tensor<?x4xf32>
  return
}

// -----

func.func @launch_needs_a_kernel(%n: index) {
  // expected-error @+1 {{refers to no function}}
  %0 = dynrt.launch @missing() [%n] work %n : () -> tensor<?xf32>
  return
}

// -----

func.func @call_needs_a_row() {
  // expected-error @+1 {{calls 'sort', which is no callee}}
  dynrt.call "sort"() : () -> ()
  return
}

// -----

func.func @call_cannot_name_what_has_no_site(%x: tensor<*xf32>) {
  // expected-error @+1 {{calls 'retain', which is no callee}}
  dynrt.call "retain"(%x) : (tensor<*xf32>) -> ()
  return
}

// -----

func.func @call_needs_all_operands(%x: tensor<?xf32>) {
  // expected-error @+1 {{needs 2 operands for 'extend', but has 1}}
  %0 = dynrt.call "extend"(%x) {consumed = 1 : i32} : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @call_needs_whole_words(%n: i32) {
  // expected-error @+1 {{needs an index or an i64 as operand 0 of 'input_tensor', but has 'i32'}}
  %0 = dynrt.call "input_tensor"(%n) : (i32) -> tensor<?xf32>
  return
}

// -----

func.func @call_tells_arrays_from_tensors() {
  // expected-error @+1 {{needs an array or an unranked tensor as result 0 of 'array_create'}}
  %0 = dynrt.call "array_create"() : () -> tensor<?xf32>
  return
}

// -----

func.func @call_must_hand_over_what_is_consumed(%x: tensor<?xf32>) {
  // expected-error @+1 {{hands over 0 operands, but 'detach' consumes 1}}
  %0 = dynrt.call "detach"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return
}
