// RUN: dyn-opt %s | dyn-opt | FileCheck %s
// RUN: dyn-opt %s --mlir-print-op-generic | dyn-opt | FileCheck %s

func.func private @maybe(f32) -> f32 attributes {dyn.purity = #dyn.purity<unknown>}

// CHECK-LABEL: func.func @dataflow_allows_unknown(
//       CHECK:   %[[R:.+]]:2 = dyn.dataflow -> f32, f32 {
//       CHECK:     dyn.yield %{{.+}}, %{{.+}} : f32, f32
//       CHECK:   dyn.dataflow {
//  CHECK-NEXT:   }
func.func @dataflow_allows_unknown(%x: f32, %f: (f32) -> f32) -> f32 {
  %0:2 = dyn.dataflow -> f32, f32 {
    %a = func.call @maybe(%x) : (f32) -> f32
    %b = func.call_indirect %f(%x) : (f32) -> f32
    dyn.yield %a, %b : f32, f32
  }
  dyn.dataflow {}
  return %0#1 : f32
}

func.func private @kernel(memref<?xf32>, f32, memref<4xf32, strided<[?], offset: ?>>, memref<*xi1>)

// CHECK-LABEL: func.func @call_kernel(
//       CHECK:   :2 = dyn.call_kernel @kernel ins(%{{.+}}, %{{.+}} : tensor<4xf32>, f32) outs(%{{.+}}, %{{.+}} : tensor<?xf32>, tensor<i1>)
//       CHECK:   dyn.assert %{{.+}}, "n is {}"(%{{.+}})
func.func @call_kernel(%x: tensor<4xf32>, %s: f32, %y: tensor<?xf32>, %z: tensor<i1>, %ok: i1, %n: index) {
  %0:2 = dyn.call_kernel @kernel ins(%x, %s : tensor<4xf32>, f32) outs(%y, %z : tensor<?xf32>, tensor<i1>)
  dyn.assert %ok, "n is {}"(%n)
  return
}
