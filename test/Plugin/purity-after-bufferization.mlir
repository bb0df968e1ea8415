// RUN: mlir-opt %s %load_plugin \
// RUN:   --pass-pipeline='builtin.module(dyn-infer-purity, one-shot-bufferize{bufferize-function-boundaries}, cse)' \
// RUN:   | FileCheck %s

func.func private @first(%t: tensor<f32>) -> f32 {
  %0 = tensor.extract %t[] : tensor<f32>
  return %0 : f32
}

// Both calls were pure, but now read one buffer.
// CHECK-LABEL: func.func @update_in_place(
//  CHECK-NEXT:   call @first
//  CHECK-NEXT:   memref.store
//  CHECK-NEXT:   call @first
func.func @update_in_place(%t: tensor<f32>, %x: f32) -> (f32, f32) {
  %0 = call @first(%t) : (tensor<f32>) -> f32
  %updated = tensor.insert %x into %t[] : tensor<f32>
  %1 = call @first(%updated) : (tensor<f32>) -> f32
  return %0, %1 : f32, f32
}
