// RUN: dyn-opt %s --dyn-refine-shapes | FileCheck %s
// RUN: dyn-opt %s --dyn-simplify > %t.once
// RUN: dyn-opt %t.once --dyn-simplify | diff %t.once -
// RUN: mlir-opt %load_plugin %s --pass-pipeline='builtin.module(dyn-refine-shapes)' | FileCheck %s

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK-LABEL: func.func @sums_and_products(
//  CHECK-NEXT:   %[[TRUE:.+]] = arith.constant true
//  CHECK-NEXT:   return %[[TRUE]]
func.func @sums_and_products(%x: !matrix) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %twice = dyn.concat %x, %x axis 0 : !matrix, !matrix -> !matrix
  %flat = dyn.reshape %twice to [-1] : !matrix -> !vector
  %m = tensor.dim %x, %c0 : !matrix
  %n = tensor.dim %x, %c1 : !matrix
  %count = arith.muli %m, %n : index
  %expected = arith.addi %count, %count : index
  %size = tensor.dim %flat, %c0 : !vector
  %same = arith.cmpi eq, %size, %expected : index
  return %same : i1
}

// CHECK-LABEL: func.func @broadcasting_proves_no_equality(
//       CHECK:   arith.cmpi eq
func.func @broadcasting_proves_no_equality(%x: !vector, %y: !vector) -> i1 {
  %c0 = arith.constant 0 : index
  %sum = dyn.add %x, %y : !vector, !vector -> !vector
  %m = tensor.dim %x, %c0 : !vector
  %n = tensor.dim %sum, %c0 : !vector
  %same = arith.cmpi eq, %m, %n : index
  return %same : i1
}

// CHECK-LABEL: func.func @size_that_is_not_one_wins(
//   CHECK-NOT:   slice
//       CHECK:   return
func.func @size_that_is_not_one_wins(%x: !vector, %y: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : !vector
  %stretches = arith.cmpi eq, %m, %c1 : index
  %r = scf.if %stretches -> !vector {
    scf.yield %y : !vector
  } else {
    %sum = dyn.add %x, %y : !vector, !vector -> !vector
    %0 = dyn.dynamic_slice %sum axes [0] from [%c0] to [%m] step [%c1] : !vector -> !vector
    scf.yield %0 : !vector
  }
  return %r : !vector
}

// CHECK-LABEL: func.func @sum_may_wrap(
//       CHECK:   arith.cmpi
func.func @sum_may_wrap(%k: index) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.maxsi %k, %c0 : index
  %more = arith.addi %count, %c1 : index
  %positive = arith.cmpi sgt, %more, %c0 : index
  return %positive : i1
}

// CHECK-LABEL: func.func @branches_agree(
//       CHECK:   scf.if %{{.+}} -> (tensor<4xf32>, tensor<?xf32>)
func.func @branches_agree(%c: i1, %x: tensor<4xf32>, %y: tensor<5xf32>) -> (!vector, !vector) {
  %r:2 = scf.if %c -> (!vector, !vector) {
    %0 = dyn.exp %x : tensor<4xf32> -> !vector
    scf.yield %0, %0 : !vector, !vector
  } else {
    %0 = dyn.log %x : tensor<4xf32> -> !vector
    %1 = dyn.log %y : tensor<5xf32> -> !vector
    scf.yield %0, %1 : !vector, !vector
  }
  return %r#0, %r#1 : !vector, !vector
}

// CHECK-LABEL: func.func @condition_holds_in_its_branch_only(
//       CHECK:   scf.if
//       CHECK:     dyn.exp {{.*}} -> tensor<3xf32>
//       CHECK:   else
//       CHECK:     dyn.log {{.*}} -> tensor<?xf32>
//       CHECK:   dyn.neg {{.*}} -> tensor<?xf32>
func.func @condition_holds_in_its_branch_only(%x: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %n = tensor.dim %x, %c0 : !vector
  %c = arith.cmpi eq, %n, %c3 : index
  %r = scf.if %c -> !vector {
    %0 = dyn.exp %x : !vector -> !vector
    scf.yield %0 : !vector
  } else {
    %0 = dyn.log %x : !vector -> !vector
    scf.yield %0 : !vector
  }
  %1 = dyn.neg %r : !vector -> !vector
  return %1 : !vector
}

// The second value grows, and the third takes its size one iteration later.
// CHECK-LABEL: func.func @for_keeps_some_sizes(
//       CHECK:   scf.for {{.*}} -> (tensor<4xf32>, tensor<?xf32>, tensor<?xf32>)
func.func @for_keeps_some_sizes(%x: tensor<4xf32>, %n: index) -> (!vector, !vector, !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = tensor.cast %x : tensor<4xf32> to !vector
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %start, %b = %start, %c = %start) -> (!vector, !vector, !vector) {
    %0 = dyn.exp %a : !vector -> !vector
    %1 = dyn.concat %b, %a axis 0 : !vector, !vector -> !vector
    %2 = dyn.exp %b : !vector -> !vector
    scf.yield %0, %1, %2 : !vector, !vector, !vector
  }
  return %r#0, %r#1, %r#2 : !vector, !vector, !vector
}

// CHECK-LABEL: func.func @for_grows_evenly(
//       CHECK:   %[[R:.+]] = scf.for {{.*}} -> (tensor<?xf32>)
//       CHECK:   dyn.neg %[[R]] : tensor<?xf32> -> tensor<16xf32>
func.func @for_grows_evenly(%x: tensor<4xf32>) -> !vector {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %start = tensor.cast %x : tensor<4xf32> to !vector
  %r = scf.for %i = %c0 to %c5 step %c2 iter_args(%a = %start) -> !vector {
    %0 = dyn.concat %a, %x axis 0 : !vector, tensor<4xf32> -> !vector
    scf.yield %0 : !vector
  }
  %1 = dyn.neg %r : !vector -> !vector
  return %1 : !vector
}

// Keys and values grow in step, so one's length is whole for the other.
// CHECK-LABEL: func.func @while_keeps_sizes_equal(
//       CHECK:   scf.while {{.*}} -> (tensor<?x4xf32>, tensor<?x4xf32>)
//   CHECK-NOT:   slice
//       CHECK:   return
func.func @while_keeps_sizes_equal(%x: tensor<?x4xf32>, %limit: index) -> (!matrix, !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = tensor.cast %x : tensor<?x4xf32> to !matrix
  %r:2 = scf.while (%k = %start, %v = %start) : (!matrix, !matrix) -> (!matrix, !matrix) {
    %n = tensor.dim %k, %c0 : !matrix
    %goes = arith.cmpi slt, %n, %limit : index
    scf.condition(%goes) %k, %v : !matrix, !matrix
  } do {
  ^bb0(%k: !matrix, %v: !matrix):
    %n = tensor.dim %k, %c0 : !matrix
    %seen = dyn.dynamic_slice %v axes [0] from [%c0] to [%n] step [%c1] : !matrix -> !matrix
    %0 = dyn.concat %k, %k axis 0 : !matrix, !matrix -> !matrix
    %1 = dyn.concat %k, %seen axis 0 : !matrix, !matrix -> !matrix
    scf.yield %0, %1 : !matrix, !matrix
  }
  return %r#0, %r#1 : !matrix, !matrix
}

// CHECK-LABEL: func.func private @callee(
//  CHECK-SAME:     tensor<4x?xf32>, %{{.+}}: index) -> tensor<4x2xf32>
//       CHECK:   dyn.topk %{{.+}} k 2
func.func private @callee(%x: !matrix, %k: index) -> !matrix {
  %v, %i = dyn.dynamic_topk %x, %k axis 1 : !matrix -> !matrix, tensor<?x?xi64>
  return %v : !matrix
}

// CHECK-LABEL: func.func @public_callee(
//  CHECK-SAME:     tensor<?x?xf32>) -> tensor<?x?xf32>
func.func @public_callee(%x: !matrix) -> !matrix {
  %0 = dyn.transpose %x by [1, 0] : !matrix -> !matrix
  return %0 : !matrix
}

// CHECK-LABEL: func.func @calls(
//       CHECK:   call @callee{{.*}} -> tensor<4x2xf32>
//       CHECK:   dyn.neg {{.*}} -> tensor<5x4xf32>
func.func @calls(%x: tensor<4x5xf32>, %y: tensor<4x6xf32>) -> (!matrix, !matrix, !matrix) {
  %c2 = arith.constant 2 : index
  %a = tensor.cast %x : tensor<4x5xf32> to !matrix
  %b = tensor.cast %y : tensor<4x6xf32> to !matrix
  %0 = call @callee(%a, %c2) : (!matrix, index) -> !matrix
  %1 = call @callee(%b, %c2) : (!matrix, index) -> !matrix
  %2 = call @public_callee(%a) : (!matrix) -> !matrix
  %3 = dyn.neg %2 : !matrix -> !matrix
  return %0, %1, %3 : !matrix, !matrix, !matrix
}

// CHECK-LABEL: func.func private @recursive(
//  CHECK-SAME:     tensor<?xf32>, %{{.+}}: i1) -> tensor<?xf32>
func.func private @recursive(%x: !vector, %c: i1) -> !vector {
  %r = scf.if %c -> !vector {
    %false = arith.constant false
    %0 = dyn.concat %x, %x axis 0 : !vector, !vector -> !vector
    %1 = func.call @recursive(%0, %false) : (!vector, i1) -> !vector
    scf.yield %1 : !vector
  } else {
    scf.yield %x : !vector
  }
  return %r : !vector
}

func.func @calls_recursive(%x: tensor<4xf32>, %c: i1) -> !vector {
  %a = tensor.cast %x : tensor<4xf32> to !vector
  %0 = call @recursive(%a, %c) : (!vector, i1) -> !vector
  return %0 : !vector
}

func.func @checked(%k: index, %fits: i1) -> index {
  dyn.assert %fits, "k is {}"(%k)
  return %k : index
}

// CHECK-LABEL: func.func @result_keeps_a_call_in_use(
//  CHECK-NEXT:   %[[K:.+]] = call @checked
//  CHECK-NEXT:   return %[[K]]
func.func @result_keeps_a_call_in_use(%k: index, %fits: i1) -> index {
  %0 = call @checked(%k, %fits) : (index, i1) -> index
  return %0 : index
}

// CHECK-LABEL: func.func private @rank_becomes_known(
//  CHECK-SAME:     -> tensor<2xf32>
func.func private @rank_becomes_known(%x: tensor<2xf32>) -> tensor<*xf32> {
  %0 = tensor.cast %x : tensor<2xf32> to tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK-LABEL: func.func @items_of_unknown_rank(
//       CHECK:   dyn.array_stack {{.*}} -> tensor<?x?xf32>
//       CHECK:   dyn.array_concat {{.*}} -> tensor<?x?xf32>
func.func @items_of_unknown_rank(%a: !dyn.array<tensor<*xf32>>) -> (!matrix, !matrix) {
  %0 = dyn.array_stack %a axis 1 : !dyn.array<tensor<*xf32>> -> !matrix
  %1 = dyn.array_concat %a axis 1 : !dyn.array<tensor<*xf32>> -> !matrix
  return %0, %1 : !matrix, !matrix
}
