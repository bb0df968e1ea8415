// RUN: dyn-opt %s | dyn-opt | FileCheck %s

!list = !dyn.array<tensor<?x4xf32>>

// CHECK-LABEL: func.func @edits(
func.func @edits(%x: tensor<?x4xf32>, %i: index, %at: tensor<?xi64>, %rows: tensor<?x2x4xf32>) -> !list {
  // CHECK: dyn.array_create : !dyn.array<tensor<?x4xf32>>
  %0 = dyn.array_create : !list
  // CHECK: dyn.array_reserve %{{.+}}, %{{.+}} : !dyn.array
  %1 = dyn.array_reserve %0, %i : !list
  // CHECK: dyn.array_append %{{.+}}, %{{.+}} : !dyn.array
  %2 = dyn.array_append %1, %x : !list
  // CHECK: dyn.array_insert %{{.+}}[%{{.+}}], %{{.+}} : !dyn.array
  %3 = dyn.array_insert %2[%i], %x : !list
  // CHECK: dyn.array_write %{{.+}}[%{{.+}}], %{{.+}} : !dyn.array
  %4 = dyn.array_write %3[%i], %x : !list
  // CHECK: dyn.array_erase %{{.+}}[%{{.+}}] : !dyn.array
  %5 = dyn.array_erase %4[%i] : !list
  // CHECK: dyn.array_scatter {{.+}}, tensor<?xi64>, tensor<?x2x4xf32>
  %6 = dyn.array_scatter %5[%at], %rows : !list, tensor<?xi64>, tensor<?x2x4xf32>
  return %6 : !list
}

// CHECK-LABEL: func.func @cuts_and_joins(
func.func @cuts_and_joins(%x: tensor<3x?x4xf32>, %at: tensor<2xi32>) {
  // CHECK: dyn.array_unstack %{{.+}} axis 0 : tensor<3x?x4xf32> -> !dyn.array<tensor<?x4xf32>>
  %0 = dyn.array_unstack %x axis 0 : tensor<3x?x4xf32> -> !list
  // CHECK: dyn.array_stack %{{.+}} axis 2 {allow_empty} : {{.+}} -> tensor<?x4x?xf32>
  %1 = dyn.array_stack %0 axis 2 {allow_empty} : !list -> tensor<?x4x?xf32>
  // CHECK: dyn.array_concat %{{.+}} axis 0 : {{.+}} -> tensor<?x4xf32>
  %2 = dyn.array_concat %0 axis 0 : !list -> tensor<?x4xf32>
  // CHECK: dyn.array_split %{{.+}}, %{{.+}} axis 0 : tensor<?x4xf32>, tensor<2xi32> -> !dyn.array
  %3 = dyn.array_split %2, %at axis 0 : tensor<?x4xf32>, tensor<2xi32> -> !list
  // CHECK: dyn.array_gather {{.+}}, tensor<2xi32> -> tensor<2x?x4xf32>
  %4 = dyn.array_gather %3[%at] : !list, tensor<2xi32> -> tensor<2x?x4xf32>
  // CHECK: dyn.extend {{.+}} -> tensor<5x?x4xf32>
  %5 = dyn.extend %x, %4 : tensor<3x?x4xf32>, tensor<2x?x4xf32> -> tensor<5x?x4xf32>
  return
}
