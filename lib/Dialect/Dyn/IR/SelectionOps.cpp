//===- SelectionOps.cpp ---------------------------------------------------===//
//
// Shape functions of the ops that pick elements by value.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"

using namespace mlir;
using namespace mlir::dyn;

template <typename OpT>
static LogicalResult inferTopK(OpT op, ShapeInference &shapes) {
  Shape shape = shapes.getShape(op.getInput());
  auto axis = static_cast<int64_t>(op.getAxis());
  if (failed(shapes.checkAxes(axis, shape.size())))
    return failure();
  Size k = shapes.getValue(op.getMixedK());
  shapes.require(ge(k, 0) && le(k, shape[axis]),
                 {"k is {}, but must lie between 0 and the axis's size of {}",
                  {k, shape[axis]}});
  shape[axis] = k;
  (void)shapes.addResult(shape);
  return shapes.addResult(shape);
}

OpFoldResult TopKOp::getMixedK() { return getKAttr(); }

OpFoldResult DynamicTopKOp::getMixedK() { return getK(); }

LogicalResult TopKOp::inferShapes(ShapeInference &shapes) {
  return inferTopK(*this, shapes);
}

LogicalResult DynamicTopKOp::inferShapes(ShapeInference &shapes) {
  return inferTopK(*this, shapes);
}

LogicalResult NonZeroOp::inferShapes(ShapeInference &shapes) {
  Shape input = shapes.getShape(getInput());
  Size count = shapes.getDataDependentSize(
      getOperation()->getResult(0), 1, shapes.getContext().getProduct(input));
  return shapes.addResult(
      {shapes.getConstant(static_cast<int64_t>(input.size())), count});
}

LogicalResult UniqueOp::inferShapes(ShapeInference &shapes) {
  Shape input = shapes.getShape(getInput());
  if (failed(shapes.checkAxes(0, input.size())))
    return failure();
  Size count =
      shapes.getDataDependentSize(getOperation()->getResult(0), 0, input[0]);
  (void)shapes.addResult(count);
  (void)shapes.addResult(input[0]);
  return shapes.addResult(count);
}

LogicalResult NMSOp::inferShapes(ShapeInference &shapes) {
  Shape boxes = shapes.getShape(getBoxes());
  Shape scores = shapes.getShape(getScores());
  if (boxes.size() != 3 || scores.size() != 3)
    return shapes.reject("needs boxes and scores of rank 3, but has ranks " +
                         Twine(boxes.size()) + " and " + Twine(scores.size()));
  shapes.require(eq(boxes[0], scores[0]) && eq(boxes[1], scores[2]) &&
                     eq(boxes[2], 4),
                 SizeMessage("needs boxes [batch, count, 4] and scores [batch, "
                             "classes, count], but has ")
                     << boxes << " and " << scores);
  if (getLabels()) {
    Shape labels = shapes.getShape(getLabels());
    if (labels.size() != 2)
      return shapes.reject("needs labels of rank 2, but has rank " +
                           Twine(labels.size()));
    shapes.require(eq(labels[0], boxes[0]) && eq(labels[1], boxes[1]),
                   SizeMessage("the labels ")
                       << labels << " do not match the boxes " << boxes);
  }
  Size perClass = min(max(shapes.getValue(getLimit()), 0), boxes[1]);
  Size count = shapes.getDataDependentSize(getOperation()->getResult(0), 0,
                                           scores[0] * scores[1] * perClass);
  return shapes.addResult({count, shapes.getConstant(3)});
}
