// RUN: dyn-opt %s --dyn-reserve-arrays | FileCheck %s

!list = !dyn.array<tensor<?xf32>>

// CHECK-LABEL: func.func @counted_steps(
//  CHECK-SAME:     %[[N:[^:]+]]: index
//       CHECK:   %[[RESERVED:.+]] = dyn.array_reserve %{{.+}}, %[[N]]
//       CHECK:   scf.for {{.+}} iter_args(%{{.+}} = %[[RESERVED]])
func.func @counted_steps(%n: index, %x: tensor<?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = dyn.array_create : !list
  %list = scf.for %i = %c0 to %n step %c1 iter_args(%a = %empty) -> !list {
    %b = dyn.array_append %a, %x : !list
    scf.yield %b : !list
  }
  %0 = dyn.array_stack %list axis 0 : !list -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @nested_loops_reserve_once(
//       CHECK:   %[[UNKNOWN:.+]] = arith.constant 0 : index
//  CHECK-NEXT:   dyn.array_reserve %{{.+}}, %[[UNKNOWN]]
//   CHECK-NOT:   dyn.array_reserve
func.func @nested_loops_reserve_once(%first: index, %n: index, %x: tensor<?xf32>) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %empty = dyn.array_create : !list
  %list = scf.for %i = %first to %n step %c1 iter_args(%a = %empty) -> !list {
    %inner = scf.for %j = %first to %i step %c1 iter_args(%b = %a) -> !list {
      %c = dyn.array_append %b, %x : !list
      scf.yield %c : !list
    }
    scf.yield %inner : !list
  }
  %0 = dyn.array_concat %list axis 0 : !list -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @edited_later(
//   CHECK-NOT:   dyn.array_reserve
func.func @edited_later(%first: index, %n: index, %x: tensor<?xf32>) -> tensor<?x?xf32> {
  %c1 = arith.constant 1 : index
  %empty = dyn.array_create : !list
  %list = scf.for %i = %first to %n step %c1 iter_args(%a = %empty) -> !list {
    %b = dyn.array_append %a, %x : !list
    scf.yield %b : !list
  }
  %shorter = dyn.array_erase %list[%c1] : !list
  %0 = dyn.array_stack %shorter axis 0 : !list -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
