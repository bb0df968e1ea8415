// RUN: dyn-opt %s --dyn-bind-params=shapes=arg0=3 --dyn-simplify --dyn-emit-shape-functions | FileCheck %s

// CHECK-LABEL: module @inner
//  CHECK-NEXT:   func.func @main({{.*}}) -> tensor<3xf32>
//  CHECK-NEXT:     dyn.neg
//       CHECK:   func.func @main_shapes(
module {
  module @inner {
    func.func private @negate(%x: tensor<?xf32>) -> tensor<?xf32> {
      %0 = dyn.neg %x : tensor<?xf32> -> tensor<?xf32>
      return %0 : tensor<?xf32>
    }
    func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %0 = call @negate(%x) : (tensor<?xf32>) -> tensor<?xf32>
      return %0 : tensor<?xf32>
    }
  }
}
