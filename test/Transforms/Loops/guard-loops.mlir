// RUN: dyn-opt %s --dyn-guard-loops --canonicalize | FileCheck %s

!v = tensor<?xf32>

// CHECK-LABEL: func.func @a_growing_tensor_stays_dynamic(
//       CHECK:   scf.while
//       CHECK:     scf.for {{.*}} -> (tensor<?xf32>)
func.func @a_growing_tensor_stays_dynamic(%x: tensor<2xf32>, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = tensor.cast %x : tensor<2xf32> to !v
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%t = %start) -> !v {
    %1 = dyn.concat %t, %t axis 0 : !v, !v -> !v
    scf.yield %1 : !v
  }
  return %0 : !v
}

// CHECK-LABEL: func.func @a_kept_shape_needs_no_guard(
//   CHECK-NOT:   scf.while
//       CHECK:   return
func.func @a_kept_shape_needs_no_guard(%x: !v, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> !v {
    %1 = dyn.tanh %t : !v -> !v
    scf.yield %1 : !v
  }
  return %0 : !v
}

// CHECK-LABEL: func.func @steps_with_an_array_come_in_chunks(
//       CHECK:   scf.while
//       CHECK:     scf.for %{{.+}} = %{{.+}} to %[[STEPS:[a-z0-9]+]]
//       CHECK:       scf.if
//       CHECK:         dyn.array_append
//       CHECK:         dyn.array_size
//       CHECK:     arith.addi %[[STEPS]], %[[STEPS]]
func.func @steps_with_an_array_come_in_chunks(%a: !dyn.array<!v>, %x: !v, %n: index) -> !dyn.array<!v> {
  %0 = scf.while (%b = %a) : (!dyn.array<!v>) -> !dyn.array<!v> {
    %size = dyn.array_size %b : !dyn.array<!v>
    %more = arith.cmpi slt, %size, %n : index
    scf.condition(%more) %b : !dyn.array<!v>
  } do {
  ^bb0(%b: !dyn.array<!v>):
    %1 = dyn.array_append %b, %x : !dyn.array<!v>
    scf.yield %1 : !dyn.array<!v>
  }
  return %0 : !dyn.array<!v>
}
