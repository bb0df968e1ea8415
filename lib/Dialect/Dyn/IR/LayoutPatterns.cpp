//===- LayoutPatterns.cpp -------------------------------------------------===//
//
// Canonicalizations of the ops that move elements. They look only at an op and
// its neighbours, and drop no check that could fail.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::dyn;

/// Replaces `op` by an `OpT` of the same type, unless that is certain to fail
/// and so would not verify. That is tried on an op outside the IR, since a
/// pattern that fails must change nothing.
template <typename OpT, typename... Args>
static LogicalResult replaceIfViable(PatternRewriter &rewriter, Operation *op,
                                     const Args &...args) {
  OpBuilder detached(op->getContext());
  OwningOpRef<OpT> replacement =
      OpT::create(detached, op->getLoc(), op->getResult(0).getType(), args...);
  std::string error;
  if (failed(inferResultTypes(*replacement, error)))
    return rewriter.notifyMatchFailure(op, "the op is certain to fail");
  rewriter.replaceOp(op, rewriter.insert(replacement.release()));
  return success();
}

//===----------------------------------------------------------------------===//
// ReshapeOp and DynamicReshapeOp
//===----------------------------------------------------------------------===//

namespace {
/// reshape(reshape(x)) -> reshape(x), and likewise past unit axes.
template <typename OpT>
struct ComposeReshapes final : OpRewritePattern<OpT> {
  using OpRewritePattern<OpT>::OpRewritePattern;

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    Operation *inner = op.getInput().getDefiningOp();
    if (!isa_and_present<ReshapeOp, DynamicReshapeOp, SqueezeOp, UnsqueezeOp>(
            inner))
      return rewriter.notifyMatchFailure(op, "the input is not reshaped");
    if (canFail(inner))
      return rewriter.notifyMatchFailure(op, "the input has a check to keep");
    return replaceIfViable<OpT>(rewriter, op, inner->getOperand(0),
                                op.getSizes());
  }
};

/// reshape(x) -> unsqueeze(squeeze(x)), which fuse with their neighbours.
template <typename OpT>
struct ExposeUnitAxes final : OpRewritePattern<OpT> {
  using OpRewritePattern<OpT>::OpRewritePattern;

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    ShapeContext context;
    ShapeInference shapes(context);
    if (failed(shapes.run(op)) || shapes.needsChecks())
      return rewriter.notifyMatchFailure(op, "the op has a check to keep");
    Shape from = context.getShape(op.getInput());
    ArrayRef<Size> to = shapes.getResults().front();

    SmallVector<int64_t> removed;
    SmallVector<int64_t> added;
    for (size_t source = 0, target = 0;
         source < from.size() || target < to.size();) {
      Size have = source < from.size() ? from[source] : Size();
      Size want = target < to.size() ? to[target] : Size();
      if (have == want) {
        ++source;
        ++target;
      } else if (have && have.is(1)) {
        removed.push_back(source++);
      } else if (want && want.is(1)) {
        added.push_back(target++);
      } else {
        return rewriter.notifyMatchFailure(op, "other axes change too");
      }
    }

    Location loc = op.getLoc();
    Value value = op.getInput();
    Type elementType = getElementTypeOrSelf(value);
    if (!removed.empty())
      value = SqueezeOp::create(
          rewriter, loc,
          getTensorType(dropAxes<Size>(from, removed), elementType), value,
          removed);
    if (!added.empty())
      value = UnsqueezeOp::create(rewriter, loc, getTensorType(to, elementType),
                                  value, added);
    rewriter.replaceOp(op, castTo(rewriter, loc, value, op.getType()));
    return success();
  }
};
} // namespace

void ReshapeOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                            MLIRContext *context) {
  patterns.add<ExposeUnitAxes<ReshapeOp>, ComposeReshapes<ReshapeOp>>(context);
}

void DynamicReshapeOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                                   MLIRContext *context) {
  patterns
      .add<ExposeUnitAxes<DynamicReshapeOp>, ComposeReshapes<DynamicReshapeOp>>(
          context);
}

//===----------------------------------------------------------------------===//
// TransposeOp and ConcatOp
//===----------------------------------------------------------------------===//

static LogicalResult composeTransposes(TransposeOp op,
                                       PatternRewriter &rewriter) {
  auto inner = op.getInput().getDefiningOp<TransposeOp>();
  if (!inner || canFail(inner))
    return rewriter.notifyMatchFailure(op,
                                       "the input is no unchecked transpose");
  return replaceIfViable<TransposeOp>(
      rewriter, op, inner.getInput(),
      applyPermutation(inner.getPermutation(), op.getPermutation()));
}

static LogicalResult dropEmptyInputs(ConcatOp op, PatternRewriter &rewriter) {
  SmallVector<Value> inputs = op.getInputs();
  llvm::erase_if(inputs, [&](Value input) {
    return cast<ShapedType>(input.getType()).getDimSize(op.getAxis()) == 0;
  });
  if (inputs.empty() || inputs.size() == op.getInputs().size())
    return rewriter.notifyMatchFailure(op, "no input, or every one, is empty");

  // Only the limit on the joined size is checked without the empty inputs too.
  ShapeContext context;
  auto getOtherSizes = [&](Value input) {
    return dropAxes<Size>(context.getShape(input),
                          static_cast<int64_t>(op.getAxis()));
  };
  if (!llvm::all_equal(llvm::map_to_vector(op.getInputs(), getOtherSizes)))
    return rewriter.notifyMatchFailure(op, "the other sizes must be checked");
  rewriter.modifyOpInPlace(op, [&] { op.getInputsMutable().assign(inputs); });
  return success();
}

void TransposeOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                              MLIRContext *) {
  patterns.add(composeTransposes);
}

void ConcatOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                           MLIRContext *) {
  patterns.add(dropEmptyInputs);
}

//===----------------------------------------------------------------------===//
// SliceOp and the splits
//===----------------------------------------------------------------------===//

namespace {
/// The bounds of a static slice on one axis.
struct Bounds {
  int64_t start;
  int64_t end;
  int64_t step;
};
} // namespace

/// Clamps the bounds, which does not change what they take.
static Bounds getBounds(SliceOp op, size_t position) {
  auto get = [&](ArrayRef<int64_t> list) {
    return std::clamp(list[position], -kMaxSize - 1, kMaxSize);
  };
  return {get(op.getStarts()), get(op.getEnds()), get(op.getSteps())};
}

/// Returns bounds that take what `outer` takes of `inner`, at every size.
static std::optional<Bounds> composeAtAnySize(Bounds inner, Bounds outer) {
  if (inner.start < 0 || outer.start < 0 || inner.step < 0 || outer.step < 0)
    return std::nullopt;
  Bounds both{inner.start + outer.start * inner.step, inner.end,
              inner.step * outer.step};
  if (outer.end == kMaxSize)
    return both;
  if (inner.end >= 0 && outer.end >= 0) {
    both.end = std::min(inner.end, inner.start + outer.end * inner.step);
    return both;
  }
  if (outer.end < 0 && inner.step == 1 &&
      (inner.end < 0 || inner.end == kMaxSize)) {
    both.end = std::min<int64_t>(inner.end, 0) + outer.end;
    return both;
  }
  return std::nullopt;
}

/// The same for ranges, which are constant on an axis of static size.
static Bounds composeRanges(const SliceRange &inner, const SliceRange &outer) {
  int64_t start = *(inner.start + outer.start * inner.step).getConstant();
  int64_t step = *(inner.step * outer.step).getConstant();
  int64_t length = *outer.length.getConstant();
  if (length <= 1)
    return length == 0 ? Bounds{0, 0, 1} : Bounds{start, start + 1, 1};
  // A negative end would count from the back.
  int64_t end = start + length * step;
  return {start, end < 0 ? Interval().min : end, step};
}

static LogicalResult composeSlices(SliceOp op, PatternRewriter &rewriter) {
  auto inner = op.getInput().getDefiningOp<SliceOp>();
  if (!inner || canFail(inner))
    return rewriter.notifyMatchFailure(op, "the input is no unchecked slice");

  SmallVector<int64_t> axes(inner.getAxes());
  SmallVector<int64_t> starts(inner.getStarts());
  SmallVector<int64_t> ends(inner.getEnds());
  SmallVector<int64_t> steps(inner.getSteps());
  ShapeContext context;
  for (auto [position, outer] : llvm::enumerate(op.getMixedBounds())) {
    size_t place = llvm::find(axes, outer.axis) - axes.begin();
    if (place == axes.size()) {
      axes.push_back(outer.axis);
      starts.push_back(op.getStarts()[position]);
      ends.push_back(op.getEnds()[position]);
      steps.push_back(op.getSteps()[position]);
      continue;
    }
    std::optional<Bounds> both;
    if (inner.getInput().getType().isDynamicDim(outer.axis) ||
        inner.getType().isDynamicDim(outer.axis))
      both = composeAtAnySize(getBounds(inner, place), getBounds(op, position));
    else
      both = composeRanges(getSliceRange(context, inner.getInput(),
                                         inner.getMixedBounds()[place]),
                           getSliceRange(context, inner, outer));
    if (!both)
      return rewriter.notifyMatchFailure(op, "the bounds depend on the size");
    starts[place] = both->start;
    ends[place] = both->end;
    steps[place] = both->step;
  }
  return replaceIfViable<SliceOp>(rewriter, op, inner.getInput(), axes, starts,
                                  ends, steps);
}

/// With nothing left to check, the parts are slices, each of which can fold or
/// die alone.
template <typename OpT>
static LogicalResult sliceProvenSplit(OpT op, PatternRewriter &rewriter) {
  auto sizes = getConstantIntValues(op.getMixedSizes());
  if (canFail(op) || (!sizes && op->getNumResults() > 1))
    return rewriter.notifyMatchFailure(op, "the sizes are not known to fit");
  if (op->getNumResults() == 1) {
    rewriter.replaceOp(op, castTo(rewriter, op.getLoc(), op.getInput(),
                                  op->getResult(0).getType()));
    return success();
  }
  SmallVector<Value> parts;
  auto axis = static_cast<int64_t>(op.getAxis());
  int64_t start = 0;
  for (auto [type, size] : llvm::zip_equal(op->getResultTypes(), *sizes)) {
    parts.push_back(SliceOp::create(rewriter, op.getLoc(), type, op.getInput(),
                                    ArrayRef(axis), ArrayRef(start),
                                    ArrayRef<int64_t>(start + size),
                                    ArrayRef<int64_t>(1)));
    start += size;
  }
  rewriter.replaceOp(op, parts);
  return success();
}

void SliceOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                          MLIRContext *) {
  patterns.add(composeSlices);
}

void SplitOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                          MLIRContext *) {
  patterns.add(sliceProvenSplit<SplitOp>);
}

void DynamicSplitOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                                 MLIRContext *) {
  patterns.add(sliceProvenSplit<DynamicSplitOp>);
}
