// RUN: dyn-opt %s --dyn-convert-to-linalg --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @nearest_by_an_integer_divides(
//   CHECK-NOT:   arith.sitofp
//       CHECK:   linalg.generic
//       CHECK:     arith.divui
//   CHECK-NOT:   linalg.generic
func.func @nearest_by_an_integer_divides(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.resize nearest asymmetric %x axes [0] scales [3.0] rounding floor : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @other_nearest_reads_a_table(
//       CHECK:   linalg.generic
//       CHECK:   } -> tensor<?xi32>
//       CHECK:   linalg.generic
//   CHECK-NOT:     arith.divf
func.func @other_nearest_reads_a_table(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.resize nearest asymmetric %x axes [0] scales [3.0] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// Two tables, and the start and the terms of one sum.
// CHECK-LABEL: func.func @axis_of_equal_size_is_skipped(
// CHECK-COUNT-4:   linalg.generic
//     CHECK-NOT:   linalg.generic
func.func @axis_of_equal_size_is_skipped(%x: tensor<?x4xf32>) -> tensor<?x9xf32> {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %n = tensor.dim %x, %c0 : tensor<?x4xf32>
  %0 = dyn.dynamic_resize linear half_pixel %x axes [0, 1] sizes [%n, %c9] : tensor<?x4xf32> -> tensor<?x9xf32>
  return %0 : tensor<?x9xf32>
}

// CHECK-LABEL: func.func @pad_reads_its_interior_directly(
//       CHECK:   dynrt.check {{.+}} there is no element to repeat
//       CHECK:   scf.if
//  CHECK-NEXT:     tensor.extract
//       CHECK:   else
//       CHECK:     arith.remui
func.func @pad_reads_its_interior_directly(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.pad reflect %x low [2] high [2] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @crop_does_not_branch(
//   CHECK-NOT:   scf.if
//       CHECK:   return
func.func @crop_does_not_branch(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.pad constant %x low [-2] high [0] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @tile_copies_whole_rows(
//   CHECK-NOT:   arith.remui
//       CHECK:   dynrt.view {{.+}} : tensor<3x?xf32> -> tensor<?xf32>
func.func @tile_copies_whole_rows(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = dyn.tile %x repeats [3] : tensor<?xf32> -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
