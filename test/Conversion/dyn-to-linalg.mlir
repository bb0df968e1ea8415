// RUN: dyn-opt %s --dyn-convert-to-linalg | FileCheck %s

// CHECK-LABEL: func.func @check_precedes_the_kernel(
//       CHECK:   dynrt.check
//       CHECK:   linalg.generic {{.*}}"reduction"
//       CHECK:     arith.mulf {{.*}} fastmath<arcp,contract>
func.func @check_precedes_the_kernel(%x: tensor<?x?xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %0 = dyn.matmul %x, %y : tensor<?x?xf32>, tensor<?x8xf32> -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: func.func @implied_check_is_dropped(
//       CHECK:   dynrt.check
//   CHECK-NOT:   dynrt.check
//       CHECK:   return
func.func @implied_check_is_dropped(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.add %x, %y : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
  %1 = dyn.mul %0, %x : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: func.func @reshape_copies_nothing(
//   CHECK-NOT:   linalg.generic
//       CHECK:   dynrt.view
func.func @reshape_copies_nothing(%x: tensor<?x2x3xf32>) -> tensor<?x6xf32> {
  %0 = dyn.reshape %x to [-1, 6] : tensor<?x2x3xf32> -> tensor<?x6xf32>
  return %0 : tensor<?x6xf32>
}

// CHECK-LABEL: func.func @a_convolution_is_structured(
//       CHECK:   %[[PADDED:.+]] = linalg.generic
//       CHECK:     scf.if
//       CHECK:   linalg.generic {{.*}}"reduction", "reduction"]} ins(%[[PADDED]], %{{.+}} :
//  CHECK-NEXT:   ^bb0
//  CHECK-NEXT:     arith.mulf
//  CHECK-NEXT:     arith.addf
//  CHECK-NEXT:     linalg.yield
func.func @a_convolution_is_structured(%x: tensor<?x3x?xf32>, %w: tensor<8x3x5xf32>) -> tensor<?x8x?xf32> {
  %0 = dyn.conv %x, %w strides [2] dilations [1] pads [1, 1] : tensor<?x3x?xf32>, tensor<8x3x5xf32> -> tensor<?x8x?xf32>
  return %0 : tensor<?x8x?xf32>
}

// CHECK-LABEL: func.func @a_broadcast_stands_in_front_of_the_product(
// CHECK-COUNT-2: tensor.extract
//       CHECK:   linalg.generic {{.*}}"reduction"]}
//  CHECK-NEXT:   ^bb0
//  CHECK-NEXT:     arith.mulf
func.func @a_broadcast_stands_in_front_of_the_product(%x: tensor<?x2x3xf32>, %y: tensor<?x3x4xf32>) -> tensor<?x2x4xf32> {
  %0 = dyn.matmul %x, %y : tensor<?x2x3xf32>, tensor<?x3x4xf32> -> tensor<?x2x4xf32>
  return %0 : tensor<?x2x4xf32>
}
