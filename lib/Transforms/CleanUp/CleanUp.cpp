//===- CleanUp.cpp --------------------------------------------------------===//
//
// Folds and merges ops, and runs the chosen patterns as a pass.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/CleanUp.h"

#include "DynTensor/Analysis/Purity.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_CLEANUPPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static bool hasFaultyFold(Operation *op) {
  // Many folds take every constant for a number.
  if (llvm::any_of(op->getOperands(), [](Value operand) {
        return operand.getDefiningOp<ub::PoisonOp>();
      }))
    return true;
  // Two truncations become one with the promises of the second.
  if (auto truncation = dyn_cast<arith::TruncIOp>(op))
    return truncation.getOverflowFlags() != arith::IntegerOverflowFlags::none;
  // The input may replace a result of another type.
  if (auto transpose = dyn_cast<linalg::TransposeOp>(op))
    return transpose.getInput().getType() != transpose.getInit().getType();
  // An empty loop may leak its counter, and a division by zero becomes poison.
  return isa_and_present<affine::AffineDialect>(op->getDialect()) &&
         (isa<affine::AffineForOp>(op) || mayTrap(op));
}

namespace {
struct FoldOp final : RewritePattern {
  /// As in the driver, folding goes before any other pattern.
  explicit FoldOp(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1000, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    SmallVector<Value> results;
    if (hasFaultyFold(op) || failed(rewriter.tryFold(op, results)))
      return failure();
    if (results.empty())
      rewriter.modifyOpInPlace(op, [] {});
    else
      rewriter.replaceOp(op, results);
    return success();
  }
};
} // namespace

void dyn::populateFoldPattern(RewritePatternSet &patterns) {
  patterns.add<FoldOp>(patterns.getContext());
}

GreedyRewriteConfig dyn::getCleanUpConfig() {
  return GreedyRewriteConfig()
      .setUseTopDownTraversal()
      .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal)
      .enableFolding(false);
}

namespace {
struct CleanUpPass final : dyn::impl::CleanUpPassBase<CleanUpPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    populateFoldPattern(set);
    populateCleanUpPatterns(set);
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    // The IR is valid even if the driver stops short of a fixed point.
    (void)applyPatternsGreedily(getOperation(), patterns, getCleanUpConfig());
    mergeEqualOps(getOperation());
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
