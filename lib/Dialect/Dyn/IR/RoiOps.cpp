//===- RoiOps.cpp ---------------------------------------------------------===//
//
// Shape functions of the ops that pool regions of images.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"

using namespace mlir;
using namespace mlir::dyn;

template <typename OpT>
static LogicalResult inferRegions(OpT op, ShapeInference &shapes) {
  Shape input = shapes.getShape(op.getInput());
  Shape boxes = shapes.getShape(op.getBoxes());
  Shape images = shapes.getShape(op.getImages());
  if (input.size() != 4 || boxes.size() != 2 || images.size() != 1)
    return shapes.reject("needs operands of ranks 4, 2 and 1, but has ranks " +
                         Twine(input.size()) + ", " + Twine(boxes.size()) +
                         " and " + Twine(images.size()));
  ArrayRef<int64_t> bins = op.getBins();
  if (bins.size() != 2 || bins[0] < 1 || bins[1] < 1)
    return shapes.reject("needs two positive numbers of bins");
  shapes.require(
      eq(boxes[0], images[0]) && eq(boxes[1], 4),
      SizeMessage("needs boxes [count, 4] and images [count], but has ")
          << boxes << " and " << images);
  shapes.require(ge(input[2], 1) && ge(input[3], 1),
                 SizeMessage("the images of ") << input << " are empty");
  shapes.require({op.getImages(),
                  shapes.getConstant(0),
                  input[0] - 1,
                  /*inside=*/true,
                  shapes.getContext().getTruth(true),
                  {"image {} is out of range for a batch of {}", input[0]}});
  return shapes.addResult({boxes[0], input[1], shapes.getConstant(bins[0]),
                           shapes.getConstant(bins[1])});
}

LogicalResult RoiAlignOp::inferShapes(ShapeInference &shapes) {
  if (getKind() != Reduction::Mean && getKind() != Reduction::Max)
    return shapes.reject("can pool only by mean or by maximum");
  return inferRegions(*this, shapes);
}

LogicalResult RoiPoolOp::inferShapes(ShapeInference &shapes) {
  return inferRegions(*this, shapes);
}
