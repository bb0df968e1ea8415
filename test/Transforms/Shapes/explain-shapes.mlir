// RUN: dyn-opt %s --dyn-explain-shapes -o /dev/null | FileCheck %s --match-full-lines
// RUN: mlir-opt %load_plugin %s --pass-pipeline='builtin.module(dyn-explain-shapes{output=%t})' | FileCheck %s --check-prefix=IR
// RUN: FileCheck %s --match-full-lines < %t

!vector = tensor<?xf32>

// CHECK: dynamic ops: 2 before simplification, 1 after
// CHECK: unknown sizes: {{[0-9]+}} before simplification, {{[0-9]+}} after

// CHECK: @formulas
// CHECK-NEXT: result0, axis 0: 2 * dim(x, 0) * dim(x, 1)
// CHECK-NEXT: result1, axis 0: broadcast(dim(x, 0), dim(arg1, 0))
// CHECK-NEXT: result1, axis 1: broadcast(dim(x, 1), dim(arg1, 1))
// IR: dyn.dynamic_reshape
func.func @formulas(%x: tensor<?x?xf32> {dyn.name = "x"}, %y: tensor<?x?xf32>) -> (!vector, tensor<?x?xf32>) {
  %all = arith.constant -1 : index
  %twice = dyn.concat %x, %x axis 0 : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  %flat = dyn.dynamic_reshape %twice to [%all] : tensor<?x?xf32> -> !vector
  %sum = dyn.add %x, %y : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  return %flat, %sum : !vector, tensor<?x?xf32>
}

// CHECK-NEXT: @data
// CHECK-NEXT: found, axis 1: at most min(dim(mask, 0), limit); exactly min(limit, n) if limit >= 0, where n is decided by NonZero '/where' and at most dim(mask, 0)
func.func @data(%mask: tensor<?xi1> {dyn.name = "mask"}, %limit: index {dyn.name = "limit"})
    -> (tensor<1x?xi64> {dyn.name = "found"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %found = dyn.nonzero %mask : tensor<?xi1> -> tensor<1x?xi64> loc("NonZero '/where'")
  %first = dyn.dynamic_slice %found axes [1] from [%c0] to [%limit] step [%c1] : tensor<1x?xi64> -> tensor<1x?xi64>
  return %first : tensor<1x?xi64>
}

// CHECK-NEXT: @loops
// CHECK-NEXT: result0, axis 0: dim(arg0, 0)
// CHECK-NEXT: result0, axis 1: dim(arg0, 0)
// CHECK-NEXT: result1, axis 0: n, where n is decided by scf.for on line [[#@LINE+6]]
func.func @loops(%x: !vector) -> (tensor<?x?xf32>, !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : !vector
  %none = dyn.array_create : !dyn.array<!vector>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%list = %none, %a = %x) -> (!dyn.array<!vector>, !vector) {
    %longer = dyn.array_append %list, %x : !dyn.array<!vector>
    %doubled = dyn.concat %a, %a axis 0 : !vector, !vector -> !vector
    scf.yield %longer, %doubled : !dyn.array<!vector>, !vector
  }
  %stacked = dyn.array_stack %r#0 axis 0 : !dyn.array<!vector> -> tensor<?x?xf32>
  return %stacked, %r#1 : tensor<?x?xf32>, !vector
}
