//===- ReductionOps.cpp ---------------------------------------------------===//
//
// Shape functions of reductions, matrix products and sliding windows.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"

using namespace mlir;
using namespace mlir::dyn;

/// Batch and channels come before the spatial axes.
static constexpr size_t kLeadingAxes = 2;

/// Keeps the arithmetic on window attributes far from overflow.
static constexpr int64_t kMaxWindowAttribute = int64_t(1) << 24;

LogicalResult ReduceOp::inferShapes(ShapeInference &shapes) {
  Shape input = shapes.getShape(getInput());
  if (failed(shapes.checkAxes(getAxes(), input.size())))
    return failure();
  return shapes.addResult(dropAxes<Size>(input, getAxes()));
}

LogicalResult MatMulOp::inferShapes(ShapeInference &shapes) {
  Shape lhs = shapes.getShape(getLhs());
  Shape rhs = shapes.getShape(getRhs());
  if (lhs.size() < 2 || rhs.size() < 2)
    return shapes.reject("needs operands of rank 2 or more, but has ranks " +
                         Twine(lhs.size()) + " and " + Twine(rhs.size()));
  shapes.require(eq(lhs.back(), rhs.end()[-2]), SizeMessage("cannot multiply ")
                                                    << lhs << " by " << rhs);
  Shape shape = shapes.requireBroadcast(ArrayRef(lhs).drop_back(2),
                                        ArrayRef(rhs).drop_back(2));
  shape.append({lhs.end()[-2], rhs.back()});
  return shapes.addResult(shape);
}

//===----------------------------------------------------------------------===//
// Sliding windows
//===----------------------------------------------------------------------===//

static LogicalResult checkWindowAttribute(ShapeInference &shapes,
                                          StringRef name,
                                          ArrayRef<int64_t> values,
                                          size_t count, int64_t least) {
  if (values.size() != count)
    return shapes.reject("needs " + Twine(count) + " " + name + ", but has " +
                         Twine(values.size()));
  for (int64_t value : values)
    if (value < least || value > kMaxWindowAttribute)
      return shapes.reject(name + " must lie in [" + Twine(least) + ", " +
                           Twine(kMaxWindowAttribute) + "], but one is " +
                           Twine(value));
  return success();
}

template <typename OpT>
static LogicalResult checkWindowAttributes(OpT op, ShapeInference &shapes) {
  size_t rank = op.getInput().getType().getRank();
  if (rank <= kLeadingAxes)
    return shapes.reject("needs an input of rank 3 or more, but has rank " +
                         Twine(rank));
  size_t axes = rank - kLeadingAxes;
  return success(succeeded(checkWindowAttribute(shapes, "strides",
                                                op.getStrides(), axes, 1)) &&
                 succeeded(checkWindowAttribute(shapes, "dilations",
                                                op.getDilations(), axes, 1)) &&
                 succeeded(checkWindowAttribute(shapes, "pads", op.getPads(),
                                                2 * axes, 0)));
}

template <typename OpT>
static SmallVector<WindowAxis> computeWindowAxes(OpT op, ShapeContext &context,
                                                 ArrayRef<Size> window,
                                                 bool ceilMode) {
  SmallVector<WindowAxis> axes;
  for (auto [index, taps] : llvm::enumerate(window)) {
    Size size = context.getDim(op.getInput(), kLeadingAxes + index);
    int64_t stride = op.getStrides()[index];
    int64_t dilation = op.getDilations()[index];
    Size span = (taps - 1) * dilation + 1;
    Size before = context.getConstant(op.getPads()[index]);
    Size after = context.getConstant(op.getPads()[window.size() + index]);
    Size windows;
    if (op.getPadding() != Padding::Explicit) {
      windows = ceilDiv(size, stride);
      Size total = max((windows - 1) * stride + span - size, 0);
      before = op.getPadding() == Padding::SameUpper ? floorDiv(total, 2)
                                                     : ceilDiv(total, 2);
      after = total - before;
    } else if (ceilMode) {
      windows = ceilDiv(size + before + after - span, stride) + 1;
      windows =
          windows - select(ge((windows - 1) * stride, size + before), 1, 0);
    } else {
      windows = floorDiv(size + before + after - span, stride) + 1;
    }
    axes.push_back(
        {size, taps, stride, dilation, before, after, windows, ceilMode});
  }
  return axes;
}

static LogicalResult addWindowResult(ShapeInference &shapes, Size batch,
                                     Size channels, ArrayRef<WindowAxis> axes) {
  Shape shape = {batch, channels};
  for (const WindowAxis &axis : axes) {
    shapes.require(ge(axis.resultSize, 1) && ge(axis.taps, 1),
                   {"a window of {} taps does not fit size {} on axis " +
                        Twine(shape.size()),
                    {axis.taps, axis.inputSize}});
    shape.push_back(axis.resultSize);
  }
  return shapes.addResult(shape);
}

SmallVector<WindowAxis> ConvOp::getWindowAxes(ShapeContext &context) {
  Shape filter = context.getShape(getFilter());
  return computeWindowAxes(*this, context,
                           ArrayRef(filter).drop_front(kLeadingAxes),
                           /*ceilMode=*/false);
}

LogicalResult ConvOp::inferShapes(ShapeInference &shapes) {
  if (failed(checkWindowAttributes(*this, shapes)))
    return failure();
  Shape input = shapes.getShape(getInput());
  Shape filter = shapes.getShape(getFilter());
  if (filter.size() != input.size())
    return shapes.reject("needs a filter of rank " + Twine(input.size()) +
                         ", but has rank " + Twine(filter.size()));
  auto groups = static_cast<int64_t>(getGroups());
  if (failed(checkWindowAttribute(shapes, "groups", groups, 1, 1)))
    return failure();
  shapes.require(eq(input[1], filter[1] * groups) &&
                     eq(floorDiv(filter[0], groups) * groups, filter[0]),
                 SizeMessage("the filter ")
                     << filter << " does not fit the input " << input
                     << " with groups = " << std::to_string(groups));
  return addWindowResult(shapes, input[0], filter[0],
                         getWindowAxes(shapes.getContext()));
}

SmallVector<WindowAxis> PoolOp::getWindowAxes(ShapeContext &context) {
  auto window = llvm::map_to_vector(
      getWindow(), [&](int64_t taps) { return context.getConstant(taps); });
  return computeWindowAxes(*this, context, window, getCeilMode());
}

LogicalResult PoolOp::inferShapes(ShapeInference &shapes) {
  if (failed(checkWindowAttributes(*this, shapes)) ||
      failed(checkWindowAttribute(shapes, "window sizes", getWindow(),
                                  getStrides().size(), 1)))
    return failure();
  Shape input = shapes.getShape(getInput());
  return addWindowResult(shapes, input[0], input[1],
                         getWindowAxes(shapes.getContext()));
}
