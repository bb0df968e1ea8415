// RUN: dyn-opt %s --dyn-fold-weights --dyn-free-weights | FileCheck %s

// The sines are evaluated from the range, which is freed afterwards.
// CHECK-LABEL: func.func @a_table_becomes_a_resource(
//  CHECK-NEXT:   %[[TABLE:.+]] = dyn.constant dense_resource<[[NAME:weights_[0-9A-F]+]]> : tensor<20000xf32>
//  CHECK-NEXT:   return %[[TABLE]]
//       CHECK: [[NAME]]: "0x4000000000000000A46A573F
func.func @a_table_becomes_a_resource() -> tensor<20000xf32> {
  %0 = dyn.arange from 0 to 20000 step 1 : tensor<20000xf32>
  %1 = dyn.sin %0 : tensor<20000xf32> -> tensor<20000xf32>
  return %1 : tensor<20000xf32>
}

// CHECK-NOT: weights_
