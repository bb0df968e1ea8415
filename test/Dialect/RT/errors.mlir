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
