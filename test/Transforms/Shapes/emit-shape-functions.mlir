// RUN: dyn-opt %s --dyn-emit-shape-functions --dyn-emit-shape-functions --canonicalize | FileCheck %s --implicit-check-not=shapes_shapes
// RUN: mlir-opt %load_plugin %s --pass-pipeline='builtin.module(dyn-emit-shape-functions,canonicalize)' | FileCheck %s

// CHECK-LABEL: func.func @values_that_matter_shapes(
//  CHECK-SAME:     tensor<2xi64> {dyn.name = "arg0", dyn.shape_only},
//  CHECK-SAME:     tensor<i64> {dyn.name = "arg1"},
//  CHECK-SAME:     tensor<0xi64> {dyn.name = "arg2", dyn.shape_only})
//  CHECK-SAME:     -> (tensor<2x2xi64> {dyn.name = "result0"})
//   CHECK-NOT:   {{dyn.mul|topk}}
//       CHECK:   dyn.assert %{{.+}}, "k is {}
//   CHECK-NOT:   {{dyn.mul|topk}}
//       CHECK:   return
func.func @values_that_matter(%x: tensor<?x?xf32>, %k: tensor<i64>, %scale: tensor<f32>) -> tensor<?x?xf32> {
  %scaled = dyn.mul %x, %scale : tensor<?x?xf32>, tensor<f32> -> tensor<?x?xf32>
  %read = tensor.extract %k[] : tensor<i64>
  %count = arith.index_cast %read : i64 to index
  %v, %i = dyn.dynamic_topk %scaled, %count axis 1 : tensor<?x?xf32> -> tensor<?x?xf32>, tensor<?x?xi64>
  return %v : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @bounded_shapes(
//       CHECK:   dense<{{\[}}[2, 2], [0, 12]]>
func.func @bounded(%mask: tensor<3x4xi1>) -> tensor<2x?xi64> {
  %0 = dyn.nonzero %mask : tensor<3x4xi1> -> tensor<2x?xi64>
  return %0 : tensor<2x?xi64>
}

// CHECK-LABEL: func.func @unbounded_shapes(
//       CHECK:   dense<{{\[}}[0, -1]]>
func.func private @external() -> tensor<?xf32>
func.func @unbounded() -> tensor<?xf32> {
  %0 = call @external() : () -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
