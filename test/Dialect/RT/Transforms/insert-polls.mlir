// RUN: dyn-opt %s --dyn-insert-polls | FileCheck %s

// CHECK-LABEL: func.func @loops(
//       CHECK:   scf.while
//  CHECK-NEXT:     dynrt.call "poll"
//       CHECK:     dynrt.call "thread_count"
//       CHECK:     scf.for
//  CHECK-NEXT:       dynrt.poll
func.func @loops(%n: index, %goes: i1) {
  scf.while : () -> () {
    scf.condition(%goes)
  } do {
    %threads = dynrt.call "thread_count"() : () -> index
    scf.for %i = %n to %n step %n {
    }
    scf.yield
  }
  return
}

// CHECK-LABEL: func.func @branches(
//       CHECK: ^bb1:
//  CHECK-NEXT:   dynrt.poll
func.func @branches() {
  cf.br ^again
^again:
  cf.br ^again
}

// CHECK-LABEL: func.func @recursion(
//  CHECK-NEXT:   dynrt.call "enter"
//  CHECK-NEXT:   call @recursion
func.func @recursion() {
  call @recursion() : () -> ()
  return
}

// CHECK-LABEL: func.func @kernels_cannot_fail(
//   CHECK-NOT:   poll
func.func @kernels_cannot_fail(%n: index) attributes {dynrt.kernel} {
  scf.for %i = %n to %n step %n {
  }
  return
}
