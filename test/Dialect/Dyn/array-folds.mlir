// RUN: dyn-opt %s --canonicalize | FileCheck %s

!list = !dyn.array<tensor<4xf32>>

// CHECK-LABEL: func.func @listed_items(
//  CHECK-SAME:     %[[X:.+]]: tensor<4xf32>, %[[Y:.+]]: tensor<4xf32>)
//   CHECK-NOT:   dyn.array
//       CHECK:   %[[TWO:.+]] = arith.constant 2 : index
//       CHECK:   %[[JOINED:.+]] = dyn.concat %[[X]], %[[Y]] axis 0
//       CHECK:   %[[STACKED:.+]] = dyn.concat {{.+}} axis 1 : tensor<4x1xf32>, tensor<4x1xf32>
//       CHECK:   return %[[TWO]], %[[Y]], %[[JOINED]], %[[STACKED]]
func.func @listed_items(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (index, tensor<4xf32>, tensor<8xf32>, tensor<4x2xf32>) {
  %last = arith.constant -1 : index
  %0 = dyn.array_create : !list
  %1 = dyn.array_append %0, %x : !list
  %2 = dyn.array_append %1, %y : !list
  %size = dyn.array_size %2 : !list
  %item = dyn.array_read %2[%last] : !list
  %joined = dyn.array_concat %2 axis 0 : !list -> tensor<8xf32>
  %stacked = dyn.array_stack %2 axis 1 : !list -> tensor<4x2xf32>
  return %size, %item, %joined, %stacked : index, tensor<4xf32>, tensor<8xf32>, tensor<4x2xf32>
}

// CHECK-LABEL: func.func @failures_stay(
//       CHECK:   dyn.array_read
//       CHECK:   dyn.array_stack
//       CHECK:   dyn.array_stack
func.func @failures_stay(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<?x4xf32>, tensor<2x4xf32>) {
  %c1 = arith.constant 1 : index
  %0 = dyn.array_create : !list
  %1 = dyn.array_append %0, %x : !list
  %item = dyn.array_read %1[%c1] : !list
  %nothing = dyn.array_stack %0 axis 0 : !list -> tensor<?x4xf32>
  %too_few = dyn.array_stack %1 axis 0 : !list -> tensor<2x4xf32>
  return %item, %nothing, %too_few : tensor<4xf32>, tensor<?x4xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: func.func @unstacked_items(
//  CHECK-SAME:     %[[X:.+]]: tensor<4x?xf32>
//   CHECK-NOT:   dyn.array
//       CHECK:   tensor.dim %[[X]]
//       CHECK:   dyn.gather %[[X]][%{{.+}}] axis 1
func.func @unstacked_items(%x: tensor<4x?xf32>, %i: index) -> (index, tensor<4xf32>) {
  %0 = dyn.array_unstack %x axis 1 : tensor<4x?xf32> -> !list
  %size = dyn.array_size %0 : !list
  %item = dyn.array_read %0[%i] : !list
  return %size, %item : index, tensor<4xf32>
}
