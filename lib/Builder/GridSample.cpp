//===- GridSample.cpp -----------------------------------------------------===//
//
// Samples an image at the positions of a grid. Each result is a sum over taps,
// which get axes of their own: the graph stays small, and fusion makes them
// loops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Formulas.h"
#include "DynTensor/Builder/Sampling.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

namespace {

/// One spatial axis of the image that is sampled.
struct SampledAxis {
  Term size;
  Border border;
  bool alignsCorners;

  /// The coordinates that -1 and 1 stand for.
  double getFirst() const { return alignsCorners ? 0 : -0.5; }
  Term getLast() const { return size - (1 + getFirst()); }

  Term toPixels(Term normalized) const {
    return alignsCorners ? (normalized + 1) / 2 * (size - 1)
                         : ((normalized + 1) * size - 1) / 2;
  }
  Term clampToPixels(Term x) const { return clamp(x, 0.0, size - 1); }

  /// Brings a coordinate from beyond the image back onto it, unless that is
  /// padded with zeros.
  Term bringInside(Term x) const {
    if (border == Border::Zeros)
      return x;
    Term isInside = (x >= getFirst()) & (x <= getLast());
    return where(isInside, x,
                 border == Border::Edge ? clampToPixels(x) : reflect(x));
  }

private:
  Term reflect(Term x) const {
    Term period = maximum((getLast() - getFirst()) * 2, 1);
    Term distance = abs(x - getFirst());
    Term phase = distance - floor(distance / period) * period;
    return minimum(phase, period - phase) + getFirst();
  }
};
} // namespace

/// Returns the weight of a tap at `distance`, which is within the filter.
static Term getWeight(Term distance, ResizeMode mode) {
  Term x = abs(distance);
  if (mode == ResizeMode::Linear)
    return x.constant(1) - x;
  // Keys' cubic convolution.
  constexpr double kA = -0.75;
  Term near = (x * (kA + 2) - (kA + 3)) * x * x + 1;
  Term far = ((x * kA - 5 * kA) * x + 8 * kA) * x - 4 * kA;
  return where(x <= 1, near, far);
}

Term frontend::sampleGrid(Term image, Term grid, ResizeMode mode, Border border,
                          bool alignsCorners) {
  TensorBuilder &builder = image.getBuilder();
  int64_t rank = getRank(image);
  int64_t numAxes = rank - 2;
  if (numAxes < 1 || getRank(grid) != rank || !grid.isFloat())
    builder.fail("cannot sample " + toString(image.getType()) + " at " +
                 toString(grid.getType()));
  // Everything is laid out as [batch, taps..., positions...].
  bool interpolates = mode != ResizeMode::Nearest;
  int64_t numTaps = mode == ResizeMode::Cubic ? 4 : 2;
  SmallVector<int64_t> tapAxes =
      getAxisRange(1, interpolates ? 1 + numAxes : 1);
  SmallVector<Value> components =
      builder.split(grid.widen().unsqueeze(tapAxes),
                    rank - 1 + static_cast<int64_t>(tapAxes.size()),
                    SmallVector<Value>(numAxes, builder.index(1)));
  int64_t sampleRank = getRank(components.front()) - 1;
  Type realType = getElementTypeOrSelf(components.front());

  SmallVector<Value> indices;
  Term weights(builder, builder.scalar(realType, 1));
  Term isInside(builder, builder.scalar(builder.getI1Type(), 1));
  for (int64_t axis : llvm::seq(numAxes)) {
    SampledAxis sampled{toTerm(builder, image.getSize(2 + axis)).to(realType),
                        border, alignsCorners};
    // The grid lists the innermost axis first.
    Term x = sampled.toPixels(
        Term(builder, components[numAxes - 1 - axis]).squeeze(sampleRank));
    Term pixels = roundEven(x);
    if (interpolates) {
      // As in PyTorch, a cubic keeps its place, and only its taps move.
      if (mode == ResizeMode::Linear)
        x = sampled.bringInside(x);
      Term offsets = countAlong(builder, realType, builder.index(numTaps),
                                1 + axis, sampleRank) -
                     (mode == ResizeMode::Cubic ? 1 : 0);
      pixels = floor(x) + offsets;
      weights = weights * getWeight(offsets - (x - floor(x)), mode);
    }
    if (border == Border::Zeros)
      isInside = isInside & (pixels >= 0.0) & (pixels < sampled.size);
    indices.push_back(sampled.clampToPixels(sampled.bringInside(pixels))
                          .to(builder.getI64Type()));
  }

  SmallVector<Value> sizes = builder.getSizes(indices.front());
  for (int64_t axis : tapAxes)
    sizes[axis] = builder.index(numTaps);
  for (Value &index : indices)
    index = builder.broadcast(index, sizes);
  SmallVector<int64_t> channelsLast = getAxisRange(0, rank);
  std::rotate(channelsLast.begin() + 1, channelsLast.begin() + 2,
              channelsLast.end());
  Term samples = image.transpose(channelsLast)
                     .apply<GatherNDOp>(indices, /*batch_axes=*/1);
  if (border == Border::Zeros)
    samples = where(isInside.unsqueeze(sampleRank), samples, 0.0);
  if (interpolates) {
    samples =
        image.isFloat() ? samples.widen() : samples.to(builder.getF64Type());
    samples = (samples * weights.toTypeOf(samples).unsqueeze(sampleRank))
                  .sum(tapAxes, /*keepAxes=*/false)
                  .toTypeOf(image);
  }
  return samples.transpose(invertPermutationVector(channelsLast));
}
