// RUN: dyn-opt %s --dyn-hoist-invariants | FileCheck %s

!row = tensor<?xf32>

// CHECK-LABEL: func.func @failing_op_is_guarded(
//  CHECK-SAME:     %[[X:[^:]+]]: tensor
//       CHECK:   dyn.neg
//       CHECK:   %[[RUNS:.+]] = arith.cmpi slt
//       CHECK:   scf.if %[[RUNS]]
//  CHECK-NEXT:     dyn.add
//  CHECK-NEXT:     scf.for
//  CHECK-NEXT:       dyn.mul
//       CHECK:   } else {
//  CHECK-NEXT:     scf.yield %[[X]]
func.func @failing_op_is_guarded(%x: !row, %y: !row, %n: index) -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%state = %x) -> !row {
    %minus = dyn.neg %y : !row -> !row
    %sum = dyn.add %x, %minus : !row, !row -> !row
    %next = dyn.mul %state, %sum : !row, !row -> !row
    scf.yield %next : !row
  }
  return %0 : !row
}

// CHECK-LABEL: func.func @certain_steps_need_no_guard(
//   CHECK-NOT:   scf.if
//       CHECK:   tensor.extract
//  CHECK-NEXT:   scf.for
func.func @certain_steps_need_no_guard(%x: !row, %at: index, %start: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0 = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %start) -> f32 {
    %term = tensor.extract %x[%at] : !row
    %next = arith.addf %sum, %term : f32
    scf.yield %next : f32
  }
  return %0 : f32
}

// CHECK-LABEL: func.func @while_is_guarded_by_its_test(
//  CHECK-SAME:     %[[FIRST:[^:]+]]: index, %[[N:[^:]+]]: index
//       CHECK:   %[[RUNS:.+]] = arith.cmpi ne, %[[FIRST]], %[[N]]
//       CHECK:   scf.if %[[RUNS]]
//  CHECK-NEXT:     arith.remsi
//  CHECK-NEXT:     scf.while
func.func @while_is_guarded_by_its_test(%first: index, %n: index) -> index {
  %0 = scf.while (%i = %first) : (index) -> index {
    %goes = arith.cmpi ne, %i, %n : index
    scf.condition(%goes) %i : index
  } do {
  ^step(%i: index):
    %step = arith.remsi %first, %n : index
    %next = arith.addi %i, %step : index
    scf.yield %next : index
  }
  return %0 : index
}

func.func private @log()

// CHECK-LABEL: func.func @no_failure_overtakes_an_effect(
//       CHECK:   dyn.neg
//  CHECK-NEXT:   scf.for
//  CHECK-NEXT:     call @log
//  CHECK-NEXT:     dyn.add
func.func @no_failure_overtakes_an_effect(%x: !row, %y: !row, %n: index) -> !row {
  %0 = scf.for %i = %n to %n step %n iter_args(%state = %x) -> !row {
    func.call @log() : () -> ()
    %minus = dyn.neg %y : !row -> !row
    %sum = dyn.add %x, %minus : !row, !row -> !row
    scf.yield %sum : !row
  }
  return %0 : !row
}
