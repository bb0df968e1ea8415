// RUN: dyn-opt %s --dyn-explain-shapes -o /dev/null | FileCheck %s
// RUN: dyn-opt %s --dyn-bind-params='function=tensors shapes=arg0=5x6,arg1=3x6 constants=arg2=2' \
// RUN:   | FileCheck %s --check-prefix=TENSORS
// RUN: dyn-opt %s --dyn-bind-params='function=tosa shapes=arg0=2x9x8x4' | FileCheck %s --check-prefix=TOSA

!m = tensor<?x6xf32>

// CHECK-LABEL: @tensors
//  CHECK-NEXT:   result0, axis 0: dim(arg0, 0) + dim(arg1, 0) + 3
//  CHECK-NEXT:   result1, axis 0: 6 * dim(arg1, 0)
//  CHECK-NEXT:   result2, axis 0: arg2
//  CHECK-NEXT:   result3, axis 0: 2 * dim(arg1, 0)
// TENSORS-LABEL: func.func @tensors(
//  TENSORS-SAME:     -> (tensor<11x6xf32>, tensor<18xf32>, tensor<2x6xf32>, tensor<6x3xf32>)
//   TENSORS-NOT:   ?
//       TENSORS:   return
func.func @tensors(%a: !m, %b: !m, %k: index) -> (!m, tensor<?xf32>, !m, tensor<?x3xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %joined = tensor.concat dim(0) %a, %b : (!m, !m) -> !m
  %padded = tensor.pad %joined low[1, 0] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : !m to !m
  %powers = linalg.exp ins(%b : !m) outs(%b : !m) -> !m
  %flat = tensor.collapse_shape %powers [[0, 1]] : !m into tensor<?xf32>
  %first = tensor.extract_slice %a[0, 0] [%k, 6] [1, 1] : !m to !m
  %n = tensor.dim %flat, %c0 : tensor<?xf32>
  %rows = affine.apply affine_map<()[n] -> (n floordiv 3)>()[%n]
  %triples = tensor.expand_shape %flat [[0, 1]] output_shape [%rows, 3] : tensor<?xf32> into tensor<?x3xf32>
  return %padded, %flat, %first, %triples : !m, tensor<?xf32>, !m, tensor<?x3xf32>
}

// CHECK-LABEL: @tosa
//  CHECK-NEXT:   result0, axis 0: dim(arg0, 1)
//  CHECK-NEXT:   result0, axis 1: 2 * dim(arg0, 0)
//  CHECK-NEXT:   result0, axis 2: floor(dim(arg0, 2) / 2)
// TOSA-LABEL: func.func @tosa(
//  TOSA-SAME:     -> tensor<9x4x4x1xf32>
//   TOSA-NOT:   ?
//       TOSA:   return
func.func @tosa(%x: tensor<?x?x?x4xf32>) -> tensor<?x?x?x1xf32> {
  %0 = tosa.max_pool2d %x {kernel = array<i64: 1, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 2>}
      : (tensor<?x?x?x4xf32>) -> tensor<?x?x?x4xf32>
  %1 = tosa.abs %0 : (tensor<?x?x?x4xf32>) -> tensor<?x?x?x4xf32>
  %2 = tosa.concat %0, %1 {axis = 0 : i32} : (tensor<?x?x?x4xf32>, tensor<?x?x?x4xf32>) -> tensor<?x?x?x4xf32>
  %3 = tosa.reduce_sum %2 {axis = 3 : i32} : (tensor<?x?x?x4xf32>) -> tensor<?x?x?x1xf32>
  %4 = tosa.transpose %3 {perms = array<i32: 1, 0, 2, 3>} : (tensor<?x?x?x1xf32>) -> tensor<?x?x?x1xf32>
  return %4 : tensor<?x?x?x1xf32>
}

// CHECK-LABEL: @in_a_nested_module
//  CHECK-NEXT:   result0, axis 0: dim(arg0, 0)
module @inner {
  func.func @in_a_nested_module(%a: !m) -> !m {
    %0 = dyn.neg %a : !m -> !m
    return %0 : !m
  }
}
