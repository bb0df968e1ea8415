// RUN: dyn-opt %s --dyn-scatter-rows --dyn-scatter-rows | FileCheck %s
// RUN: dyn-opt %s --dyn-simplify | FileCheck %s --check-prefix=SIMPLIFY

!data = tensor<?x8x7xf32>
!indices = tensor<?x8x7xi64>

// CHECK-LABEL: func.func @broadcast_indices(
//       CHECK:   %[[ROWS:.+]] = dyn.squeeze %arg1 axes [1, 2]
//       CHECK:   %[[ALL:.+]] = dyn.dynamic_broadcast %[[ROWS]] to [%arg3]
//  CHECK-NEXT:   dyn.scatter_elements %arg0[%[[ALL]]], %arg2 axis 0
//    SIMPLIFY:   dyn.scatter_elements {{.+}} : tensor<?x8x7xf32>, tensor<?xi64>,
func.func @broadcast_indices(%x: !data, %rows: tensor<?x1x1xi64>, %u: !data, %n: index) -> !data {
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %0 = dyn.dynamic_broadcast %rows to [%n, %c8, %c7] : tensor<?x1x1xi64> -> !indices
  %1 = dyn.scatter_elements %x[%0], %u axis 0 : !data, !indices, !data -> !data
  return %1 : !data
}

// CHECK-LABEL: func.func @tiled_indices_keep_their_check(
//       CHECK:   dyn.squeeze %arg1 axes [2]
//       CHECK:   %[[ALL:.+]] = dyn.require
//       CHECK:   dyn.scatter_elements %arg0[%[[ALL]]], %arg2 axis 1 combine sum
func.func @tiled_indices_keep_their_check(%x: !data, %rows: tensor<?x8x1xi64>, %u: !data, %n: index) -> !data {
  %c1 = arith.constant 1 : index
  %0 = dyn.dynamic_tile %rows repeats [%c1, %c1, %n] : tensor<?x8x1xi64> -> tensor<?x8x?xi64>
  %1 = dyn.scatter_elements %x[%0], %u axis 1 combine sum : !data, tensor<?x8x?xi64>, !data -> !data
  return %1 : !data
}

// CHECK-LABEL: func.func @indices_vary_along_the_last_axis(
//   CHECK-NOT:   dyn.squeeze
func.func @indices_vary_along_the_last_axis(%x: !data, %rows: tensor<?x1x?xi64>, %u: !data) -> !data {
  %0 = dyn.broadcast %rows to [1, 8, 7] : tensor<?x1x?xi64> -> !indices
  %1 = dyn.scatter_elements %x[%0], %u axis 0 : !data, !indices, !data -> !data
  return %1 : !data
}

// CHECK-LABEL: func.func @indices_repeat_along_the_scattered_axis(
//   CHECK-NOT:   dyn.squeeze
func.func @indices_repeat_along_the_scattered_axis(%x: !data, %rows: tensor<?x1x1xi64>, %u: !data) -> !data {
  %0 = dyn.broadcast %rows to [1, 8, 7] : tensor<?x1x1xi64> -> !indices
  %1 = dyn.scatter_elements %x[%0], %u axis 2 : !data, !indices, !data -> !data
  return %1 : !data
}
