//===- Windows.cpp --------------------------------------------------------===//
//
// Lowers convolution and pooling.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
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

/// Builds the input with its padding, which it takes out of `axes`.
static Value buildPaddedInput(Lowering &lowering, Value input,
                              MutableArrayRef<WindowAxis> axes) {
  Shape shape = lowering.getShapes().getShape(input);
  shape.pop_back_n(axes.size());
  for (WindowAxis &axis : axes) {
    // `readPadded` does not test for padding that no window reaches.
    if (hasNoPadding(axis))
      axis.padAfter = lowering.getShapes().getConstant(0);
    shape.push_back(axis.padBefore + axis.inputSize + axis.padAfter);
  }
  Value padded = lowering.buildParallel(
      shape, getComputeType(getElementTypeOrSelf(input)),
      [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> source = indices;
        for (auto [axis, index] :
             llvm::zip(llvm::reverse(axes), llvm::reverse(source)))
          index = builder.make<arith::AddIOp>(
              index, builder.emit(axis.padBefore * -1));
        return readPadded(builder, input, kFirstSpatialAxis, axes, source,
                          Reduction::Sum);
      });
  for (WindowAxis &axis : axes) {
    axis.inputSize = axis.padBefore + axis.inputSize + axis.padAfter;
    axis.padBefore = axis.padAfter = lowering.getShapes().getConstant(0);
  }
  return padded;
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
  auto groups = static_cast<int64_t>(op.getGroups());
  Size groupChannels = shapes.getDim(op.getFilter(), 1);
  Size groupFeatures = floorDiv(shape[1], groups);

  // A padded copy is cheap beside a dense convolution, and keeps its inner loop
  // free of tests. A depthwise one does too little per element to afford it.
  Value input = op.getInput();
  bool isDepthwise = groups > 1 && groupChannels.is(1);
  if (!isDepthwise && !llvm::all_of(axes, hasNoPadding))
    input = buildPaddedInput(lowering, input, axes);

  Shape window = getTaps(axes);
  window.push_back(groupChannels);
  Type type = op.getType().getElementType();
  Value sums = lowering.buildReduction(
      shape, window, getComputeType(type), Reduction::Sum,
      [&](ElementBuilder &builder, ValueRange indices) {
        Value feature = indices[1];
        ValueRange taps = indices.slice(shape.size(), axes.size());
        Value channel = indices.back();
        SmallVector<Value> weight = {feature, channel};
        llvm::append_range(weight, taps);
        if (groups > 1) {
          Value group = builder.make<arith::DivUIOp>(
              feature, builder.emit(groupFeatures));
          channel = builder.make<arith::AddIOp>(
              builder.make<arith::MulIOp>(group, builder.emit(groupChannels)),
              channel);
        }
        SmallVector<Value> source = indices.take_front(shape.size());
        source[1] = channel;
        moveToTaps(builder, axes, taps,
                   MutableArrayRef(source).drop_front(kFirstSpatialAxis));
        Value element = readPadded(builder, input, kFirstSpatialAxis, axes,
                                   source, Reduction::Sum);
        return buildProductTerm(builder, element,
                                readForCompute(builder, op.getFilter(), weight),
                                lowering.getProductFlags(op));
      });
  return finishReduction(lowering, sums, type);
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
