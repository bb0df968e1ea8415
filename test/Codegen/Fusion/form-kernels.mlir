// RUN: dyn-opt %s --dyn-form-kernels --dyn-clean-up --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_named_product(
//  CHECK-SAME:     %[[A:[^:]+]]: {{[^%]+}} %[[B:[^:]+]]:
//       CHECK:   kernel.formula
//  CHECK-NEXT:   ^bb0(%[[I:.+]]: index, %[[J:.+]]: index):
//       CHECK:     kernel.contract [%c8]
//  CHECK-NEXT:     ^bb0(%[[K:.+]]: index):
//  CHECK-NEXT:       %[[LHS:.+]] = tensor.extract %[[A]][%[[I]], %[[K]]]
//  CHECK-NEXT:       %[[RHS:.+]] = tensor.extract %[[B]][%[[K]], %[[J]]]
//  CHECK-NEXT:       kernel.yield %[[LHS]], %[[RHS]] : f16, f16
//  CHECK-NEXT:     } : f32
func.func @a_named_product(%a: tensor<?x8xf16>, %b: tensor<8x4xf16>, %c: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x8xf16>, tensor<8x4xf16>) outs(%c : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @the_taps_go_outside_the_channels(
//       CHECK:   kernel.contract [%c3, %c2, %c5]
func.func @the_taps_go_outside_the_channels(%x: tensor<?x5x?x?xf32>, %w: tensor<4x5x3x2xf32>, %y: tensor<?x4x?x?xf32>) -> tensor<?x4x?x?xf32> {
  %0 = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<?x5x?x?xf32>, tensor<4x5x3x2xf32>) outs(%y : tensor<?x4x?x?xf32>) -> tensor<?x4x?x?xf32>
  return %0 : tensor<?x4x?x?xf32>
}

// CHECK-LABEL: func.func @another_reduction_is_a_loop(
//   CHECK-NOT:   kernel.contract
//       CHECK:   scf.for
func.func @another_reduction_is_a_loop(%x: tensor<?x8xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = linalg.reduce {arith.maximumf} ins(%x : tensor<?x8xf32>) outs(%y : tensor<?xf32>) dimensions = [1]
  return %0 : tensor<?xf32>
}

// -----

func.func @complex_numbers(%x: complex<f32>, %y: tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>> {
  // expected-error @+1 {{must work on integers and floats}}
  %0 = linalg.fill ins(%x : complex<f32>) outs(%y : tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
  return %0 : tensor<4xcomplex<f32>>
}
