// RUN: dyn-opt %s --dyn-version-loops | FileCheck %s
// RUN: dyn-opt %s --dyn-version-loops --dyn-convert-to-linalg | FileCheck %s --check-prefix=LOWERED

!vector = tensor<?xf32>

// CHECK-LABEL: func.func @cell(
//       CHECK:   scf.if
//  CHECK-NEXT:     scf.for
//       CHECK:   else
//  CHECK-NEXT:     scf.for

// LOWERED-LABEL: func.func @cell(
//       LOWERED:   scf.if
//   LOWERED-NOT:     {{dynrt.check|arith.select}}
//       LOWERED:   else
//       LOWERED:     dynrt.check
func.func @cell(%x: !vector, %h0: !vector, %s0: !vector, %n: index) -> (!vector, !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%h = %h0, %s = %s0) -> (!vector, !vector) {
    %gates = dyn.add %x, %h : !vector, !vector -> !vector
    %state = dyn.mul %gates, %s : !vector, !vector -> !vector
    %output = dyn.mul %gates, %state : !vector, !vector -> !vector
    scf.yield %output, %state : !vector, !vector
  }
  return %r#0, %r#1 : !vector, !vector
}

// CHECK-LABEL: func.func @invariant_or_growing(
//   CHECK-NOT:   scf.if
func.func @invariant_or_growing(%x: !vector, %n: index) -> (!vector, !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (!vector, !vector) {
    %0 = dyn.add %a, %x : !vector, !vector -> !vector
    %1 = dyn.concat %b, %x axis 0 : !vector, !vector -> !vector
    scf.yield %0, %1 : !vector, !vector
  }
  return %r#0, %r#1 : !vector, !vector
}
