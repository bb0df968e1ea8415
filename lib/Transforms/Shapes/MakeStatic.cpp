//===- MakeStatic.cpp -----------------------------------------------------===//
//
// Replaces a dynamic op whose operands are constant by its static twin.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MakeStatic.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;

static std::optional<SmallVector<int64_t>> getConstants(ValueRange values) {
  return getConstantIntValues(getAsOpFoldResult(values));
}

namespace {
/// Rewrites `DynamicOp` by a function that builds its static form, or returns
/// null if an operand is not constant.
template <typename DynamicOp, Operation *(*BuildStatic)(OpBuilder &, DynamicOp)>
struct MakeStatic final : OpRewritePattern<DynamicOp> {
  using OpRewritePattern<DynamicOp>::OpRewritePattern;

  LogicalResult matchAndRewrite(DynamicOp op,
                                PatternRewriter &rewriter) const override {
    // Such an op may be in a branch that is never taken, and its static form
    // would not verify.
    std::string error;
    if (failed(inferResultTypes(op, error)))
      return rewriter.notifyMatchFailure(op, "the op is certain to fail");
    Operation *replacement = BuildStatic(rewriter, op);
    if (!replacement)
      return rewriter.notifyMatchFailure(op, "an operand is not constant");
    rewriter.replaceOp(op, replacement);
    return success();
  }
};

} // namespace

static Operation *buildStaticTopK(OpBuilder &builder, DynamicTopKOp op) {
  std::optional<int64_t> k = getConstantIntValue(op.getK());
  if (!k)
    return nullptr;
  return TopKOp::create(builder, op.getLoc(), op->getResultTypes(),
                        op.getInput(), *k, op.getAxis(), op.getSmallest());
}

static Operation *buildStaticReshape(OpBuilder &builder, DynamicReshapeOp op) {
  auto sizes = getConstants(op.getSizes());
  if (!sizes)
    return nullptr;
  return ReshapeOp::create(builder, op.getLoc(), op.getType(), op.getInput(),
                           *sizes);
}

static Operation *buildStaticSlice(OpBuilder &builder, DynamicSliceOp op) {
  auto starts = getConstants(op.getStarts());
  auto ends = getConstants(op.getEnds());
  auto steps = getConstants(op.getSteps());
  if (!starts || !ends || !steps)
    return nullptr;
  return SliceOp::create(builder, op.getLoc(), op.getType(), op.getInput(),
                         op.getAxes(), *starts, *ends, *steps);
}

void dyn::populateMakeStaticPatterns(RewritePatternSet &patterns) {
  patterns.add<MakeStatic<DynamicTopKOp, buildStaticTopK>,
               MakeStatic<DynamicReshapeOp, buildStaticReshape>,
               MakeStatic<DynamicSliceOp, buildStaticSlice>>(
      patterns.getContext());
}
