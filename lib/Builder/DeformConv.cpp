//===- DeformConv.cpp -----------------------------------------------------===//
//
// Builds a deformable convolution, as a matrix product with the input sampled
// under every tap of every window.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Sampling.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

/// The samples have rank `2 * axes + 3`, and each mixes `2^axes` pixels.
static constexpr int64_t kMaxSpatialAxes = 3;

namespace {
/// The pixel on one side of each sample, along one axis.
struct Neighbor {
  Term index;
  Term weight;
  Term isInside;
};

/// Samples are laid out as `batch x offset groups x taps... x windows...`.
class Expansion : DeformableConvolution {
public:
  explicit Expansion(const DeformableConvolution &op)
      : DeformableConvolution(op), builder(input.getBuilder()),
        axes(getRank(input) - 2) {}

  Term expand() {
    checkAttributes();
    Shape images = sizes.getShape(input);
    Shape weights = sizes.getShape(filter);
    taps.assign(weights.begin() + 2, weights.end());
    for (int64_t axis : llvm::seq(axes)) {
      Size padded = images[2 + axis] + pads[axis] + pads[axes + axis];
      windows.push_back(
          floorDiv(padded - (taps[axis] - 1) * dilations[axis] - 1,
                   strides[axis]) +
          1);
    }
    Size batch = images[0];
    Size features = floorDiv(weights[0], groups);
    Size depth = weights[1] * sizes.getProduct(taps);
    Condition fits =
        eq(images[1], weights[1] * groups) &&
        eq(features * groups, weights[0]) &&
        eq(floorDiv(images[1], offsetGroups) * offsetGroups, images[1]);
    Term checked(builder,
                 sizes.guard(input, fits,
                             SizeMessage("the filter ")
                                 << weights
                                 << " and the groups do not fit the input "
                                 << images));

    Size groupCount = sizes.getConstant(groups);
    Term columns =
        reshape(moveAxis(sample(checked.widen()), 2 + 2 * axes, 2),
                {batch, groupCount, depth, sizes.getProduct(windows)});
    Term product = reshape(filter.widen(), {groupCount, features, depth})
                       .apply<MatMulOp>(columns);
    Shape shape = {batch, weights[0]};
    shape.append(windows);
    Term result = reshape(product, shape);
    if (bias)
      result = result + Term(builder, bias).widen().alignWithAxis(1, 2 + axes);
    return result.toTypeOf(input);
  }

private:
  void checkAttributes() {
    if (axes > kMaxSpatialAxes)
      builder.fail("supports at most " + Twine(kMaxSpatialAxes) +
                   " spatial axes");
    if (getRank(filter) != getRank(input))
      builder.fail("needs a filter of rank " + Twine(getRank(input)));
    auto check = [&](StringRef name, ArrayRef<int64_t> values, size_t count,
                     int64_t least) {
      if (values.size() != count || llvm::any_of(values, [&](int64_t value) {
            return value < least || value > kMaxSize;
          }))
        builder.refuse(name + " needs " + Twine(count) + " numbers of " +
                       Twine(least) + " or more");
    };
    check("strides", strides, axes, 1);
    check("dilations", dilations, axes, 1);
    check("pads", pads, 2 * axes, 0);
    check("group", groups, 1, 1);
    check("offset_group", offsetGroups, 1, 1);
  }

  Term reshape(Term tensor, ArrayRef<Size> shape) {
    return tensor.reshape(sizes.emit(shape));
  }

  static Term moveAxis(Term tensor, int64_t from, int64_t to) {
    auto order = llvm::to_vector(llvm::seq(getRank(tensor)));
    order.erase(order.begin() + from);
    order.insert(order.begin() + to, from);
    return tensor.transpose(order);
  }

  /// Takes a tensor with `count` channels for each tap of each offset group,
  /// and returns the samples' axes followed by one of size `count`.
  Term splitChannels(Term tensor, int64_t count, StringRef name) {
    Shape given = sizes.getShape(tensor);
    Shape expected = {sizes.getDim(input, 0),
                      sizes.getProduct(taps) * (offsetGroups * count)};
    expected.append(windows);
    Condition fits = sizes.getTruth(given.size() == expected.size());
    for (auto [size, expectedSize] : llvm::zip(given, expected))
      fits = fits && eq(size, expectedSize);
    Term checked(builder,
                 sizes.guard(tensor, fits,
                             SizeMessage("needs " + name + " of shape ")
                                 << expected << ", but has " << given));

    Shape split = {expected[0], sizes.getConstant(offsetGroups)};
    split.append(taps);
    split.push_back(sizes.getConstant(count));
    split.append(windows);
    return moveAxis(reshape(checked.widen(), split), 2 + axes, 2 + 2 * axes);
  }

  std::array<Neighbor, 2> findNeighbors(Term shifts, int64_t axis) {
    int64_t rank = 2 + 2 * axes;
    Type wide = builder.getI64Type();
    auto count = [&](Size size, int64_t position, int64_t step) {
      return Term(builder, builder.arange(wide, sizes.emit(size)))
                 .alignWithAxis(position, rank) *
             static_cast<double>(step);
    };
    Term regular = count(taps[axis], 2 + axis, dilations[axis]) -
                   static_cast<double>(pads[axis]);
    regular = regular + count(windows[axis], 2 + axes + axis, strides[axis]);
    Term shift = shifts.apply<GatherOp>(
        builder.scalar(wide, static_cast<double>(axis)), rank);
    Term position = shift + regular.toTypeOf(shift);
    Term below = floor(position);
    Term fraction = position - below;
    Value last =
        builder.packSizes(sizes.emit(sizes.getDim(input, 2 + axis) - 1), {});
    auto getNeighbor = [&](Term pixel, Term weight) {
      Term index = pixel.to(wide);
      Term clamped = clamp(index, 0.0, last);
      return Neighbor{clamped, weight, isEqual(index, clamped)};
    };
    return {getNeighbor(below, -fraction + 1.0),
            getNeighbor(below + 1.0, fraction)};
  }

  /// Returns the samples, with the channels of their offset group last.
  Term sample(Term images) {
    Shape grouped = sizes.getShape(input);
    grouped[1] = floorDiv(grouped[1], offsetGroups);
    grouped.insert(grouped.begin() + 1, sizes.getConstant(offsetGroups));
    images = moveAxis(reshape(images, grouped), 2, 2 + axes);

    Term shifts = splitChannels(offsets, axes, "offsets");
    auto neighbors = llvm::map_to_vector<kMaxSpatialAxes>(
        llvm::seq(axes),
        [&](int64_t axis) { return findNeighbors(shifts, axis); });
    int64_t channelAxis = 2 + 2 * axes;
    Term sum = images.constant(0);
    for (unsigned corner : llvm::seq(1U << axes)) {
      SmallVector<Value> indices;
      Term weight = images.constant(1);
      Term isInside(builder, builder.scalar(builder.getI1Type(), 1));
      for (auto [axis, sides] : llvm::enumerate(neighbors)) {
        const Neighbor &neighbor = sides[(corner >> axis) & 1];
        indices.push_back(neighbor.index);
        weight = weight * neighbor.weight;
        isInside = isInside & neighbor.isInside;
      }
      Term pixels = images.apply<GatherNDOp>(indices, /*batch_axes=*/2);
      sum = sum + where(isInside.unsqueeze(channelAxis),
                        pixels * weight.unsqueeze(channelAxis), 0.0);
    }
    return mask ? sum * splitChannels(Term(builder, mask), 1, "a mask") : sum;
  }

  TensorBuilder &builder;
  int64_t axes;
  SizeBuilder sizes{builder};
  Shape taps;
  Shape windows;
};
} // namespace

Term DeformableConvolution::build() const { return Expansion(*this).expand(); }
