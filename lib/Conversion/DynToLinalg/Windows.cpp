//===- Windows.cpp --------------------------------------------------------===//
//
// Lowers convolution and pooling.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Products.h"
#include "Winograd.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;

/// The batch and the channels come before it.
static constexpr size_t kFirstSpatialAxis = 2;

static bool hasNoPadding(const WindowAxis &axis) {
  Size last =
      (axis.resultSize - 1) * axis.stride + (axis.taps - 1) * axis.dilation;
  return axis.padBefore.is(0) && (lt(last, axis.inputSize).isTrue() ||
                                  (axis.padAfter.is(0) && !axis.mayOverhang));
}

/// Returns the position in the input of a window's first tap.
static Value getWindowStart(ElementBuilder &builder, const WindowAxis &axis,
                            Value window) {
  return builder.scaleIndex(window,
                            builder.getShapes().getConstant(axis.stride),
                            axis.padBefore * -1);
}

/// Turns the indices of a window into the position of one of its taps.
static void moveToTaps(ElementBuilder &builder, ArrayRef<WindowAxis> axes,
                       ValueRange taps, MutableArrayRef<Value> indices) {
  for (auto [axis, tap, index] : llvm::zip_equal(axes, taps, indices)) {
    Value offset =
        builder.make<arith::MulIOp>(tap, builder.getIndex(axis.dilation));
    index = builder.make<arith::AddIOp>(getWindowStart(builder, axis, index),
                                        offset);
  }
}

/// Reads an element for computing, or the identity of `kind` in the padding of
/// `axes`, which are those of `input` from `first` on.
static Value readPadded(ElementBuilder &builder, Value input, size_t first,
                        ArrayRef<WindowAxis> axes, ValueRange indices,
                        Reduction kind) {
  Value isInside = builder.getScalar(builder.getI1Type(), 1);
  for (auto [axis, index] : llvm::zip_first(axes, indices.drop_front(first))) {
    if (hasNoPadding(axis))
      continue;
    // As unsigned, a negative position is too large as well.
    Value fits = builder.make<arith::CmpIOp>(arith::CmpIPredicate::ult, index,
                                             builder.emit(axis.inputSize));
    isInside = builder.make<arith::AndIOp>(fits, isInside);
  }
  return builder.branch(
      isInside, [&] { return readForCompute(builder, input, indices); },
      [&] {
        return buildIdentity(builder, kind,
                             getComputeType(getElementTypeOrSelf(input)));
      });
}

/// Builds the input with the padding of `axes`, which are those from `first`
/// on.
static Value buildPaddedInput(Lowering &lowering, Value input, size_t first,
                              ArrayRef<WindowAxis> axes) {
  if (llvm::all_of(axes, hasNoPadding))
    return input;
  Shape shape = lowering.getShapes().getShape(input);
  // `readPadded` does not test for padding that no window reaches.
  for (auto [axis, size] :
       llvm::zip_first(axes, llvm::drop_begin(shape, first)))
    if (!hasNoPadding(axis))
      size = axis.padBefore + axis.inputSize + axis.padAfter;
  return lowering.buildParallel(
      shape, getComputeType(getElementTypeOrSelf(input)),
      [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> source = indices;
        for (auto [axis, index] :
             llvm::zip_first(axes, llvm::drop_begin(source, first)))
          index = builder.make<arith::AddIOp>(
              index, builder.emit(axis.padBefore * -1));
        return readPadded(builder, input, first, axes, source, Reduction::Sum);
      });
}

static Shape getTaps(ArrayRef<WindowAxis> axes) {
  return llvm::map_to_vector<4>(
      axes, [](const WindowAxis &axis) { return axis.taps; });
}

Value dyn::lowerOp(Lowering &lowering, ConvOp op, ArrayRef<Size> shape) {
  if (Value result = lowerByWinograd(lowering, op, shape))
    return result;
  ShapeContext &shapes = lowering.getShapes();
  SmallVector<WindowAxis> axes = op.getWindowAxes(shapes);
  Convolution convolution{
      getStoredOperand(op.getInput()), getStoredOperand(op.getFilter()),
      llvm::to_vector(op.getStrides()), llvm::to_vector(op.getDilations()),
      Shape(shape.drop_front(kFirstSpatialAxis))};
  // Many rows of a dilated window lie in the padding. As an op of its own, that
  // can be skipped rather than stored.
  size_t apart = axes.size() > 1 && axes.front().dilation > 1 &&
                 !shapes.getDim(op.getFilter(), 1).is(1);
  convolution.input =
      buildPaddedInput(lowering, convolution.input, kFirstSpatialAxis + apart,
                       ArrayRef(axes).drop_front(apart));
  convolution.input =
      buildPaddedInput(lowering, convolution.input, kFirstSpatialAxis,
                       ArrayRef(axes).take_front(apart));
  auto groups = static_cast<int64_t>(op.getGroups());
  Size features = floorDiv(shape[1], groups);
  if (groups > 1)
    convolution.filter = splitAxis(lowering, convolution.filter, 0,
                                   shapes.getConstant(groups), features);

  Type type = op.getType().getElementType();
  Value sums = buildConvolution(lowering, convolution, getComputeType(type),
                                lowering.getProductFlags(op));
  if (groups == 1)
    return finishReduction(lowering, sums, type);
  return lowering.buildParallel(
      shape, type, [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> source = indices;
        splitFeature(builder, source, 1, features);
        return builder.convert(builder.read(sums, source), getComputeType(type),
                               type);
      });
}

/// Returns how many taps of a window lie in the input, or in the padded input.
static Value countTaps(ElementBuilder &builder, const WindowAxis &axis,
                       Value window, bool countPadding) {
  if (hasNoPadding(axis) || (countPadding && !axis.mayOverhang))
    return builder.emit(axis.taps);
  Value start = getWindowStart(builder, axis, window);
  auto countBefore = [&](Size position) {
    Value distance = builder.make<arith::SubIOp>(builder.emit(position), start);
    distance = builder.make<arith::MaxSIOp>(distance, builder.getIndex(0));
    Value taps = builder.make<arith::CeilDivUIOp>(
        distance, builder.getIndex(axis.dilation));
    return builder.make<arith::MinSIOp>(taps, builder.emit(axis.taps));
  };
  if (countPadding)
    return countBefore(axis.inputSize + axis.padAfter);
  Value end = countBefore(axis.inputSize);
  return builder.make<arith::SubIOp>(
      end, countBefore(builder.getShapes().getConstant(0)));
}

Value dyn::reduceWindows(Lowering &lowering, Value input, size_t first,
                         ArrayRef<WindowAxis> axes, Reduction kind) {
  Shape shape = lowering.getShapes().getShape(input);
  for (auto [axis, size] :
       llvm::zip_first(axes, llvm::drop_begin(shape, first)))
    size = axis.resultSize;
  return lowering.buildReduction(
      shape, getTaps(axes), getComputeType(getElementTypeOrSelf(input)), kind,
      [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> source = indices.take_front(shape.size());
        moveToTaps(builder, axes, indices.take_back(axes.size()),
                   MutableArrayRef(source).slice(first, axes.size()));
        return readPadded(builder, input, first, axes, source, kind);
      });
}

/// Windows that overlap this much are cheaper to reduce one axis at a time.
static bool overlapsWidely(const WindowAxis &axis) {
  return axis.taps.getConstant().value_or(0) >= 3 * axis.stride;
}

Value dyn::lowerOp(Lowering &lowering, PoolOp op, ArrayRef<Size> shape) {
  SmallVector<WindowAxis> axes = op.getWindowAxes(lowering.getShapes());
  Type type = op.getType().getElementType();
  size_t together = llvm::all_of(axes, overlapsWidely) ? 1 : axes.size();
  auto reduce = [&](Value sums) {
    for (size_t done = 0; done < axes.size(); done += together)
      sums = reduceWindows(lowering, sums, kFirstSpatialAxis + done,
                           ArrayRef(axes).slice(done, together), op.getKind());
    return sums;
  };
  if (op.getKind() != Reduction::Mean)
    return finishReduction(lowering, reduce(op.getInput()), type);
  auto countTerms = [&](ElementBuilder &builder, ValueRange indices) {
    Value count = builder.getIndex(1);
    for (auto [axis, window] : llvm::zip_equal(axes, indices.drop_front(2)))
      count = builder.make<arith::MulIOp>(
          countTaps(builder, axis, window, op.getCountPadding()), count);
    return count;
  };
  if (isa<IntegerType>(type))
    return buildIntegerMean(lowering, op.getInput(), reduce, countTerms);
  return finishReduction(lowering, reduce(op.getInput()), type, countTerms);
}
