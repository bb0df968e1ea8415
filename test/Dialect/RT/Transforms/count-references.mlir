// RUN: dyn-opt %s --dyn-count-references | FileCheck %s

!list = !dyn.array<tensor<?xf32>>

// CHECK-LABEL: func.func @release_after_last_use(
//  CHECK-NEXT:   %[[X:.+]] = dynrt.call "input_tensor"
//  CHECK-NEXT:   dynrt.call "tensor_keep"
//  CHECK-NEXT:   dynrt.call "tensor_keep"
//  CHECK-NEXT:   dynrt.release %[[X]]
//  CHECK-NEXT:   return
func.func @release_after_last_use(%n: index) {
  %x = dynrt.call "input_tensor"(%n) : (index) -> tensor<?xf32>
  dynrt.call "tensor_keep"(%x) : (tensor<?xf32>) -> ()
  dynrt.call "tensor_keep"(%x) : (tensor<?xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @arguments_are_borrowed(
//  CHECK-SAME:     %[[X:.+]]: tensor
//  CHECK-NEXT:   dynrt.retain %[[X]]
//  CHECK-NEXT:   return %[[X]]
func.func @arguments_are_borrowed(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// CHECK-LABEL: func.func @only_a_live_array_is_shared(
//  CHECK-NEXT:   %[[OLD:.+]] = dynrt.call "array_create"
//  CHECK-NEXT:   dynrt.retain %[[OLD]]
//  CHECK-NEXT:   dynrt.call "array_erase"
//  CHECK-NEXT:   dynrt.call "array_erase"
//  CHECK-NEXT:   return
func.func @only_a_live_array_is_shared(%n: index) -> (!list, !list) {
  %0 = dynrt.call "array_create"() : () -> !list
  %1 = dynrt.call "array_erase"(%0, %n) {consumed = 1 : i32} : (!list, index) -> !list
  %2 = dynrt.call "array_erase"(%1, %n) {consumed = 1 : i32} : (!list, index) -> !list
  return %0, %2 : !list, !list
}

// CHECK-LABEL: func.func @loops_and_branches_hand_over(
//   CHECK-NOT:   dynrt.retain
//   CHECK-NOT:   dynrt.release
//       CHECK:   return
func.func @loops_and_branches_hand_over(%n: index, %edits: i1) -> !list {
  %0 = dynrt.call "array_create"() : () -> !list
  %1 = scf.for %i = %n to %n step %n iter_args(%a = %0) -> !list {
    %next = scf.if %edits -> !list {
      %b = dynrt.call "array_erase"(%a, %n) {consumed = 1 : i32} : (!list, index) -> !list
      scf.yield %b : !list
    } else {
      scf.yield %a : !list
    }
    scf.yield %next : !list
  }
  return %1 : !list
}

// CHECK-LABEL: func.func @a_capture_outlives_the_loop(
//       CHECK:   %[[X:.+]] = dynrt.call "input_tensor"
//       CHECK:   scf.for
//  CHECK-NEXT:     dynrt.retain %[[X]]
//  CHECK-NEXT:     dynrt.call "output_tensor"({{.+}}) -> ()
//  CHECK-NEXT:   }
//  CHECK-NEXT:   dynrt.release %[[X]]
func.func @a_capture_outlives_the_loop(%n: index) {
  %x = dynrt.call "input_tensor"(%n) : (index) -> tensor<?xf32>
  scf.for %i = %n to %n step %n {
    dynrt.call "output_tensor"(%x) {consumed = 1 : i32} : (tensor<?xf32>) -> ()
  }
  return
}
