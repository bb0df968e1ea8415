// RUN: dyn-opt %s --dyn-refine-shapes | FileCheck %s

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// The sizes come from `x`, but the ops work on `y`, so no neighbour shows that
// they change nothing.
// CHECK-LABEL: func.func @identities(
//  CHECK-NEXT:   %[[Y:.+]] = dyn.exp
//  CHECK-NEXT:   return %[[Y]]
func.func @identities(%x: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : !matrix
  %n = tensor.dim %x, %c1 : !matrix
  %y = dyn.exp %x : !matrix -> !matrix
  %same = tensor.dim %y, %c0 : !matrix
  %zero = arith.subi %same, %m : index
  %one = arith.addi %zero, %c1 : index
  %0 = dyn.dynamic_reshape %y to [%m, %n] : !matrix -> !matrix
  %1 = dyn.dynamic_broadcast %0 to [%m, %c1] : !matrix -> !matrix
  %2 = dyn.dynamic_tile %1 repeats [%one, %one] : !matrix -> !matrix
  %3 = dyn.dynamic_pad edge %2 low [%zero, %c0] high [%c0, %zero] : !matrix -> !matrix
  %4 = dyn.dynamic_resize linear half_pixel %3 axes [1] sizes [%n] : !matrix -> !matrix
  %5 = dyn.cast %4 : !matrix -> !matrix
  return %5 : !matrix
}

// CHECK-LABEL: func.func @lookalikes(
//       CHECK:   dyn.dynamic_reshape
//       CHECK:   dyn.dynamic_broadcast
//       CHECK:   dyn.dynamic_tile
//       CHECK:   dyn.pad
//       CHECK:   dyn.dynamic_resize
func.func @lookalikes(%x: !matrix, %scale: f32) -> (!matrix, !matrix, !matrix, !matrix, !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : !matrix
  %n = tensor.dim %x, %c1 : !matrix
  %0 = dyn.dynamic_reshape %x to [%n, %m] : !matrix -> !matrix
  %1 = dyn.dynamic_broadcast %x to [%n, %n] : !matrix -> !matrix
  %2 = dyn.dynamic_tile %x repeats [%c1, %m] : !matrix -> !matrix
  %3 = dyn.pad constant %x low [1, 0] high [-1, 0] : !matrix -> !matrix
  %4 = dyn.dynamic_resize linear half_pixel %x axes [1] sizes [%n] scales [%scale] : !matrix -> !matrix
  return %0, %1, %2, %3, %4 : !matrix, !matrix, !matrix, !matrix, !matrix
}

// CHECK-LABEL: func.func @whole_slices(
//  CHECK-NEXT:   %[[Y:.+]] = dyn.exp
//  CHECK-NEXT:   return %[[Y]]
func.func @whole_slices(%x: !vector, %other: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : !vector
  %m = tensor.dim %other, %c0 : !vector
  %more = arith.addi %n, %m : index
  %back = arith.subi %c0, %n : index
  %y = dyn.exp %x : !vector -> !vector
  %0 = dyn.slice %y axes [0] from [-9223372036854775808] to [9223372036854775807] step [1] : !vector -> !vector
  %1 = dyn.dynamic_slice %0 axes [0] from [%c0] to [%n] step [%c1] : !vector -> !vector
  %2 = dyn.dynamic_slice %1 axes [0] from [%back] to [%more] step [%c1] : !vector -> !vector
  return %2 : !vector
}

// CHECK-LABEL: func.func @whole_axis_beside_a_real_one(
//       CHECK:   dyn.slice %{{.+}} axes [1] from [1] to [3] step [1]
func.func @whole_axis_beside_a_real_one(%x: !matrix) -> !matrix {
  %0 = dyn.slice %x axes [0, 1] from [0, 1] to [9223372036854775807, 3] step [1, 1] : !matrix -> !matrix
  return %0 : !matrix
}

// CHECK-LABEL: func.func @end_at_the_size_becomes_static(
//       CHECK:   dyn.slice %{{.+}} axes [0] from [1] to [9223372036854775807] step [1]
func.func @end_at_the_size_becomes_static(%x: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : !vector
  %0 = dyn.dynamic_slice %x axes [0] from [%c1] to [%n] step [%c1] : !vector -> !vector
  return %0 : !vector
}

// CHECK-LABEL: func.func @end_at_an_upper_bound(
//   CHECK-NOT:   slice
//       CHECK:   return
func.func @end_at_an_upper_bound(%mask: tensor<?xi1>) -> tensor<1x?xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %mask, %c0 : tensor<?xi1>
  %more = arith.addi %n, %c1 : index
  %found = dyn.nonzero %mask : tensor<?xi1> -> tensor<1x?xi64>
  %0 = dyn.dynamic_slice %found axes [1] from [%c0] to [%more] step [%c1] : tensor<1x?xi64> -> tensor<1x?xi64>
  return %0 : tensor<1x?xi64>
}

// A reversal, a stride, and two slices that are whole only at some sizes.
// CHECK-LABEL: func.func @real_slices(
//       CHECK:   step [-1]
//       CHECK:   step [2]
//       CHECK:   to [1000]
//       CHECK:   dyn.dynamic_slice
func.func @real_slices(%x: !vector, %other: !vector) -> (!vector, !vector, !vector, !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %other, %c0 : !vector
  %0 = dyn.slice %x axes [0] from [-1] to [-9223372036854775808] step [-1] : !vector -> !vector
  %1 = dyn.slice %x axes [0] from [0] to [9223372036854775807] step [2] : !vector -> !vector
  %2 = dyn.slice %x axes [0] from [0] to [1000] step [1] : !vector -> !vector
  %3 = dyn.dynamic_slice %x axes [0] from [%c0] to [%m] step [%c1] : !vector -> !vector
  return %0, %1, %2, %3 : !vector, !vector, !vector, !vector
}

// The concat checks that `a` and `b` have equally many rows.
// CHECK-LABEL: func.func @fact_from_a_producer(
//  CHECK-NEXT:   %[[JOINED:.+]] = dyn.concat
//  CHECK-NEXT:   return %[[JOINED]]
func.func @fact_from_a_producer(%a: !matrix, %b: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %b, %c0 : !matrix
  %joined = dyn.concat %a, %b axis 1 : !matrix, !matrix -> !matrix
  %0 = dyn.dynamic_slice %joined axes [0] from [%c0] to [%rows] step [%c1] : !matrix -> !matrix
  return %0 : !matrix
}

// A caller that ignores the concat deletes its check, and the slice is real.
// CHECK-LABEL: func.func @no_fact_from_a_bystander(
//       CHECK:   dyn.dynamic_slice
func.func @no_fact_from_a_bystander(%a: !matrix, %b: !matrix) -> (!matrix, !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %joined = dyn.concat %a, %b axis 1 : !matrix, !matrix -> !matrix
  %rows = tensor.dim %b, %c0 : !matrix
  %0 = dyn.dynamic_slice %a axes [0] from [%c0] to [%rows] step [%c1] : !matrix -> !matrix
  return %joined, %0 : !matrix, !matrix
}

// The sizes are equal only because the op itself checks that.
// CHECK-LABEL: func.func @no_fact_from_the_op_itself(
//       CHECK:   dyn.dynamic_reshape %{{.+}} to [%arg1]
//       CHECK:   dyn.require %{{.+}}, %arg2
func.func @no_fact_from_the_op_itself(%x: tensor<4xf32>, %n: index, %holds: i1) -> !vector {
  %0 = dyn.dynamic_reshape %x to [%n] : tensor<4xf32> -> !vector
  %1 = dyn.require %0, %holds, "broken"() : !vector -> !vector
  return %1 : !vector
}

// CHECK-LABEL: func.func @one_open_size_becomes_a_wildcard(
//       CHECK:   dyn.reshape %{{.+}} to [-1, 4]
//       CHECK:   dyn.dynamic_reshape
func.func @one_open_size_becomes_a_wildcard(%x: tensor<?x2x2xf32>, %given: index) -> (!matrix, !matrix) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %n = tensor.dim %x, %c0 : tensor<?x2x2xf32>
  %0 = dyn.dynamic_reshape %x to [%n, %c4] : tensor<?x2x2xf32> -> !matrix
  %1 = dyn.dynamic_reshape %x to [%given, %c4] : tensor<?x2x2xf32> -> !matrix
  return %0, %1 : !matrix, !matrix
}
