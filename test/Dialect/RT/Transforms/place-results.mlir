// RUN: dyn-opt %s --dyn-place-results | FileCheck %s

!row = tensor<?xf32>
!list = !dyn.array<!row>

func.func private @kernel(memref<?xf32>, memref<?xf32>, index, index)

// CHECK-LABEL: func.func @step_is_written_into_the_array(
//       CHECK:   %[[LOOP:.+]]:2 = scf.for {{.+}} iter_args(%[[STATE:.+]] = %{{.+}}, %[[LIST:.+]] = %{{.+}})
//       CHECK:     %[[SHAPE:.+]] = dynrt.placeholder
//       CHECK:     %[[ROOM:.+]]:2 = dynrt.call "array_append_blank"(%[[LIST]], %[[SHAPE]])
//       CHECK:     %[[NEXT:.+]] = dynrt.launch @kernel(%[[STATE]]) {{.+}} into(%[[ROOM]]#1 :
//       CHECK:     scf.yield %[[NEXT]], %[[ROOM]]#0
//       CHECK:   %[[LAST:.+]] = dynrt.call "detach"(%[[LOOP]]#0)
//       CHECK:   return %[[LAST]], %[[LOOP]]#1
func.func @step_is_written_into_the_array(%x: !row, %empty: !list, %n: index) -> (!row, !list) {
  %0:2 = scf.for %i = %n to %n step %n iter_args(%state = %x, %list = %empty) -> (!row, !list) {
    %next = dynrt.launch @kernel(%state) [%n] work %n : (!row) -> !row
    dynrt.call "tensor_keep"(%next) : (!row) -> ()
    %longer = dynrt.call "array_append"(%list, %next) {consumed = 1 : i32} : (!list, !row) -> !list
    scf.yield %next, %longer : !row, !list
  }
  return %0#0, %0#1 : !row, !list
}

// CHECK-LABEL: func.func @launch_moves_past_the_checks(
//  CHECK-NEXT:   dynrt.check
//       CHECK:   dynrt.call "extend_blank"
//  CHECK-NEXT:   dynrt.launch {{.+}} into(
func.func @launch_moves_past_the_checks(%x: !row, %n: index, %fits: i1) -> !row {
  %rows = dynrt.launch @kernel(%x) [%n] work %n : (!row) -> !row
  dynrt.check %fits, "does not fit"()
  %0 = dynrt.call "extend"(%x, %rows) {consumed = 1 : i32} : (!row, !row) -> !row
  return %0 : !row
}

// CHECK-LABEL: func.func @array_is_made_from_the_item(
//   CHECK-NOT:   into
func.func @array_is_made_from_the_item(%x: !row, %lengths: tensor<i64>, %n: index) -> !list {
  %item = dynrt.launch @kernel(%x) [%n] work %n : (!row) -> !row
  %list = dynrt.call "array_split"(%item, %lengths, %n) : (!row, tensor<i64>, index) -> !list
  %0 = dynrt.call "array_append"(%list, %item) {consumed = 1 : i32} : (!list, !row) -> !list
  return %0 : !list
}

// The launch before the branch is not sure to be an output.
// CHECK-LABEL: func.func @outputs_are_written_to_their_destinations(
//  CHECK-NEXT:   dynrt.launch @kernel(%{{.+}}) [%{{.+}}] work %{{[^ ]+}} :
//       CHECK:   scf.if
//  CHECK-NEXT:     %[[SECOND:.+]] = arith.constant 1 : index
//       CHECK:     %[[BLANK:.+]] = dynrt.call "output_blank"(%[[SECOND]],
//  CHECK-NEXT:     dynrt.launch {{.+}} into(%[[BLANK]] :
func.func @outputs_are_written_to_their_destinations(%x: !row, %n: index, %again: i1) {
  %first = dynrt.launch @kernel(%x) [%n] work %n : (!row) -> !row
  %last = scf.if %again -> !row {
    %second = dynrt.launch @kernel(%first) [%n] work %n : (!row) -> !row
    scf.yield %second : !row
  } else {
    scf.yield %first : !row
  }
  dynrt.call "output_tensor"(%x) {consumed = 1 : i32} : (!row) -> ()
  dynrt.call "output_tensor"(%last) {consumed = 1 : i32} : (!row) -> ()
  return
}
