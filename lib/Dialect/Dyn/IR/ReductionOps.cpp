//===- ReductionOps.cpp ---------------------------------------------------===//
//
// Shape functions of reductions, matrix products and sliding windows.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/EmptyWindows.h"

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

LogicalResult ArgReduceOp::inferShapes(ShapeInference &shapes) {
  Shape input = shapes.getShape(getInput());
  auto axis = static_cast<int64_t>(getAxis());
  if (failed(shapes.checkAxes(axis, input.size())))
    return failure();
  if (getKind() != Reduction::Min && getKind() != Reduction::Max)
    return shapes.reject("can find only a minimum or a maximum");
  shapes.require(ge(input[axis], 1),
                 {"axis " + Twine(axis) + " is empty, and so has no extreme"});
  return shapes.addResult(dropAxes<Size>(input, axis));
}

LogicalResult ScanOp::inferShapes(ShapeInference &shapes) {
  Shape input = shapes.getShape(getInput());
  if (failed(shapes.checkAxes(static_cast<int64_t>(getAxis()), input.size())))
    return failure();
  if (getKind() == Reduction::Mean)
    return shapes.reject("cannot take a running mean");
  return shapes.addResult(input);
}

LogicalResult DetOp::inferShapes(ShapeInference &shapes) {
  Shape input = shapes.getShape(getInput());
  if (input.size() < 2)
    return shapes.reject("needs an input of rank 2 or more, but has rank " +
                         Twine(input.size()));
  shapes.require(eq(input.back(), input.end()[-2]),
                 SizeMessage("needs square matrices, but has ") << input);
  return shapes.addResult(ArrayRef(input).drop_back(2));
}

LogicalResult DFTOp::inferShapes(ShapeInference &shapes) {
  Shape shape = shapes.getShape(getInput());
  if (shape.size() < 2)
    return shapes.reject("needs an input of rank 2 or more, but has rank " +
                         Twine(shape.size()));
  Size parts = shape.back();
  Size length = shapes.getValue(getLength());
  shapes.require(ge(parts, 1) && le(parts, 2),
                 {"a sample must have 1 or 2 parts, but has {}", parts});
  shapes.require(ge(length, 1) && le(length, kMaxSize),
                 {"a transform cannot have a length of {}", length});
  shape.end()[-2] =
      getOnesided() && !getInverse() ? floorDiv(length, 2) + 1 : length;
  shape.back() = shapes.getConstant(getOnesided() && getInverse() ? 1 : 2);
  return shapes.addResult(shape);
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
                                     Size channels, ArrayRef<WindowAxis> axes,
                                     int64_t fewestWindows = 1) {
  Shape shape = {batch, channels};
  for (const WindowAxis &axis : axes) {
    shapes.require(ge(axis.resultSize, fewestWindows) && ge(axis.taps, 1),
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

/// Returns the shape of the filter.
template <typename OpT>
static FailureOr<Shape> checkConvolution(OpT op, ShapeInference &shapes) {
  if (failed(checkWindowAttributes(op, shapes)) ||
      failed(checkWindowAttribute(shapes, "groups",
                                  static_cast<int64_t>(op.getGroups()), 1, 1)))
    return failure();
  Shape input = shapes.getShape(op.getInput());
  Shape filter = shapes.getShape(op.getFilter());
  if (filter.size() != input.size())
    return shapes.reject("needs a filter of rank " + Twine(input.size()) +
                         ", but has rank " + Twine(filter.size()));
  auto groups = static_cast<int64_t>(op.getGroups());
  Size channels = std::is_same_v<OpT, ConvOp> ? filter[1] * groups : filter[0];
  shapes.require(eq(input[1], channels) &&
                     eq(floorDiv(filter[0], groups) * groups, filter[0]),
                 SizeMessage("the filter ")
                     << filter << " does not fit the input " << input
                     << " with groups = " << std::to_string(groups));
  return filter;
}

LogicalResult ConvOp::inferShapes(ShapeInference &shapes) {
  std::optional<Shape> filter = checkConvolution(*this, shapes);
  if (!filter)
    return failure();
  return addWindowResult(shapes, shapes.getShape(getInput())[0],
                         filter->front(), getWindowAxes(shapes.getContext()),
                         (*this)->hasAttr(kMayBeEmptyAttrName) ? 0 : 1);
}

/// The window moves over the result, one step per element of the input.
SmallVector<WindowAxis> ConvTransposeOp::getWindowAxes(ShapeContext &context) {
  SmallVector<WindowAxis> axes;
  std::optional<ArrayRef<int64_t>> outputSizes = getOutputSizes();
  for (auto [index, stride, dilation] :
       llvm::enumerate(getStrides(), getDilations())) {
    auto axis = static_cast<int64_t>(kLeadingAxes + index);
    Size size = context.getDim(getInput(), axis);
    Size taps = context.getDim(getFilter(), axis);
    Size whole = (size - 1) * stride + (taps - 1) * dilation + 1 +
                 getOutputPadding()[index];
    Size before = context.getConstant(getPads()[index]);
    Size result = whole - before - getPads()[getStrides().size() + index];
    if (getPadding() != Padding::Explicit) {
      result = outputSizes ? context.getConstant((*outputSizes)[index])
                           : size * stride;
      Size total = max(whole - result, 0);
      before = getPadding() == Padding::SameUpper ? floorDiv(total, 2)
                                                  : ceilDiv(total, 2);
    }
    axes.push_back({size, taps, stride, dilation, before,
                    whole - before - result, result,
                    /*mayOverhang=*/false});
  }
  return axes;
}

LogicalResult ConvTransposeOp::inferShapes(ShapeInference &shapes) {
  std::optional<Shape> filter = checkConvolution(*this, shapes);
  size_t count = getStrides().size();
  if (!filter || failed(checkWindowAttribute(shapes, "output paddings",
                                             getOutputPadding(), count, 0)))
    return failure();
  if (std::optional<ArrayRef<int64_t>> sizes = getOutputSizes()) {
    if (getPadding() == Padding::Explicit)
      return shapes.reject("cannot take both output sizes and explicit pads");
    if (failed(checkWindowAttribute(shapes, "output sizes", *sizes, count, 1)))
      return failure();
  }
  return addWindowResult(shapes, shapes.getShape(getInput())[0],
                         (*filter)[1] * static_cast<int64_t>(getGroups()),
                         getWindowAxes(shapes.getContext()));
}

template <typename OpT>
static SmallVector<WindowAxis> getPoolAxes(OpT op, ShapeContext &context) {
  auto window = llvm::map_to_vector(
      op.getWindow(), [&](int64_t taps) { return context.getConstant(taps); });
  return computeWindowAxes(op, context, window, op.getCeilMode());
}

template <typename OpT>
static LogicalResult inferPool(OpT op, ShapeInference &shapes) {
  if (failed(checkWindowAttributes(op, shapes)) ||
      failed(checkWindowAttribute(shapes, "window sizes", op.getWindow(),
                                  op.getStrides().size(), 1)))
    return failure();
  Shape input = shapes.getShape(op.getInput());
  return addWindowResult(shapes, input[0], input[1],
                         op.getWindowAxes(shapes.getContext()),
                         /*fewestWindows=*/0);
}

SmallVector<WindowAxis> PoolOp::getWindowAxes(ShapeContext &context) {
  return getPoolAxes(*this, context);
}

SmallVector<WindowAxis> PoolArgMaxOp::getWindowAxes(ShapeContext &context) {
  return getPoolAxes(*this, context);
}

LogicalResult PoolOp::inferShapes(ShapeInference &shapes) {
  return inferPool(*this, shapes);
}

LogicalResult PoolArgMaxOp::inferShapes(ShapeInference &shapes) {
  return inferPool(*this, shapes);
}
