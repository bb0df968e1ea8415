// RUN: dyn-opt %s --dyn-infer-array-types --canonicalize | FileCheck %s

!any = !dyn.array<tensor<*xf32>>
!list = !dyn.array<tensor<?x?xf32>>

// CHECK-LABEL: func.func @five_steps(
//       CHECK:   scf.for {{.+}} -> (!dyn.array<tensor<2x4xf32>>)
//       CHECK:   dyn.array_stack {{.+}} -> tensor<5x2x4xf32>
func.func @five_steps(%x: tensor<2x4xf32>) -> tensor<?x?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %empty = dyn.array_create : !any
  %list = scf.for %i = %c0 to %c5 step %c1 iter_args(%a = %empty) -> !any {
    %item = tensor.cast %x : tensor<2x4xf32> to tensor<*xf32>
    %b = dyn.array_append %a, %item : !any
    scf.yield %b : !any
  }
  %0 = dyn.array_stack %list axis 0 : !any -> tensor<?x?x?xf32>
  return %0 : tensor<?x?x?xf32>
}

// CHECK-LABEL: func.func @unknown_steps(
//       CHECK:   scf.while {{.+}} -> !dyn.array<tensor<2x4xf32>>
//       CHECK:   dyn.array_stack {{.+}} -> tensor<?x2x4xf32>
//       CHECK:   dyn.array_cast {{.+}} -> !dyn.array<tensor<?x?xf32>>
func.func @unknown_steps(%x: tensor<2x4xf32>, %n: index) -> (tensor<?x?x?xf32>, !list) {
  %empty = dyn.array_create : !list
  %list = scf.while (%a = %empty) : (!list) -> !list {
    %size = dyn.array_size %a : !list
    %goes = arith.cmpi slt, %size, %n : index
    scf.condition(%goes) %a : !list
  } do {
  ^step(%a: !list):
    %item = tensor.cast %x : tensor<2x4xf32> to tensor<?x?xf32>
    %b = dyn.array_append %a, %item : !list
    %copy = dyn.array_read %b[%n] : !list
    %c = dyn.array_insert %b[%n], %copy : !list
    scf.yield %c : !list
  }
  %0 = dyn.array_stack %list axis 0 : !list -> tensor<?x?x?xf32>
  return %0, %list : tensor<?x?x?xf32>, !list
}

// CHECK-LABEL: func.func @branches_are_joined(
//       CHECK:   %[[ONE:.+]] = arith.constant 1 : index
//       CHECK:   scf.if {{.+}} -> (!dyn.array<tensor<?x4xf32>>)
//       CHECK:   dyn.array_concat {{.+}} -> tensor<?x4xf32>
//       CHECK:   return %{{.+}}, %[[ONE]]
func.func @branches_are_joined(%x: tensor<2x4xf32>, %y: tensor<3x4xf32>, %which: i1) -> (tensor<?x?xf32>, index) {
  %empty = dyn.array_create : !list
  %list = scf.if %which -> !list {
    %item = tensor.cast %x : tensor<2x4xf32> to tensor<?x?xf32>
    %a = dyn.array_append %empty, %item : !list
    scf.yield %a : !list
  } else {
    %item = tensor.cast %y : tensor<3x4xf32> to tensor<?x?xf32>
    %a = dyn.array_append %empty, %item : !list
    scf.yield %a : !list
  }
  %0 = dyn.array_concat %list axis 0 : !list -> tensor<?x?xf32>
  %size = dyn.array_size %list : !list
  return %0, %size : tensor<?x?xf32>, index
}

// CHECK-LABEL: func.func @an_argument_may_hold_anything(
//       CHECK:   dyn.array_stack {{.+}} -> tensor<?x?x?xf32>
func.func @an_argument_may_hold_anything(%list: !list, %x: tensor<2x4xf32>) -> tensor<?x?x?xf32> {
  %item = tensor.cast %x : tensor<2x4xf32> to tensor<?x?xf32>
  %a = dyn.array_append %list, %item : !list
  %0 = dyn.array_stack %a axis 0 : !list -> tensor<?x?x?xf32>
  return %0 : tensor<?x?x?xf32>
}

// CHECK-LABEL: func.func @a_join_that_is_to_fail_keeps_its_type(
//       CHECK:   dyn.array_stack {{.+}} : !dyn.array<tensor<?x?xf32>> -> tensor<?x3x4xf32>
func.func @a_join_that_is_to_fail_keeps_its_type(%x: tensor<?x2x4xf32>) -> tensor<?x3x4xf32> {
  %list = dyn.array_unstack %x axis 0 : tensor<?x2x4xf32> -> !list
  %0 = dyn.array_stack %list axis 0 : !list -> tensor<?x3x4xf32>
  return %0 : tensor<?x3x4xf32>
}
