// RUN: dyn-opt %s --dyn-choose-schedules --dyn-pack-weights --dyn-outline-kernels --dyn-vectorize-kernels --split-input-file --verify-diagnostics | FileCheck %s

//       CHECK: func.func private @kernel1(
// CHECK-COUNT-3: vector.store {{.*}} vector<2xf32>
func.func @a_schedule_is_obeyed(%x: tensor<6xf32>) -> tensor<6xf32> {
  %0 = kernel.formula [] attributes {kernel.schedule = #kernel.schedule<lanes = 2, vectors = 3, heights = [1]>} {
  ^bb0(%i: index):
    %1 = tensor.extract %x[%i] : tensor<6xf32>
    kernel.yield %1 : f32
  } : tensor<6xf32>
  return %0 : tensor<6xf32>
}

// -----

func.func @rows_and_columns_need_two_loops(%one: f32) -> tensor<6xf32> {
  // expected-error @+1 {{has no loop left for its columns}}
  %0 = kernel.formula [] attributes {kernel.schedule = #kernel.schedule<lanes = 2, vectors = 1, row_axis = 0, heights = [2, 1]>} {
  ^bb0(%i: index):
    kernel.yield %one : f32
  } : tensor<6xf32>
  return %0 : tensor<6xf32>
}

// -----

func.func @lanes_need_loops_of_one_length(%one: f32) -> tensor<6xf32> {
  // expected-error @+1 {{cannot run in the tiles of its schedule}}
  %0 = kernel.formula [] attributes {kernel.schedule = #kernel.schedule<lanes = 2, vectors = 1, heights = [1]>} {
  ^bb0(%i: index):
    // expected-note @+1 {{this op takes one element at a time}}
    %1 = kernel.contract [%i] from %one {
    ^bb0(%k: index):
      kernel.yield %one, %one : f32, f32
    } : f32
    kernel.yield %1 : f32
  } : tensor<6xf32>
  return %0 : tensor<6xf32>
}
