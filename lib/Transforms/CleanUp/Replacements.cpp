//===- Replacements.cpp ---------------------------------------------------===//
//
// Patterns of our own for rewrites that we need and upstream gets wrong.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Replacements.h"

#include "../Loops/Counters.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Dialect/Dyn/Size.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::dyn;

/// Upstream's count of the steps overflows.
static LogicalResult removeTrivialLoop(scf::ForOp loop,
                                       PatternRewriter &rewriter) {
  std::optional<uint64_t> steps = countSteps(loop);
  if (!steps || *steps > 1)
    return rewriter.notifyMatchFailure(loop, "the loop may repeat");
  if (*steps == 0) {
    rewriter.replaceOp(loop, loop.getInitArgs());
    return success();
  }
  SmallVector<Value> arguments = {loop.getLowerBound()};
  llvm::append_range(arguments, loop.getInitArgs());
  Operation *yield = loop.getBody()->getTerminator();
  rewriter.inlineBlockBefore(loop.getBody(), loop, arguments);
  rewriter.replaceOp(loop, yield->getOperands());
  rewriter.eraseOp(yield);
  return success();
}

/// An impossible size is left to the run-time check that goes with it.
static int64_t getStaticSize(OpFoldResult size) {
  int64_t constant = getConstantIntValue(size).value_or(-1);
  return constant < 0 || constant > kMaxSize ? ShapedType::kDynamic : constant;
}

/// Upstream guesses anew which axes the slice drops.
static LogicalResult makeSliceStatic(tensor::ExtractSliceOp op,
                                     PatternRewriter &rewriter) {
  SmallVector<OpFoldResult> offsets = op.getMixedOffsets();
  SmallVector<OpFoldResult> sizes = op.getMixedSizes();
  SmallVector<OpFoldResult> strides = op.getMixedStrides();
  bool changed = false;
  for (OpFoldResult &entry :
       llvm::concat<OpFoldResult>(offsets, sizes, strides)) {
    int64_t constant = getStaticSize(entry);
    if (isa<Value>(entry) && ShapedType::isStatic(constant)) {
      entry = rewriter.getIndexAttr(constant);
      changed = true;
    }
  }
  if (!changed)
    return rewriter.notifyMatchFailure(op, "no operand is a constant");
  if (!verifyInBoundsSlice(op.getSourceType().getShape(), offsets, sizes,
                           strides)
           .isValid)
    return rewriter.notifyMatchFailure(op, "the static op would not verify");

  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<int64_t> shape;
  for (auto [axis, size] : llvm::enumerate(decomposeMixedValues(sizes).first))
    if (!dropped[axis])
      shape.push_back(size);
  Value slice = tensor::ExtractSliceOp::create(
      rewriter, op.getLoc(), op.getType().clone(shape), op.getSource(), offsets,
      sizes, strides);
  rewriter.replaceOp(op, castTo(rewriter, op.getLoc(), slice, op.getType()));
  return success();
}

/// Upstream mixes up the sizes if a static one is also an operand.
static LogicalResult makeExpansionStatic(tensor::ExpandShapeOp op,
                                         PatternRewriter &rewriter) {
  RankedTensorType type = op.getResultType();
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  SmallVector<int64_t> shape(type.getShape());
  for (auto [declared, size] : llvm::zip_equal(shape, sizes)) {
    if (ShapedType::isDynamic(declared))
      declared = getStaticSize(size);
    else if (getConstantIntValue(size) != declared)
      return rewriter.notifyMatchFailure(op, "a size is yet to be checked");
    if (ShapedType::isStatic(declared))
      size = rewriter.getIndexAttr(declared);
  }
  if (llvm::equal(shape, type.getShape()))
    return rewriter.notifyMatchFailure(op, "no size is gained");

  SmallVector<ReassociationIndices> groups = op.getReassociationIndices();
  SmallVector<int64_t> sourceShape;
  for (const ReassociationIndices &group : groups) {
    int64_t &product = sourceShape.emplace_back(1);
    for (int64_t axis : group) {
      if (ShapedType::isDynamic(product) || ShapedType::isDynamic(shape[axis]))
        product = ShapedType::kDynamic;
      else if (llvm::MulOverflow(product, shape[axis], product) ||
               product > kMaxSize)
        return rewriter.notifyMatchFailure(op, "the op is certain to fail");
    }
  }
  Location loc = op.getLoc();
  Value source =
      castTo(rewriter, loc, op.getSrc(), op.getSrcType().clone(sourceShape));
  Value expanded = tensor::ExpandShapeOp::create(
      rewriter, loc, type.clone(shape), source, groups, sizes);
  rewriter.replaceOp(op, castTo(rewriter, loc, expanded, type));
  return success();
}

void dyn::populateReplacementPatterns(RewritePatternSet &patterns) {
  patterns.add(removeTrivialLoop).add(makeSliceStatic).add(makeExpansionStatic);
}
