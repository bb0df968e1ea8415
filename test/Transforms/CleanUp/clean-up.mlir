// RUN: dyn-opt %s --dyn-clean-up | FileCheck %s

// CHECK-LABEL: func.func @folds_and_merges(
//  CHECK-SAME:     %[[X:.+]]: i32
//       CHECK:   %[[SUM:.+]] = arith.addi %[[X]], %c3_i32
//  CHECK-NEXT:   return %[[SUM]], %[[SUM]]
func.func @folds_and_merges(%x: i32) -> (i32, i32) {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %0 = arith.addi %x, %one : i32
  %1 = arith.addi %0, %two : i32
  %2 = arith.addi %x, %three : i32
  return %1, %2 : i32, i32
}

// CHECK-LABEL: func.func @a_cast_there_and_back_truncates(
//  CHECK-NEXT:   arith.index_cast %{{.+}} : index to i8
//  CHECK-NEXT:   arith.index_cast %{{.+}} : i8 to index
func.func @a_cast_there_and_back_truncates(%n: index) -> index {
  %0 = arith.index_cast %n : index to i8
  %1 = arith.index_cast %0 : i8 to index
  return %1 : index
}

// CHECK-LABEL: func.func @a_slice_keeps_its_axis(
//       CHECK:   tensor.extract_slice %{{.+}}[1, 0, 2, 1] [1, 1, 3, 1] [1, 1, 1, 1]
func.func @a_slice_keeps_its_axis(%x: tensor<2x1x6x4xf32>) -> tensor<1x3xf32> {
  %two = arith.constant 2 : index
  %0 = tensor.extract_slice %x[1, 0, %two, 1] [1, 1, 3, 1] [1, 1, 1, 1]
      : tensor<2x1x6x4xf32> to tensor<1x3xf32>
  return %0 : tensor<1x3xf32>
}

// CHECK-LABEL: func.func @a_loop_may_change_a_shape(
//       CHECK:   scf.for {{.+}} -> (tensor<?xf32>)
func.func @a_loop_may_change_a_shape(%x: tensor<2xf32>, %n: index) -> tensor<?xf32> {
  %start = tensor.cast %x : tensor<2xf32> to tensor<?xf32>
  %one = arith.constant 1 : index
  %0 = scf.for %i = %one to %n step %one iter_args(%t = %start) -> tensor<?xf32> {
    %twice = tensor.concat dim(0) %t, %t : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %twice : tensor<?xf32>
  }
  return %0 : tensor<?xf32>
}
