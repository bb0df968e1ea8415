// RUN: dyn-opt %s --dyn-label-nms --dyn-label-nms | FileCheck %s
// RUN: dyn-opt %s --dyn-simplify | FileCheck %s --check-prefix=SIMPLIFY

!corners = tensor<?x4xf32>
!boxes = tensor<1x?x4xf32>
!scores = tensor<1x1x?xf32>
!rows = tensor<?x3xi64>

// CHECK-LABEL: func.func @offset_by_the_largest_coordinate(
//       CHECK:   %[[BOXES:.+]] = dyn.unsqueeze %{{.+}} axes [0]
//       CHECK:   dyn.reduce min %arg0
//       CHECK:   arith.cmpf olt
//   CHECK-NOT:   dyn.floor
//       CHECK:   dyn.nms %[[BOXES]], {{.+}} labels(
//    SIMPLIFY:   dyn.nms {{.+}} labels(%{{.+}} : tensor<1x?xi64>)
func.func @offset_by_the_largest_coordinate(%corners: !corners, %classes: tensor<?xi64>,
                                            %scores: !scores, %n: index, %iou: f32) -> !rows {
  %one = dyn.constant dense<1.0> : tensor<f32>
  %largest = dyn.reduce max %corners axes [0, 1] : !corners -> tensor<f32>
  %stride = dyn.add %largest, %one : tensor<f32>, tensor<f32> -> tensor<f32>
  %labels = dyn.cast %classes : tensor<?xi64> -> tensor<?xf32>
  %0 = dyn.mul %labels, %stride : tensor<?xf32>, tensor<f32> -> tensor<?xf32>
  %1 = dyn.unsqueeze %0 axes [1] : tensor<?xf32> -> tensor<?x1xf32>
  %2 = dyn.add %corners, %1 : !corners, tensor<?x1xf32> -> !corners
  %3 = dyn.unsqueeze %2 axes [0] : !corners -> !boxes
  %4 = dyn.nms %3, %scores limit %n iou_threshold %iou : !boxes, !scores -> !rows
  return %4 : !rows
}

// CHECK-LABEL: func.func @float_labels_must_be_whole(
//       CHECK:   dyn.floor %arg1
//       CHECK:   dyn.nms {{.+}} labels(
func.func @float_labels_must_be_whole(%corners: !boxes, %labels: tensor<1x?x1xf32>,
                                      %scores: !scores, %n: index, %iou: f32) -> !rows {
  %stride = dyn.constant dense<4096.0> : tensor<1xf32>
  %0 = dyn.mul %stride, %labels : tensor<1xf32>, tensor<1x?x1xf32> -> tensor<1x?x1xf32>
  %1 = dyn.add %0, %corners : tensor<1x?x1xf32>, !boxes -> !boxes
  %2 = dyn.nms %1, %scores limit %n iou_threshold %iou : !boxes, !scores -> !rows
  return %2 : !rows
}

// CHECK-LABEL: func.func @look_alikes(
//   CHECK-NOT:   labels(
func.func @look_alikes(%corners: !boxes, %labels: tensor<?x1xf32>, %each: !corners, %stride: tensor<f32>,
                       %scores: !scores, %n: index, %iou: f32) -> (!rows, !rows, !rows) {
  %0 = dyn.mul %labels, %stride : tensor<?x1xf32>, tensor<f32> -> tensor<?x1xf32>
  %1 = dyn.add %corners, %0 : !boxes, tensor<?x1xf32> -> !boxes
  %centered = dyn.nms %1, %scores limit %n iou_threshold %iou centered : !boxes, !scores -> !rows
  %2 = dyn.mul %each, %stride : !corners, tensor<f32> -> !corners
  %3 = dyn.add %corners, %2 : !boxes, !corners -> !boxes
  %offset_per_corner = dyn.nms %3, %scores limit %n iou_threshold %iou : !boxes, !scores -> !rows
  %4 = dyn.mul %labels, %labels : tensor<?x1xf32>, tensor<?x1xf32> -> tensor<?x1xf32>
  %5 = dyn.add %corners, %4 : !boxes, tensor<?x1xf32> -> !boxes
  %stride_per_box = dyn.nms %5, %scores limit %n iou_threshold %iou : !boxes, !scores -> !rows
  return %centered, %offset_per_corner, %stride_per_box : !rows, !rows, !rows
}
