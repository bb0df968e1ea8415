//===- VersionLoops.cpp ---------------------------------------------------===//
//
// Copies a loop for the case that its state does not broadcast.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/Dyn/SizeEmitter.h"
#include "DynTensor/Transforms/Passes.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_VERSIONLOOPSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// A larger body would take long to compile twice, and gain little.
static constexpr size_t kMaxCopiedOps = 256;

static bool isWorthCopying(Operation *loop) {
  size_t count = 0;
  return !loop->walk([&](Operation *op) {
                bool isInnerLoop = op != loop && isa<LoopLikeOpInterface>(op);
                return isInnerLoop || ++count > kMaxCopiedOps
                           ? WalkResult::interrupt()
                           : WalkResult::advance();
              })
              .wasInterrupted();
}

/// Returns the condition that the first iteration stretches no carried size.
static Condition getGuard(DimensionAnalysis &analysis) {
  Condition guard = analysis.getContext().getTruth(true);
  for (SettlingSize size : analysis.getSettlingSizes())
    if (size.settled->kind == SizeKind::Broadcast)
      for (Size operand : size.settled->operands)
        guard = guard && eq(size.initial, operand);
  return guard;
}

static void copyUnderGuard(Operation *loop, Condition guard) {
  IRRewriter rewriter(loop);
  Location loc = loop->getLoc();
  Value holds = SizeEmitter(rewriter).emit(loc, guard);
  auto branch = scf::IfOp::create(rewriter, loc, loop->getResultTypes(), holds,
                                  /*withElseRegion=*/true);
  for (Region *arm : branch.getRegions()) {
    rewriter.setInsertionPointToEnd(&arm->front());
    scf::YieldOp::create(rewriter, loc, rewriter.clone(*loop)->getResults());
  }
  rewriter.replaceOp(loop, branch);
}

namespace {
struct VersionLoopsPass final
    : dyn::impl::VersionLoopsPassBase<VersionLoopsPass> {
  void runOnOperation() override {
    WalkResult search = getOperation().walk(
        [](LoopLikeOpInterface) { return WalkResult::interrupt(); });
    if (!search.wasInterrupted())
      return markAllAnalysesPreserved();

    ShapeContext context;
    DimensionAnalysis analysis(context, DimensionAnalysis::Checks::Dominating);
    SmallVector<std::pair<Operation *, Condition>> loops;
    analysis.walk(getOperation(), [&](Operation *op) {
      Condition guard = getGuard(analysis);
      if (!guard.asSize().getConstant() && isWorthCopying(op))
        loops.emplace_back(op, guard);
    });
    // A guard may read the results of earlier loops.
    for (auto [loop, guard] : llvm::reverse(loops))
      copyUnderGuard(loop, guard);
  }
};
} // namespace
