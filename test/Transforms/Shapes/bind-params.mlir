// RUN: dyn-opt %s --dyn-bind-params='shapes=x=2x? constants=k=3 symbols=initializer=@nothing' | FileCheck %s
// RUN: mlir-opt %load_plugin %s --pass-pipeline='builtin.module(dyn-bind-params{shapes=x=2x? constants=k=3 symbols=initializer=@nothing})' | FileCheck %s
// RUN: dyn-opt %s --dyn-bind-params='constants=arg3=[1,0.5] shapes=x=?x9' | FileCheck %s --check-prefix=OPEN

// RUN: not dyn-opt %s --dyn-bind-params='shapes=y=2' 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: cannot bind 'y': there is no such input; the inputs are [x, k, initializer, arg3]
// RUN: not dyn-opt %s --dyn-bind-params='shapes=x=2' 2>&1 | FileCheck %s --check-prefix=RANK
// RANK: cannot bind 'x': its rank is 2, not 1
// RUN: not dyn-opt %s --dyn-bind-params='shapes=arg3=5' 2>&1 | FileCheck %s --check-prefix=SIZE
// SIZE: cannot bind 'arg3': axis 0 has size 2, not 5
// RUN: not dyn-opt %s --dyn-bind-params='shapes=x=2xn' 2>&1 | FileCheck %s --check-prefix=TEXT
// TEXT: cannot bind 'x': '2xn' is not a shape such as 1x3x?
// RUN: not dyn-opt %s --dyn-bind-params='constants=k=2.5' 2>&1 | FileCheck %s --check-prefix=LOSSY
// RUN: not dyn-opt %s --dyn-bind-params='constants=k=4294967296' 2>&1 | FileCheck %s --check-prefix=LOSSY
// LOSSY: cannot bind 'k': 'i32' cannot hold
// RUN: not dyn-opt %s --dyn-bind-params='constants=k=[1,2]' 2>&1 | FileCheck %s --check-prefix=SHAPE
// SHAPE: cannot bind 'k': a value of shape [2] does not fit 'tensor<1xi32>'
// RUN: not dyn-opt %s --dyn-bind-params='symbols=initializer=@main' 2>&1 | FileCheck %s --check-prefix=TYPE
// TYPE: cannot bind 'initializer': its type is '() -> ()', but that of @main is

func.func private @nothing() {
  return
}

// CHECK-LABEL: func.func @main(
//  CHECK-SAME:     %[[X:.+]]: tensor<2x?xf32> {dyn.name = "x"}, %{{.+}}: tensor<2xf32> {dyn.name = "arg3"})
//  CHECK-SAME:     -> (tensor<2x3xf32>, tensor<2xf32>)
//  CHECK-NEXT:   %[[TOP:.+]], %{{.+}} = dyn.topk %[[X]] k 3 axis 1
//  CHECK-NEXT:   return %[[TOP]]

// OPEN-LABEL: func.func @main(
//  OPEN-SAME:     tensor<?x9xf32>
//  OPEN-SAME:     -> (tensor<?x?xf32>, tensor<2xf32>)
//       OPEN:   dense<[1.000000e+00, 5.000000e-01]> : tensor<2xf32>
//       OPEN:   call_indirect
//       OPEN:   dyn.dynamic_topk
func.func @main(%x: tensor<?x?xf32> {dyn.name = "x"}, %k: tensor<1xi32> {dyn.name = "k"},
                %initializer: () -> () {dyn.name = "initializer"}, %scales: tensor<2xf32>)
    -> (tensor<?x?xf32>, tensor<2xf32>) {
  func.call_indirect %initializer() : () -> ()
  %c0 = arith.constant 0 : index
  %read = tensor.extract %k[%c0] : tensor<1xi32>
  %count = arith.index_cast %read : i32 to index
  %v, %i = dyn.dynamic_topk %x, %count axis 1 : tensor<?x?xf32> -> tensor<?x?xf32>, tensor<?x?xi64>
  return %v, %scales : tensor<?x?xf32>, tensor<2xf32>
}
