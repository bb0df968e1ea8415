//===- DynamicToStatic.cpp ------------------------------------------------===//
//
// Replaces dynamic ops by static ones, and refines types.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_DYNAMICTOSTATICPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static std::optional<SmallVector<int64_t>> getConstants(ValueRange values) {
  return getConstantIntValues(getAsOpFoldResult(values));
}

/// An op that is certain to fail must stay as it is, and fail when it runs: it
/// may be in a branch that is never taken, and its static form would not
/// verify.
static FailureOr<SmallVector<Type>> inferIfViable(Operation *op) {
  std::string error;
  return inferResultTypes(op, error);
}

namespace {
/// Rewrites `DynamicOp` by a function that builds its static form, or returns
/// null if an operand is not constant.
template <typename DynamicOp, Operation *(*BuildStatic)(OpBuilder &, DynamicOp)>
struct MakeStatic final : OpRewritePattern<DynamicOp> {
  using OpRewritePattern<DynamicOp>::OpRewritePattern;

  LogicalResult matchAndRewrite(DynamicOp op,
                                PatternRewriter &rewriter) const override {
    if (failed(inferIfViable(op)))
      return rewriter.notifyMatchFailure(op, "the op is certain to fail");
    Operation *replacement = BuildStatic(rewriter, op);
    if (!replacement)
      return rewriter.notifyMatchFailure(op, "an operand is not constant");
    rewriter.replaceOp(op, replacement);
    return success();
  }
};

/// Gives an op the result types of its shape function.
struct RefineResultTypes final : OpInterfaceRewritePattern<ShapeOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(ShapeOpInterface op,
                                PatternRewriter &rewriter) const override {
    FailureOr<SmallVector<Type>> types = inferIfViable(op);
    if (failed(types) || llvm::equal(*types, op->getResultTypes()))
      return rewriter.notifyMatchFailure(op, "no size is gained");
    Operation *refined = rewriter.clone(*op);
    SmallVector<Value> replacements;
    for (auto [result, type] : llvm::zip_equal(refined->getResults(), *types)) {
      Type original = result.getType();
      result.setType(type);
      replacements.push_back(castTo(rewriter, op.getLoc(), result, original));
    }
    rewriter.replaceOp(op, replacements);
    return success();
  }
};

/// Lets an op see the sizes that a cast of its operand hides.
struct AbsorbOperandCasts final : OpInterfaceRewritePattern<ShapeOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(ShapeOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (!tensor::hasFoldableTensorCastOperand(op))
      return rewriter.notifyMatchFailure(op, "no operand is such a cast");
    SmallVector<Value> original = op->getOperands();
    rewriter.startOpModification(op);
    (void)tensor::foldTensorCast(op);
    if (failed(inferIfViable(op))) {
      op->setOperands(original);
      rewriter.cancelOpModification(op);
      return rewriter.notifyMatchFailure(op, "the op is certain to fail");
    }
    rewriter.finalizeOpModification(op);
    return success();
  }
};

struct ScalarizeSmallTensors final
    : OpInterfaceRewritePattern<ShapeOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(ShapeOpInterface op,
                                PatternRewriter &rewriter) const override {
    Value scalarized = scalarize(rewriter, op);
    if (!scalarized)
      return rewriter.notifyMatchFailure(op, "the tensors are not small");
    rewriter.replaceOp(op, scalarized);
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

namespace {
struct DynamicToStaticPass final
    : dyn::impl::DynamicToStaticPassBase<DynamicToStaticPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    set.add<MakeStatic<DynamicTopKOp, buildStaticTopK>,
            MakeStatic<DynamicReshapeOp, buildStaticReshape>,
            MakeStatic<DynamicSliceOp, buildStaticSlice>, RefineResultTypes,
            AbsorbOperandCasts, ScalarizeSmallTensors>(context);
    tensor::CastOp::getCanonicalizationPatterns(set, context);
    tensor::ExtractOp::getCanonicalizationPatterns(set, context);
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    // Every intermediate state is valid, so it is no error not to converge.
    (void)applyPatternsGreedily(getOperation(), patterns,
                                GreedyRewriteConfig().setUseTopDownTraversal());
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
