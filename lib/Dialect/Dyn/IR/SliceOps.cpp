//===- SliceOps.cpp -------------------------------------------------------===//
//
// Shape functions and formulas of the ops that take ranges of a tensor.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "SizeLists.h"

using namespace mlir;
using namespace mlir::dyn;

//===----------------------------------------------------------------------===//
// SliceOp and DynamicSliceOp
//===----------------------------------------------------------------------===//

SliceRange dyn::getSliceRange(ShapeContext &context, Value input,
                              const SliceBounds &bounds) {
  Size size = context.getDim(input, bounds.axis);
  // Clamping first keeps the limits of int64, a common bound, from wrapping.
  auto limit = [&](OpFoldResult bound) {
    return min(max(context.getValue(bound), -kMaxSize - 1), kMaxSize);
  };
  auto wrap = [&](OpFoldResult bound) {
    Size given = context.getValue(bound);
    return select(lt(given, 0), limit(bound) + size, given);
  };
  Size start = max(wrap(bounds.start), 0);
  Size end = wrap(bounds.end);
  Size step = limit(bounds.step);

  Condition isForward = gt(step, 0);
  start = select(isForward, min(start, size), min(start, size - 1));
  Size distance = select(isForward, min(max(end, 0), size) - start,
                         start - min(max(end, -1), size - 1));
  Size length = ceilDiv(max(distance, 0), select(isForward, step, step * -1));
  return {start, step, length};
}

template <typename OpT>
static LogicalResult inferSlice(OpT op, ShapeInference &shapes) {
  Shape shape = shapes.getShape(op.getInput());
  size_t count = op.getAxes().size();
  if (op.getStarts().size() != count || op.getEnds().size() != count ||
      op.getSteps().size() != count)
    return shapes.reject("needs one start, end and step for each of its " +
                         Twine(count) + " axes");
  if (failed(shapes.checkAxes(op.getAxes(), shape.size())))
    return failure();
  for (const SliceBounds &bounds : op.getMixedBounds()) {
    shapes.require(ne(shapes.getValue(bounds.step), 0),
                   {"the step along axis " + Twine(bounds.axis) + " is 0"});
    shape[bounds.axis] =
        getSliceRange(shapes.getContext(), op.getInput(), bounds).length;
  }
  return shapes.addResult(shape);
}

static Value readSlice(ElementBuilder &builder, Value input,
                       ArrayRef<SliceBounds> allBounds, ValueRange indices) {
  SmallVector<Value> source = indices;
  for (const SliceBounds &bounds : allBounds) {
    SliceRange range = getSliceRange(builder.getShapes(), input, bounds);
    source[bounds.axis] =
        builder.scaleIndex(indices[bounds.axis], range.step, range.start);
  }
  return builder.read(input, source);
}

SmallVector<SliceBounds> SliceOp::getMixedBounds() {
  Builder builder(getContext());
  SmallVector<SliceBounds> bounds;
  for (auto [axis, start, end, step] :
       llvm::zip_equal(getAxes(), getStarts(), getEnds(), getSteps()))
    bounds.push_back({axis, builder.getIndexAttr(start),
                      builder.getIndexAttr(end), builder.getIndexAttr(step)});
  return bounds;
}

SmallVector<SliceBounds> DynamicSliceOp::getMixedBounds() {
  SmallVector<SliceBounds> bounds;
  for (auto [axis, start, end, step] :
       llvm::zip_equal(getAxes(), getStarts(), getEnds(), getSteps()))
    bounds.push_back({axis, start, end, step});
  return bounds;
}

LogicalResult SliceOp::inferShapes(ShapeInference &shapes) {
  return inferSlice(*this, shapes);
}

LogicalResult DynamicSliceOp::inferShapes(ShapeInference &shapes) {
  return inferSlice(*this, shapes);
}

Value SliceOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return readSlice(builder, getInput(), getMixedBounds(), indices);
}

Value DynamicSliceOp::buildElement(ElementBuilder &builder,
                                   ValueRange indices) {
  return readSlice(builder, getInput(), getMixedBounds(), indices);
}

//===----------------------------------------------------------------------===//
// SplitOp and DynamicSplitOp
//===----------------------------------------------------------------------===//

template <typename OpT>
static LogicalResult inferSplit(OpT op, ShapeInference &shapes) {
  Shape shape = shapes.getShape(op.getInput());
  Shape sizes = getValues(shapes.getContext(), op.getMixedSizes());
  auto axis = static_cast<int64_t>(op.getAxis());
  if (failed(shapes.checkAxes(axis, shape.size())))
    return failure();
  if (sizes.empty() || sizes.size() != op->getNumResults())
    return shapes.reject("has " + Twine(op->getNumResults()) + " results for " +
                         Twine(sizes.size()) + " sizes");
  for (Value part : op.getParts())
    if (getElementTypeOrSelf(part) != getElementTypeOrSelf(op.getInput()))
      return shapes.reject("must keep the element type of its input");

  requireCounts(shapes, sizes, "sizes");
  shapes.require(eq(llvm::sum_of(sizes, shapes.getConstant(0)), shape[axis]),
                 SizeMessage("cannot split a size of {} into ", shape[axis])
                     << sizes);
  for (Size size : sizes) {
    shape[axis] = size;
    (void)shapes.addResult(shape);
  }
  return success();
}

LogicalResult SplitOp::inferShapes(ShapeInference &shapes) {
  return inferSplit(*this, shapes);
}

LogicalResult DynamicSplitOp::inferShapes(ShapeInference &shapes) {
  return inferSplit(*this, shapes);
}
