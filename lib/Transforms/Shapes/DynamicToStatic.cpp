//===- DynamicToStatic.cpp ------------------------------------------------===//
//
// Replaces dynamic ops by static ones, and refines types.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Transforms/CleanUp.h"
#include "DynTensor/Transforms/Passes.h"
#include "DynTensor/Transforms/Shapes.h"
#include "MakeStatic.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_DYNAMICTOSTATICPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// An op that is certain to fail must stay as it is, and fail when it runs: it
/// may be in a branch that is never taken, and its static form would not
/// verify.
static FailureOr<SmallVector<Type>> inferIfViable(Operation *op) {
  std::string error;
  return inferResultTypes(op, error);
}

namespace {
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

void dyn::populateDynamicToStaticPatterns(RewritePatternSet &patterns) {
  populateMakeStaticPatterns(patterns);
  patterns.add<RefineResultTypes, AbsorbOperandCasts, ScalarizeSmallTensors>(
      patterns.getContext());
}

namespace {
struct DynamicToStaticPass final
    : dyn::impl::DynamicToStaticPassBase<DynamicToStaticPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    populateDynamicToStaticPatterns(set);
    populateFoldPattern(set);
    populateCleanUpPatterns(set, {arith::IndexCastOp::getOperationName(),
                                  tensor::CastOp::getOperationName(),
                                  tensor::DimOp::getOperationName(),
                                  tensor::ExtractOp::getOperationName()});
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    // Each pattern makes something static or small, so this ends.
    if (failed(applyPatternsGreedily(getOperation(), patterns,
                                     getCleanUpConfig().setMaxIterations(
                                         GreedyRewriteConfig::kNoLimit))))
      signalPassFailure();
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
