// RUN: dyn-opt %s --split-input-file --verify-diagnostics

func.func @cast_c1(%a: !dyn.array<tensor<?xf32>>) {
  // expected-error @+1 {{may only forget sizes}}
  %0 = dyn.array_cast %a : !dyn.array<tensor<?xf32>> -> !dyn.array<tensor<4xf32>>
  return
}

// -----

func.func @unstack_c1(%x: tensor<f32>) {
  // expected-error @+1 {{axis 0 is out of range for rank 0}}
  %0 = dyn.array_unstack %x axis 0 : tensor<f32> -> !dyn.array<tensor<f32>>
  return
}

// -----

func.func @split_c2(%x: tensor<6x4xf32>, %n: tensor<i64>) {
  // expected-error @+1 {{makes items of type 'tensor<?x4xf32>', which '!dyn.array<tensor<2x4xf32>>' does not admit}}
  %0 = dyn.array_split %x, %n axis 0 : tensor<6x4xf32>, tensor<i64> -> !dyn.array<tensor<2x4xf32>>
  return
}

// -----

func.func @scatter_c1(%a: !dyn.array<tensor<4xf32>>, %at: tensor<2xi64>, %x: tensor<2x4xi32>) {
  // expected-error @+1 {{makes items of type 'tensor<4xi32>'}}
  %0 = dyn.array_scatter %a[%at], %x : !dyn.array<tensor<4xf32>>, tensor<2xi64>, tensor<2x4xi32>
  return
}

// -----

func.func @stack_c1(%a: !dyn.array<tensor<4xf32>>) {
  // expected-error @+1 {{axis 2 is out of range for rank 2}}
  %0 = dyn.array_stack %a axis 2 : !dyn.array<tensor<4xf32>> -> tensor<4x?xf32>
  return
}

// -----

func.func @gather_has_a_row_per_position(%a: !dyn.array<tensor<4xf32>>, %at: tensor<2xi64>) {
  // expected-error @+1 {{has a result of size 2 on axis 0, but its type says 3}}
  %0 = dyn.array_gather %a[%at] : !dyn.array<tensor<4xf32>>, tensor<2xi64> -> tensor<3x4xf32>
  return
}

// -----

func.func @extend_c2(%x: tensor<?x4xf32>, %y: tensor<1x3xf32>) {
  // expected-error @+1 {{cannot append [1, 3] to [?, 4]}}
  %0 = dyn.extend %x, %y : tensor<?x4xf32>, tensor<1x3xf32> -> tensor<?x4xf32>
  return
}
