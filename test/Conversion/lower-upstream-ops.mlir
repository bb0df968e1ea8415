// RUN: dyn-opt %s --split-input-file --dyn-densify-constants --dyn-lower-upstream-ops --verify-diagnostics \
// RUN:   | FileCheck %s

// CHECK-LABEL: func.func @proven_accesses_are_not_checked(
//   CHECK-NOT:   dynrt.check
//       CHECK:   linalg.add
func.func @proven_accesses_are_not_checked(%x: tensor<4xi32>) -> (i32, tensor<4xi32>) {
  %c3 = arith.constant 3 : index
  %two = arith.constant 2 : i32
  %0 = tensor.extract %x[%c3] : tensor<4xi32>
  %1 = arith.divsi %0, %two : i32
  %2 = linalg.add ins(%x, %x : tensor<4xi32>, tensor<4xi32>) outs(%x : tensor<4xi32>) -> tensor<4xi32>
  return %1, %2 : i32, tensor<4xi32>
}

// -----

// CHECK-LABEL: func.func @constants_become_dense(
//  CHECK-NEXT:   dense<[0, 3]>
//  CHECK-NEXT:   dense<[1, 2]>
//  CHECK-NEXT:   dense<[true, false]>
func.func @constants_become_dense() {
  %0 = arith.constant sparse<[[1]], [3]> : tensor<2xi8>
  %1 = arith.constant dense_resource<numbers> : tensor<2xi8>
  %2 = dyn.constant dense_resource<flags> : tensor<2xi1>
  return
}

{-# dialect_resources: {builtin: {numbers: "0x010000000102", flags: "0x010000000100"}} #-}

// -----

func.func @resource_without_data() {
  // expected-error @+1 {{has a resource of 0 bytes, which is not the size of 'tensor<2xf32>'}}
  %0 = arith.constant dense_resource<elided> : tensor<2xf32>
  return
}

// -----

func.func @arithmetic_without_a_rank(%x: tensor<*xf32>) {
  // expected-error @+1 {{'arith.negf' op is supported only where all ranks are known}}
  %0 = arith.negf %x : tensor<*xf32>
  return
}
