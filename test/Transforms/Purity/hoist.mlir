// RUN: dyn-opt %s --dyn-infer-purity --dyn-hoist-invariants | FileCheck %s

func.func private @log(i32)
func.func private @divide(%a: i32, %b: i32) -> i32 {
  %0 = arith.divsi %a, %b : i32
  return %0 : i32
}
func.func private @double(%a: i32) -> i32 {
  %0 = arith.addi %a, %a : i32
  return %0 : i32
}

// CHECK-LABEL: func.func @failing_call_stays_under_a_guard(
//  CHECK-SAME:     %[[LOW:.+]]: index, %[[HIGH:.+]]: index, %{{.+}}: index, %[[X:.+]]: i32
//  CHECK-NEXT:   %[[RUNS:.+]] = arith.cmpi slt, %[[LOW]], %[[HIGH]]
//  CHECK-NEXT:   scf.if %[[RUNS]]
//  CHECK-NEXT:     call @divide
//  CHECK-NEXT:     scf.for
//       CHECK:   else
//  CHECK-NEXT:     scf.yield %[[X]]
func.func @failing_call_stays_under_a_guard(%low: index, %high: index, %step: index, %x: i32) -> i32 {
  %0 = scf.for %i = %low to %high step %step iter_args(%sum = %x) -> i32 {
    %1 = func.call @divide(%x, %x) : (i32, i32) -> i32
    %2 = arith.addi %sum, %1 : i32
    scf.yield %2 : i32
  }
  return %0 : i32
}

// CHECK-LABEL: func.func @only_a_harmless_call_passes_an_effect(
//  CHECK-NEXT:   call @double
//  CHECK-NEXT:   scf.for
//  CHECK-NEXT:     call @log
//  CHECK-NEXT:     call @divide
func.func @only_a_harmless_call_passes_an_effect(%low: index, %high: index, %x: i32) {
  scf.for %i = %low to %high step %high {
    func.call @log(%x) : (i32) -> ()
    %0 = func.call @divide(%x, %x) : (i32, i32) -> i32
    %1 = func.call @double(%x) : (i32) -> i32
  }
  return
}

// CHECK-LABEL: func.func @conditional_and_varying_calls_stay(
//  CHECK-NEXT:   scf.for
//  CHECK-NEXT:     scf.if
//  CHECK-NEXT:       call @divide
//       CHECK:     call @double
func.func @conditional_and_varying_calls_stay(%low: i32, %high: i32, %c: i1) {
  scf.for %i = %low to %high step %high : i32 {
    scf.if %c {
      %0 = func.call @divide(%low, %high) : (i32, i32) -> i32
    }
    %1 = func.call @double(%i) : (i32) -> i32
  }
  return
}

// CHECK-LABEL: func.func @a_failing_call_does_not_pass_a_check(
//  CHECK-NEXT:   scf.for
//  CHECK-NEXT:     arith.remsi
//  CHECK-NEXT:     call @divide
func.func @a_failing_call_does_not_pass_a_check(%low: i32, %high: i32) {
  scf.for %i = %low to %high step %high : i32 {
    %0 = arith.remsi %high, %i : i32
    %1 = func.call @divide(%low, %high) : (i32, i32) -> i32
  }
  return
}
