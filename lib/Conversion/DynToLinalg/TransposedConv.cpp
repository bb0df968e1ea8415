//===- TransposedConv.cpp -------------------------------------------------===//
//
// Lowers a transposed convolution to an ordinary one, and a formula that puts
// its features in their places. If all phases of the result have equally many
// taps, each phase is more features. Otherwise each tap is, and the formula
// sums them, since a weight of 0 for a missing tap would turn infinities into
// NaN.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Products.h"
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
    skipped = floorDiv(axis.padBefore, stride);
    offset = axis.padBefore - skipped * stride;
    length = ceilDiv(axis.resultSize + offset, stride);
    Size reach = (steps - 1) * inputStep;
    padBefore = reach - skipped;
    paddedSize = length + reach;
  }

  /// Returns the element and the phase of a position in the result.
  std::pair<Value, Value> locate(ElementBuilder &builder, Value index) const {
    Value shifted = builder.make<arith::AddIOp>(index, builder.emit(offset));
    Value phases = builder.getIndex(stride);
    Value element = builder.make<arith::DivUIOp>(shifted, phases);
    return {element, builder.make<arith::RemUIOp>(shifted, phases)};
  }

  bool hasEqualPhases() const {
    return tapSpacing == 1 && eq(steps * stride, span).isTrue();
  }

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
  /// The whole elements of each phase that the result starts after.
  Size skipped;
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

namespace {

class TransposedConvLowering {
public:
  TransposedConvLowering(Lowering &lowering, ConvTransposeOp op,
                         ArrayRef<Size> shape)
      : lowering(lowering), shapes(lowering.getShapes()), op(op), shape(shape),
        groups(static_cast<int64_t>(op.getGroups())),
        features(shapes.getDim(op.getFilter(), 1)),
        channels(floorDiv(shapes.getDim(op.getFilter(), 0), groups)),
        type(getComputeType(op.getType().getElementType())) {
    for (const WindowAxis &axis : op.getWindowAxes(shapes))
      axes.emplace_back(axis);
    mergesTaps = llvm::all_of(axes, std::mem_fn(&PhasedAxis::hasEqualPhases));
    for (auto [position, axis] : llvm::enumerate(axes))
      copies.push_back(mergesTaps
                           ? shapes.getConstant(axis.stride)
                           : shapes.getDim(op.getFilter(),
                                           2 + static_cast<int64_t>(position)));
  }

  Value build() {
    Convolution convolution;
    convolution.input =
        mergesTaps ? padInput(lowering, op.getInput(), axes) : op.getInput();
    convolution.filter = buildFilter();
    for (const PhasedAxis &axis : axes) {
      convolution.strides.push_back(1);
      convolution.dilations.push_back(axis.inputStep);
      convolution.resultSizes.push_back(mergesTaps ? axis.length
                                                   : axis.inputSize);
    }
    Value sums = buildConvolution(lowering, convolution, type,
                                  arith::FastMathFlags::contract);
    return finishReduction(lowering,
                           mergesTaps ? interleave(sums) : addOverlaps(sums),
                           op.getType().getElementType());
  }

private:
  /// Builds the filter of the ordinary convolution.
  Value buildFilter() {
    Shape sizes = {shapes.getProduct(copies) * features, channels};
    if (groups > 1)
      sizes.insert(sizes.begin(), shapes.getConstant(groups));
    for (const PhasedAxis &axis : axes)
      sizes.push_back(mergesTaps ? axis.steps : shapes.getConstant(1));
    Value filter = getStoredOperand(op.getFilter());
    return lowering.buildParallel(
        sizes, getElementTypeOrSelf(filter),
        [&](ElementBuilder &builder, ValueRange indices) {
          ValueRange steps = indices.take_back(axes.size());
          indices = indices.drop_back(axes.size());
          Value channel = indices.back();
          if (groups > 1)
            channel = linearize(builder, {indices.front(), channel},
                                {sizes.front(), channels});
          SmallVector<Value> digits = {indices[indices.size() - 2]};
          splitFeature(builder, digits, 0, features);
          for (Size count : llvm::reverse(llvm::drop_begin(copies)))
            splitFeature(builder, digits, 0, count);

          SmallVector<Value> source = {channel, digits.back()};
          for (auto [axis, step, copy] : llvm::zip_first(axes, steps, digits))
            source.push_back(
                mergesTaps ? builder.make<arith::AddIOp>(
                                 builder.scaleIndex(
                                     step, shapes.getConstant(-axis.stride),
                                     (axis.steps - 1) * axis.stride),
                                 copy)
                           : copy);
          return builder.read(filter, source);
        });
  }

  /// Reads the sum for the batch and the feature that `indices` start with.
  Value readSum(ElementBuilder &builder, Value sums, ValueRange indices,
                ValueRange copy, ValueRange position) {
    SmallVector<Value> source = indices.take_front(2);
    if (groups > 1)
      splitFeature(builder, source, 1, features);
    source.back() = builder.make<arith::AddIOp>(
        builder.make<arith::MulIOp>(linearize(builder, copy, copies),
                                    builder.emit(features)),
        source.back());
    llvm::append_range(source, position);
    return builder.read(sums, source);
  }

  Value interleave(Value sums) {
    return lowering.buildParallel(
        shape, type, [&](ElementBuilder &builder, ValueRange indices) {
          SmallVector<Value> elements;
          SmallVector<Value> phases;
          for (auto [axis, index] :
               llvm::zip_equal(axes, indices.drop_front(2)))
            std::tie(elements.emplace_back(), phases.emplace_back()) =
                axis.locate(builder, index);
          return readSum(builder, sums, indices, phases, elements);
        });
  }

  Value addOverlaps(Value terms) {
    Shape window = llvm::map_to_vector<4>(
        axes, [](const PhasedAxis &axis) { return axis.steps; });
    return lowering.buildReduction(
        shape, window, type, Reduction::Sum,
        [&](ElementBuilder &builder, ValueRange indices) {
          SmallVector<Value> taps;
          SmallVector<Value> positions;
          Value exists = builder.getScalar(builder.getI1Type(), 1);
          auto require = [&](Value index, Size limit) {
            exists = builder.make<arith::AndIOp>(isBelow(builder, index, limit),
                                                 exists);
          };
          for (auto [axis, index, step] :
               llvm::zip_first(axes, indices.drop_front(2),
                               indices.take_back(axes.size()))) {
            auto [element, phase] = axis.locate(builder, index);
            positions.push_back(builder.make<arith::AddIOp>(
                element,
                builder.scaleIndex(step, shapes.getConstant(-axis.inputStep),
                                   axis.skipped)));
            require(positions.back(), axis.inputSize);
            Value place = builder.make<arith::AddIOp>(
                builder.make<arith::MulIOp>(step,
                                            builder.getIndex(axis.stride)),
                phase);
            require(place, axis.span);
            Value spacing = builder.getIndex(axis.tapSpacing);
            require(builder.make<arith::RemUIOp>(place, spacing),
                    shapes.getConstant(1));
            taps.push_back(builder.make<arith::DivUIOp>(place, spacing));
          }
          return builder.branch(
              exists,
              [&] { return readSum(builder, terms, indices, taps, positions); },
              [&] { return builder.getScalar(getSignlessType(type), 0); });
        });
  }

  Lowering &lowering;
  ShapeContext &shapes;
  ConvTransposeOp op;
  ArrayRef<Size> shape;
  int64_t groups;
  /// These two are those of one group.
  Size features;
  Size channels;
  Type type;
  SmallVector<PhasedAxis> axes;
  bool mergesTaps;
  /// How many times each axis multiplies the features: its phases, or its taps.
  Shape copies;
};

} // namespace

Value dyn::lowerOp(Lowering &lowering, ConvTransposeOp op,
                   ArrayRef<Size> shape) {
  return TransposedConvLowering(lowering, op, shape).build();
}
