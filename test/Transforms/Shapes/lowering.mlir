// Facts about control flow remove checks and run-time broadcasting, which shows
// as a select.
// RUN: dyn-opt %s --pass-pipeline='builtin.module(func.func(dyn-convert-to-linalg))' | FileCheck %s

!vector = tensor<?xf32>

// CHECK-LABEL: func.func @branches_agree(
//   CHECK-NOT:   {{dynrt.check|arith.select}}
//       CHECK:   return
func.func @branches_agree(%c: i1, %x: !vector) -> !vector {
  %r = scf.if %c -> !vector {
    %0 = dyn.exp %x : !vector -> !vector
    scf.yield %0 : !vector
  } else {
    scf.yield %x : !vector
  }
  %1 = dyn.add %r, %x : !vector, !vector -> !vector
  return %1 : !vector
}

// CHECK-LABEL: func.func @invariant_state(
//   CHECK-NOT:   {{dynrt.check|arith.select}}
//       CHECK:   return
func.func @invariant_state(%x: !vector, %n: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%h = %x, %c = %x) -> (!vector, !vector) {
    %0 = dyn.mul %h, %c : !vector, !vector -> !vector
    %1 = dyn.add %0, %x : !vector, !vector -> !vector
    scf.yield %1, %0 : !vector, !vector
  }
  %2 = dyn.add %r#0, %r#1 : !vector, !vector -> !vector
  return %2 : !vector
}

// CHECK-LABEL: func.func @state_may_stretch(
//       CHECK:   scf.for
//       CHECK:     dynrt.check
//       CHECK:     arith.select
func.func @state_may_stretch(%x: !vector, %start: !vector, %n: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%h = %start) -> !vector {
    %0 = dyn.add %h, %x : !vector, !vector -> !vector
    scf.yield %0 : !vector
  }
  return %r : !vector
}

// The loop may not run, so its check says nothing afterwards.
// CHECK-LABEL: func.func @check_in_a_loop(
//       CHECK:   scf.for
//       CHECK:     dynrt.check
//       CHECK:     scf.yield
//       CHECK:   dynrt.check
func.func @check_in_a_loop(%x: !vector, %y: !vector, %n: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%h = %x) -> !vector {
    %0 = arith.addf %h, %y : !vector
    scf.yield %0 : !vector
  }
  %1 = arith.addf %r, %y : !vector
  return %1 : !vector
}
