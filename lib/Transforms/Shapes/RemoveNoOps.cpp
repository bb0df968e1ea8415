//===- RemoveNoOps.cpp ----------------------------------------------------===//
//
// Finds ops, and parts of ops, that provably change nothing.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Refinement.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;

static bool areEqual(Size lhs, Size rhs) { return eq(lhs, rhs).isTrue(); }

static void replaceByInput(RewriterBase &rewriter, Operation *op) {
  Value result = op->getResult(0);
  rewriter.setInsertionPoint(op);
  rewriter.replaceAllUsesWith(
      result,
      castTo(rewriter, op->getLoc(), op->getOperand(0), result.getType()));
}

Edit dyn::planNoOpRemoval(Operation *op, DimensionAnalysis &analysis) {
  if (!isNoOpIfShapeIsKept(op) || !analysis.getRequirements().empty() ||
      !llvm::equal(analysis.getSizes(op->getOperand(0)),
                   analysis.getSizes(op->getResult(0)), areEqual))
    return nullptr;
  return [op](RewriterBase &rewriter) {
    replaceByInput(rewriter, op);
    return true;
  };
}

//===----------------------------------------------------------------------===//
// Slices
//===----------------------------------------------------------------------===//

/// Replaces a start or an end that is not a constant by one that takes the same
/// elements. Returns true if there is one.
static bool makeBoundConstant(ShapeContext &context, Value input,
                              SliceBounds &bounds,
                              OpFoldResult SliceBounds::*member) {
  if (getConstantIntValue(bounds.*member))
    return false;
  SliceRange range = getSliceRange(context, input, bounds);
  SmallVector<int64_t> candidates = {0, Interval().max};
  Size fromEnd =
      context.getValue(bounds.*member) - context.getDim(input, bounds.axis);
  if (fromEnd.getConstant())
    candidates.push_back(fromEnd->constant);
  for (int64_t candidate : candidates) {
    SliceBounds changed = bounds;
    changed.*member = getAsIndexOpFoldResult(input.getContext(), candidate);
    SliceRange other = getSliceRange(context, input, changed);
    if (areEqual(range.start, other.start) &&
        areEqual(range.length, other.length)) {
      bounds = changed;
      return true;
    }
  }
  return false;
}

static void replaceSlice(RewriterBase &rewriter, Operation *op,
                         ArrayRef<SliceBounds> allBounds) {
  rewriter.setInsertionPoint(op);
  auto collect = [&](OpFoldResult SliceBounds::*member) {
    return llvm::map_to_vector(allBounds, [&](const SliceBounds &bounds) {
      return getValueOrCreateConstantIndexOp(rewriter, op->getLoc(),
                                             bounds.*member);
    });
  };
  auto axes = llvm::map_to_vector(allBounds, std::mem_fn(&SliceBounds::axis));
  SmallVector<Value> starts = collect(&SliceBounds::start);
  SmallVector<Value> ends = collect(&SliceBounds::end);
  SmallVector<Value> steps = collect(&SliceBounds::step);
  rewriter.replaceAllOpUsesWith(
      op,
      DynamicSliceOp::create(rewriter, op->getLoc(), op->getResult(0).getType(),
                             op->getOperand(0), axes, starts, ends, steps));
}

Edit dyn::planSliceSimplification(Operation *op, ShapeContext &context) {
  SmallVector<SliceBounds> allBounds;
  if (auto slice = dyn_cast<SliceOp>(op))
    allBounds = slice.getMixedBounds();
  else if (auto slice = dyn_cast<DynamicSliceOp>(op))
    allBounds = slice.getMixedBounds();

  bool changed = false;
  SmallVector<SliceBounds> kept;
  for (SliceBounds bounds : allBounds) {
    Value input = op->getOperand(0);
    if (gt(context.getValue(bounds.step), 0).isTrue() &&
        areEqual(getSliceRange(context, input, bounds).length,
                 context.getDim(input, bounds.axis))) {
      changed = true;
      continue;
    }
    changed |= makeBoundConstant(context, input, bounds, &SliceBounds::start);
    changed |= makeBoundConstant(context, input, bounds, &SliceBounds::end);
    kept.push_back(bounds);
  }
  if (!changed)
    return nullptr;
  return [op, kept](RewriterBase &rewriter) {
    // Such an op must stay, to fail when it runs.
    std::string error;
    if (failed(inferResultTypes(op, error)))
      return false;
    if (kept.empty())
      replaceByInput(rewriter, op);
    else
      replaceSlice(rewriter, op, kept);
    return true;
  };
}

//===----------------------------------------------------------------------===//
// Reshapes
//===----------------------------------------------------------------------===//

Edit dyn::planWildcardReshape(Operation *op, DimensionAnalysis &analysis) {
  auto reshape = dyn_cast<DynamicReshapeOp>(op);
  if (!reshape || !analysis.getRequirements().empty())
    return nullptr;
  ShapeContext &context = analysis.getContext();
  OpOperand *open = nullptr;
  Size others = context.getConstant(1);
  for (OpOperand &size : reshape.getSizesMutable()) {
    std::optional<int64_t> constant = getConstantIntValue(size.get());
    if (constant ? *constant <= 0 : open != nullptr)
      return nullptr;
    if (constant)
      others = others * *constant;
    else
      open = &size;
  }
  // The formula of the size must survive.
  Size count = context.getProduct(context.getShape(reshape.getInput()));
  if (!open || floorDiv(count, others) != context.getValue(open->get()))
    return nullptr;
  return [op, open](RewriterBase &rewriter) {
    rewriter.setInsertionPoint(op);
    open->set(arith::ConstantIndexOp::create(rewriter, op->getLoc(), -1));
    return true;
  };
}
