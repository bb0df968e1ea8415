//===- TransposedConv.cpp -------------------------------------------------===//
//
// Lowers transposed convolution. The positions of the result that are a stride
// apart form a phase, and use the same taps. So each phase is an ordinary
// convolution, with no zeros between the input's elements, and the result
// interleaves them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;

namespace {
/// One axis, split into phases. Position `o` of the result is element
/// `(o + offset) / stride` of phase `(o + offset) % stride`.
struct PhasedAxis {
  explicit PhasedAxis(const WindowAxis &axis)
      : stride(axis.stride), inputStep(stride == 1 ? axis.dilation : 1),
        tapSpacing(axis.dilation / inputStep),
        span((axis.taps - 1) * tapSpacing + 1), steps(ceilDiv(span, stride)),
        inputSize(axis.inputSize) {
    Size skipped = floorDiv(axis.padBefore, stride);
    offset = axis.padBefore - skipped * stride;
    length = ceilDiv(axis.resultSize + offset, stride);
    Size reach = (steps - 1) * inputStep;
    padBefore = reach - skipped;
    paddedSize = length + reach;
  }

  bool hasEqualPhases() const { return eq(steps * stride, span).isTrue(); }

  bool needsPadding() const {
    return !padBefore.is(0) || !le(paddedSize, inputSize).isTrue();
  }

  int64_t stride;
  /// Step `s` of phase `p` goes back `s * inputStep` elements in the input. It
  /// uses place `s * stride + p` of a filter whose taps are `tapSpacing` apart.
  int64_t inputStep;
  int64_t tapSpacing;
  Size span;
  Size steps;
  Size inputSize;
  Size offset;
  Size length;
  /// Negative where the result is cropped by more than the window reaches.
  Size padBefore;
  Size paddedSize;
};
} // namespace

static Value isBelow(ElementBuilder &builder, Value index, Size limit) {
  return builder.make<arith::CmpIOp>(arith::CmpIPredicate::ult, index,
                                     builder.emit(limit));
}

static Value padInput(Lowering &lowering, Value input,
                      ArrayRef<PhasedAxis> axes) {
  if (llvm::none_of(axes, std::mem_fn(&PhasedAxis::needsPadding)))
    return input;
  Shape shape = lowering.getShapes().getShape(input);
  for (auto [size, axis] : llvm::zip_equal(llvm::drop_begin(shape, 2), axes))
    size = axis.paddedSize;
  Type type = getComputeType(getElementTypeOrSelf(input));
  return lowering.buildParallel(
      shape, type, [&](ElementBuilder &builder, ValueRange indices) {
        SmallVector<Value> source = indices;
        Value isInside = builder.getScalar(builder.getI1Type(), 1);
        for (auto [index, axis] :
             llvm::zip_equal(llvm::drop_begin(source, 2), axes)) {
          index =
              builder.make<arith::SubIOp>(index, builder.emit(axis.padBefore));
          isInside = builder.make<arith::AndIOp>(
              isBelow(builder, index, axis.inputSize), isInside);
        }
        return builder.branch(
            isInside, [&] { return readForCompute(builder, input, source); },
            [&] { return builder.getScalar(type, 0); });
      });
}

/// `indices` are the batch, the feature, an element and a phase per axis, a
/// step per axis, and the channel in the group.
static Value buildTerm(ElementBuilder &builder, ConvTransposeOp op,
                       Value padded, ArrayRef<PhasedAxis> axes,
                       ValueRange indices) {
  ShapeContext &shapes = builder.getShapes();
  Value feature = indices[1];
  Value channel = indices.back();
  if (auto groups = static_cast<int64_t>(op.getGroups()); groups > 1) {
    Value features = builder.emit(shapes.getDim(op.getFilter(), 1));
    Value channels =
        builder.emit(floorDiv(shapes.getDim(op.getFilter(), 0), groups));
    Value group = builder.make<arith::DivUIOp>(feature, features);
    channel = builder.make<arith::AddIOp>(
        builder.make<arith::MulIOp>(group, channels), channel);
    feature = builder.make<arith::RemUIOp>(feature, features);
  }

  SmallVector<Value> source = {indices[0], channel};
  SmallVector<Value> weight = {channel, feature};
  Value hasTap = builder.getScalar(builder.getI1Type(), 1);
  for (auto [position, axis] : llvm::enumerate(axes)) {
    Value element = indices[2 + 2 * position];
    Value phase = indices[3 + 2 * position];
    Value step = indices[2 + 2 * axes.size() + position];
    source.push_back(builder.make<arith::AddIOp>(
        element, builder.scaleIndex(step, shapes.getConstant(-axis.inputStep),
                                    (axis.steps - 1) * axis.inputStep)));
    Value place = builder.make<arith::AddIOp>(
        builder.make<arith::MulIOp>(step, builder.getIndex(axis.stride)),
        phase);
    if (!axis.hasEqualPhases()) {
      // As a bound on the step, this can narrow the loop.
      Value steps = builder.make<arith::DivUIOp>(
          builder.make<arith::SubIOp>(
              builder.emit(axis.span + (axis.stride - 1)), phase),
          builder.getIndex(axis.stride));
      hasTap = builder.make<arith::AndIOp>(
          builder.make<arith::CmpIOp>(arith::CmpIPredicate::ult, step, steps),
          hasTap);
    }
    if (axis.tapSpacing > 1) {
      Value spacing = builder.getIndex(axis.tapSpacing);
      Value gap = builder.make<arith::RemUIOp>(place, spacing);
      hasTap = builder.make<arith::AndIOp>(
          isBelow(builder, gap, shapes.getConstant(1)), hasTap);
      place = builder.make<arith::DivUIOp>(place, spacing);
    }
    weight.push_back(place);
  }
  // A weight of 0 in the place of a missing tap would turn infinities into NaN.
  return builder.branch(
      hasTap,
      [&] {
        Value element = readForCompute(builder, padded, source);
        return buildProductTerm(
            builder, element, readForCompute(builder, op.getFilter(), weight));
      },
      [&] {
        return builder.getScalar(
            getSignlessType(getComputeType(op.getType().getElementType())), 0);
      });
}

namespace {
/// How the phases are stored: as `batch x features x (element x phase)...`, or,
/// if all have the same taps, as more features of one convolution.
class PhaseLayout {
public:
  PhaseLayout(ConvTransposeOp op, ArrayRef<PhasedAxis> axes, Size features)
      : axes(axes), features(features) {
    isMerged = op.getGroups() == 1 && features.getConstant() > 0 &&
               llvm::all_of(axes, [](const PhasedAxis &axis) {
                 return axis.hasEqualPhases() && axis.tapSpacing == 1;
               });
  }

  Shape getShape(ShapeContext &shapes, Size batch) const {
    Shape shape = {batch, features};
    for (const PhasedAxis &axis : axes) {
      shape.push_back(axis.length);
      if (isMerged)
        shape[1] = shape[1] * axis.stride;
      else
        shape.push_back(shapes.getConstant(axis.stride));
    }
    return shape;
  }

  /// Gives the phases indices of their own. Any further indices are kept.
  SmallVector<Value> split(ElementBuilder &builder, ValueRange stored) const {
    SmallVector<Value> indices = stored;
    if (!isMerged)
      return indices;
    Value phases =
        builder.make<arith::DivUIOp>(stored[1], builder.emit(features));
    indices[1] =
        builder.make<arith::RemUIOp>(stored[1], builder.emit(features));
    for (size_t position : llvm::reverse(llvm::seq(axes.size()))) {
      Value stride = builder.getIndex(axes[position].stride);
      indices.insert(indices.begin() + 3 + position,
                     builder.make<arith::RemUIOp>(phases, stride));
      phases = builder.make<arith::DivUIOp>(phases, stride);
    }
    return indices;
  }

  /// Returns where an element of the result is stored.
  SmallVector<Value> locate(ElementBuilder &builder, ValueRange indices) const {
    SmallVector<Value> stored = indices.take_front(2);
    Value phases = builder.getIndex(0);
    for (auto [index, axis] : llvm::zip_equal(indices.drop_front(2), axes)) {
      Value shifted =
          builder.make<arith::AddIOp>(index, builder.emit(axis.offset));
      Value stride = builder.getIndex(axis.stride);
      Value phase = builder.make<arith::RemUIOp>(shifted, stride);
      stored.push_back(builder.make<arith::DivUIOp>(shifted, stride));
      if (isMerged)
        phases = builder.make<arith::AddIOp>(
            builder.make<arith::MulIOp>(phases, stride), phase);
      else
        stored.push_back(phase);
    }
    stored[1] = builder.make<arith::AddIOp>(
        builder.make<arith::MulIOp>(phases, builder.emit(features)), stored[1]);
    return stored;
  }

private:
  ArrayRef<PhasedAxis> axes;
  Size features;
  bool isMerged;
};
} // namespace

Value dyn::lowerOp(Lowering &lowering, ConvTransposeOp op,
                   ArrayRef<Size> shape) {
  ShapeContext &shapes = lowering.getShapes();
  auto axes = llvm::map_to_vector<2>(
      op.getWindowAxes(shapes),
      [](const WindowAxis &axis) { return PhasedAxis(axis); });
  Shape window = llvm::map_to_vector<4>(
      axes, [](const PhasedAxis &axis) { return axis.steps; });
  window.push_back(floorDiv(shapes.getDim(op.getFilter(), 0),
                            static_cast<int64_t>(op.getGroups())));

  Type type = op.getType().getElementType();
  Value padded = padInput(lowering, op.getInput(), axes);
  PhaseLayout layout(op, axes, shape[1]);
  Value phases = lowering.buildReduction(
      layout.getShape(shapes, shape[0]), window, getComputeType(type),
      Reduction::Sum, [&](ElementBuilder &builder, ValueRange indices) {
        return buildTerm(builder, op, padded, axes,
                         layout.split(builder, indices));
      });
  return lowering.buildParallel(
      shape, type, [&](ElementBuilder &builder, ValueRange indices) {
        return builder.convert(
            builder.read(phases, layout.locate(builder, indices)),
            getComputeType(type), type);
      });
}
