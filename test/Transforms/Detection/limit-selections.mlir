// RUN: dyn-opt %s --dyn-limit-selections --cse | FileCheck %s
// RUN: dyn-opt %s --dyn-simplify | FileCheck %s --check-prefix=SIMPLIFY
// A second run finds nothing to do.
// RUN: dyn-opt %s --dyn-limit-selections --cse -o %t
// RUN: dyn-opt %t --dyn-limit-selections | diff %t -

!boxes = tensor<1x?x4xf32>
!scores = tensor<1x1x?xf32>
!rows = tensor<?x3xi64>

// CHECK-LABEL: func.func @first_rows_of_nms(
//       CHECK:   %[[N:.+]] = arith.constant 20 : index
//       CHECK:   dyn.nms %{{.+}} limit %[[N]]
func.func @first_rows_of_nms(%boxes: !boxes, %scores: !scores, %iou: f32) -> tensor<?xi64> {
  %all = arith.constant 9223372036854775807 : index
  %column = dyn.constant dense<2> : tensor<i64>
  %0 = dyn.nms %boxes, %scores limit %all iou_threshold %iou : !boxes, !scores -> !rows
  %1 = dyn.gather %0[%column] axis 1 : !rows, tensor<i64> -> tensor<?xi64>
  %2 = dyn.slice %1 axes [0] from [0] to [20] step [1] : tensor<?xi64> -> tensor<?xi64>
  return %2 : tensor<?xi64>
}

// A negative count means all rows but some, so it sets no limit.
// CHECK-LABEL: func.func @count_after_a_branch(
//       CHECK:   %[[N:.+]] = tensor.extract
//       CHECK:   scf.if
//       CHECK:   %[[LIMIT:.+]] = arith.select %{{.+}}, %[[N]], %c2147483647
//       CHECK:   dyn.nms %{{.+}} limit %[[LIMIT]]
func.func @count_after_a_branch(%boxes: !boxes, %scores: !scores, %iou: f32, %any: i1,
                                %none: !rows, %count: tensor<index>) -> !rows {
  %all = arith.constant 9223372036854775807 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.if %any -> !rows {
    %1 = dyn.nms %boxes, %scores limit %all iou_threshold %iou : !boxes, !scores -> !rows
    scf.yield %1 : !rows
  } else {
    scf.yield %none : !rows
  }
  %n = tensor.extract %count[] : tensor<index>
  %2 = dyn.dynamic_slice %0 axes [0] from [%c0] to [%n] step [%c1] : !rows -> !rows
  return %2 : !rows
}

// CHECK-LABEL: func.func @count_clamped_to_the_size(
//       CHECK:   dyn.nms %{{.+}} limit %c5
func.func @count_clamped_to_the_size(%boxes: !boxes, %scores: !scores, %iou: f32) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c99 = arith.constant 99 : index
  %0 = dyn.nms %boxes, %scores limit %c99 iou_threshold %iou : !boxes, !scores -> !rows
  %size = tensor.dim %0, %c0 : !rows
  %n = arith.minsi %size, %c5 : index
  %1 = dyn.dynamic_slice %0 axes [0] from [%c0] to [%n] step [%c1] : !rows -> !rows
  return %1 : !rows
}

// CHECK-LABEL: func.func @all_rows_matter(
//  CHECK-SAME:     %[[LIMIT:[^:]+]]: index
// CHECK-COUNT-5:   dyn.nms %{{.+}} limit %[[LIMIT]] iou
func.func @all_rows_matter(%limit: index, %a: !boxes, %b: !boxes, %c: !boxes, %d: !boxes, %e: !boxes,
                           %scores: !scores, %iou: f32) -> (!rows, !rows, !rows, index, !rows, !rows, !rows) {
  %c0 = arith.constant 0 : index
  %returned = dyn.nms %a, %scores limit %limit iou_threshold %iou : !boxes, !scores -> !rows
  %0 = dyn.slice %returned axes [0] from [0] to [5] step [1] : !rows -> !rows
  %counted = dyn.nms %b, %scores limit %limit iou_threshold %iou : !boxes, !scores -> !rows
  %1 = dyn.slice %counted axes [0] from [0] to [5] step [1] : !rows -> !rows
  %size = tensor.dim %counted, %c0 : !rows
  %all_but_last = dyn.nms %c, %scores limit %limit iou_threshold %iou : !boxes, !scores -> !rows
  %2 = dyn.slice %all_but_last axes [0] from [0] to [-1] step [1] : !rows -> !rows
  %from_the_end = dyn.nms %d, %scores limit %limit iou_threshold %iou : !boxes, !scores -> !rows
  %3 = dyn.slice %from_the_end axes [0] from [-9] to [5] step [1] : !rows -> !rows
  %backwards = dyn.nms %e, %scores limit %limit iou_threshold %iou : !boxes, !scores -> !rows
  %4 = dyn.slice %backwards axes [0] from [9] to [5] step [-1] : !rows -> !rows
  return %returned, %0, %1, %size, %2, %3, %4 : !rows, !rows, !rows, index, !rows, !rows, !rows
}

// CHECK-LABEL: func.func @prefix_of_a_sort(
//       CHECK:   %[[K:.+]] = arith.minsi
//       CHECK:   dyn.dynamic_topk %arg0, %[[K]] axis 0
func.func @prefix_of_a_sort(%x: tensor<?xf32>, %boxes: tensor<?x4xf32>) -> (tensor<?xf32>, tensor<?x4xf32>) {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %v, %i = dyn.dynamic_topk %x, %size axis 0 : tensor<?xf32> -> tensor<?xf32>, tensor<?xi64>
  %sorted = dyn.gather %boxes[%i] axis 0 : tensor<?x4xf32>, tensor<?xi64> -> tensor<?x4xf32>
  %0 = dyn.slice %v axes [0] from [0] to [10] step [1] : tensor<?xf32> -> tensor<?xf32>
  %1 = dyn.slice %sorted axes [0] from [0] to [7] step [1] : tensor<?x4xf32> -> tensor<?x4xf32>
  return %0, %1 : tensor<?xf32>, tensor<?x4xf32>
}

// CHECK-LABEL: func.func @best_of_a_top_k_keeps_its_check(
//       CHECK:   %[[X:.+]] = dyn.require %arg0
//       CHECK:   dyn.dynamic_topk %[[X]], %c1 axis 1 smallest
//       CHECK:   dyn.transpose {{.+}} -> tensor<?x2xf32>
//    SIMPLIFY:   dyn.topk %{{.+}} k 1 axis 1 smallest
func.func @best_of_a_top_k_keeps_its_check(%x: tensor<2x?xf32>) -> tensor<2xf32> {
  %first = dyn.constant dense<0> : tensor<i64>
  %v, %i = dyn.topk %x k 9 axis 1 smallest : tensor<2x?xf32> -> tensor<2x9xf32>, tensor<2x9xi64>
  %0 = dyn.transpose %v by [1, 0] : tensor<2x9xf32> -> tensor<9x2xf32>
  %1 = dyn.gather %0[%first] axis 0 : tensor<9x2xf32>, tensor<i64> -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @prefix_of_another_axis(
//       CHECK:   dyn.topk %arg0 k 9
func.func @prefix_of_another_axis(%x: tensor<4x9xf32>) -> tensor<2x9xf32> {
  %v, %i = dyn.topk %x k 9 axis 1 : tensor<4x9xf32> -> tensor<4x9xf32>, tensor<4x9xi64>
  %0 = dyn.slice %v axes [0] from [0] to [2] step [1] : tensor<4x9xf32> -> tensor<2x9xf32>
  return %0 : tensor<2x9xf32>
}

// CHECK-LABEL: func.func @count_comes_from_the_sort(
//       CHECK:   dyn.topk %arg0 k 9
func.func @count_comes_from_the_sort(%x: tensor<9xi64>) -> tensor<?xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v, %i = dyn.topk %x k 9 axis 0 : tensor<9xi64> -> tensor<9xi64>, tensor<9xi64>
  %head = dyn.slice %v axes [0] from [0] to [1] step [1] : tensor<9xi64> -> tensor<1xi64>
  %largest = tensor.extract %head[%c0] : tensor<1xi64>
  %n = arith.index_cast %largest : i64 to index
  %0 = dyn.dynamic_slice %i axes [0] from [%c0] to [%n] step [%c1] : tensor<9xi64> -> tensor<?xi64>
  return %0 : tensor<?xi64>
}
