//===- Grids.cpp ----------------------------------------------------------===//
//
// Imports ops that map positions between images. Each result is a sum over
// taps, which get axes of their own: the graph stays small, and fusion makes
// them loops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Grids.h"

#include "DynTensor/Builder/Formulas.h"
#include "DynTensor/Builder/Sampling.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

//===----------------------------------------------------------------------===//
// GridSample
//===----------------------------------------------------------------------===//

static Value importGridSample(Node &node) {
  Term image(node, node.getInput(0));
  Term grid(node, node.getInput(1));
  // Before opset 20 the modes are "bilinear" and "bicubic".
  StringRef modeName = node.getString("mode", "linear");
  std::optional<ResizeMode> mode = symbolizeResizeMode(
      modeName.drop_front(modeName.starts_with("bi") ? 2 : 0));
  if (!mode)
    node.refuse("the mode '" + modeName + "' is not known");
  StringRef borderName = node.getString("padding_mode", "zeros");
  auto border = llvm::StringSwitch<std::optional<Border>>(borderName)
                    .Case("zeros", Border::Zeros)
                    .Case("border", Border::Edge)
                    .Case("reflection", Border::Reflection)
                    .Default(std::nullopt);
  if (!border)
    node.refuse("the padding_mode '" + borderName + "' is not known");

  return sampleGrid(image, grid, *mode, *border,
                    node.getInt("align_corners", 0) != 0);
}

//===----------------------------------------------------------------------===//
// AffineGrid
//===----------------------------------------------------------------------===//

static Value importAffineGrid(Node &node) {
  Term theta(node, node.getInput(0));
  SmallVector<Value> target = node.unpackSizes(node.getInput(1));
  auto numAxes = static_cast<int64_t>(target.size()) - 2;
  if (numAxes < 1 || getRank(theta) != 3 || !theta.isFloat())
    node.fail("cannot transform an image of rank " + Twine(target.size()) +
              " by " + toString(theta.getType()));
  SizeBuilder sizes(node);
  Shape shape = sizes.getShape(theta);
  Shape image = sizes.getValues(target);
  Condition fits = eq(shape[0], image[0]) && eq(shape[1], numAxes) &&
                   eq(shape[2], numAxes + 1);
  for (Size size : ArrayRef(image).drop_front(2))
    fits = fits && ge(size, 0);
  Term matrices(node, sizes.guard(theta.widen(), fits,
                                  SizeMessage("cannot transform an image of ")
                                      << image << " by " << shape));

  // Each column of the matrices is laid out as [batch, 1..., coordinate].
  int64_t rank = numAxes + 2;
  auto getColumn = [&](int64_t column) {
    Value start = node.index(column);
    return matrices.slice(2, start, node.index(column + 1))
        .squeeze(2)
        .unsqueeze(getAxisRange(1, rank - 1));
  };
  Type type = matrices.getElementType();
  Term grid = getColumn(numAxes);
  for (int64_t axis : llvm::seq(numAxes)) {
    Term size = toTerm(node, target[2 + axis]).to(type);
    Term twice = countAlong(node, type, target[2 + axis], 1 + axis, rank) * 2;
    Term normalized = node.getInt("align_corners", 0)
                          ? twice / maximum(size - 1, 1) - 1
                          : (twice + 1) / size - 1;
    grid = grid + getColumn(numAxes - 1 - axis) * normalized;
  }
  return grid.toTypeOf(theta);
}

//===----------------------------------------------------------------------===//
// Col2Im
//===----------------------------------------------------------------------===//

/// Returns an attribute with `count` numbers, each at least `least`, which is
/// also their default.
static SmallVector<int64_t> getWindowList(Node &node, StringRef name,
                                          int64_t count, int64_t least) {
  SmallVector<int64_t> list =
      node.getInts(name, SmallVector<int64_t>(count, least));
  if (static_cast<int64_t>(list.size()) != count ||
      llvm::any_of(
          list, [&](int64_t item) { return item < least || item > kMaxSize; }))
    node.fail("needs " + Twine(count) + " " + name + " between " +
              Twine(least) + " and " + Twine(kMaxSize));
  return list;
}

/// Rather than scatter the blocks, each pixel gathers the element that each tap
/// of a block would add to it.
static Value importCol2Im(Node &node) {
  Value columns = node.getInput(0);
  if (getRank(columns) != 3)
    node.fail("needs an input of rank 3, but has " +
              toString(columns.getType()));
  SmallVector<Value> imageSizes = node.unpackSizes(node.getInput(1));
  auto numAxes = static_cast<int64_t>(imageSizes.size());
  SmallVector<Value> blockSizes = node.unpackSizes(node.getInput(2), numAxes);
  SmallVector<int64_t> dilations = getWindowList(node, "dilations", numAxes, 1);
  SmallVector<int64_t> strides = getWindowList(node, "strides", numAxes, 1);
  SmallVector<int64_t> pads = getWindowList(node, "pads", 2 * numAxes, 0);

  SizeBuilder sizes(node);
  Shape shape = sizes.getShape(columns);
  Shape image = sizes.getValues(imageSizes);
  Shape block = sizes.getValues(blockSizes);
  Shape counts;
  Condition fits = sizes.getTruth(true);
  Size numTaps = sizes.getConstant(1);
  Size numBlocks = numTaps;
  for (int64_t axis : llvm::seq(numAxes)) {
    Size padded = image[axis] + pads[axis] + pads[numAxes + axis];
    counts.push_back(floorDiv(padded - (block[axis] - 1) * dilations[axis] - 1,
                              strides[axis]) +
                     1);
    fits = fits && ge(image[axis], 0) && le(image[axis], kMaxSize) &&
           ge(block[axis], 1) && le(block[axis], kMaxSize) &&
           ge(counts.back(), 1);
    numTaps = saturatingProduct(numTaps, block[axis]);
    numBlocks = saturatingProduct(numBlocks, counts.back());
  }
  Size channels = floorDiv(shape[1], numTaps);
  columns = sizes.guard(
      columns,
      fits && eq(channels * numTaps, shape[1]) && eq(numBlocks, shape[2]),
      SizeMessage("cannot put ") << shape << " into an image of " << image
                                 << " in blocks of " << block);
  Shape parts = {shape[0], channels, numTaps * numBlocks};
  columns = node.reshape(columns, sizes.emit(parts));

  // These are laid out as [taps..., pixels...].
  Type type = node.getI64Type();
  Term tap(node, node.scalar(type, 0));
  Term blockNumber = tap;
  Term isCovered(node, node.scalar(node.getI1Type(), 1));
  for (int64_t axis : llvm::seq(numAxes)) {
    Term taps = countAlong(node, type, blockSizes[axis], axis, 2 * numAxes);
    Term pixels =
        countAlong(node, type, imageSizes[axis], numAxes + axis, 2 * numAxes);
    Term count = toTerm(node, sizes.emit(counts[axis])).to(type);
    Term start = pixels + pads[axis] - taps * dilations[axis];
    Term position = clamp(start / strides[axis], 0.0, count - 1);
    isCovered = isCovered & isEqual(position * strides[axis], start);
    tap = tap * toTerm(node, blockSizes[axis]).to(type) + taps;
    blockNumber = blockNumber * count + position;
  }
  Value indices =
      tap * toTerm(node, sizes.emit(numBlocks)).to(type) + blockNumber;
  Term terms = Term(node, columns).apply<GatherOp>(indices, /*axis=*/2);
  return where(isCovered, terms, 0.0)
      .sum(getAxisRange(2, 2 + numAxes), /*keepAxes=*/false);
}

void onnx::registerGridOps(OpRegistry &registry) {
  registry.add("AffineGrid", importAffineGrid);
  registry.add("Col2Im", importCol2Im, "not for bool");
  registry.add("GridSample", importGridSample);
}
