//===- SkipPadding.cpp ----------------------------------------------------===//
//
// Keeps the loops of sliding windows out of the padding.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SkipPadding.h"

#include "Analysis/Kernel.h"
#include "Analysis/Variation.h"
#include "Schedule/VectorCost.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::dyn;

/// Returns the one op that uses `value`, if it is an `OpT`.
template <typename OpT>
static OpT getOnlyUser(Value value) {
  return value.hasOneUse() ? dyn_cast<OpT>(*value.user_begin()) : OpT();
}

/// Returns true if all that `outer` does is to run `inner`, through the loops
/// between them, on its accumulator.
static bool forwardsAccumulator(scf::ForOp outer, scf::ForOp inner) {
  while (inner != outer) {
    auto parent = dyn_cast<scf::ForOp>(inner->getParentOp());
    if (!parent ||
        !llvm::equal(parent.getRegionIterArgs(), inner.getInitArgs()) ||
        !llvm::equal(parent.getYieldedValues(), inner.getResults()))
      return false;
    inner = parent;
  }
  return true;
}

/// Returns true if a step of `loop` changes nothing where `condition` is false.
static bool guardsWholeStep(Value condition, scf::ForOp loop) {
  while (auto conjunction = getOnlyUser<arith::AndIOp>(condition))
    condition = conjunction;
  auto guard = getOnlyUser<scf::IfOp>(condition);
  TypedAttr padding;
  if (!guard || guard.getNumResults() != 1 ||
      !matchPattern(guard.elseYield().getOperand(0), m_Constant(&padding)))
    return false;
  auto innermost = dyn_cast<scf::ForOp>(guard->getParentOp());
  if (!innermost || !matchReduction(innermost) ||
      !forwardsAccumulator(loop, innermost))
    return false;

  Operation *combiner = innermost.getYieldedValues().front().getDefiningOp();
  Value term = guard.getResult(0);
  if (auto product = getOnlyUser<arith::MulFOp>(term))
    return allowsContraction(product) &&
           matchPattern(padding, m_AnyZeroFloat()) &&
           getOnlyUser<arith::AddFOp>(product) == combiner;
  return term.hasOneUse() && *term.user_begin() == combiner &&
         arith::getNeutralElement(combiner) == padding;
}

/// Removes a test that always holds, and its guard if that has no other.
static void dropTest(arith::CmpIOp test) {
  IRRewriter rewriter(test.getContext());
  if (auto conjunction = getOnlyUser<arith::AndIOp>(test)) {
    rewriter.replaceOp(conjunction,
                       conjunction->getOperand(
                           conjunction.getLhs() == test.getResult() ? 1 : 0));
  } else {
    auto guard = getOnlyUser<scf::IfOp>(test);
    scf::YieldOp yield = guard.thenYield();
    rewriter.inlineBlockBefore(guard.thenBlock(), guard);
    rewriter.replaceOp(guard, yield.getOperands());
    rewriter.eraseOp(yield);
  }
  rewriter.eraseOp(test);
}

static void skipPadding(scf::ForOp loop,
                        function_ref<bool(Value)> isSameInTile) {
  Value step = loop.getInductionVar();
  Value zero = loop.getLowerBound();
  for (auto test : llvm::to_vector(loop.getOps<arith::CmpIOp>())) {
    Value start = test.getLhs() == step ? zero : Value();
    if (auto position = test.getLhs().getDefiningOp<arith::AddIOp>();
        position && llvm::is_contained(position->getOperands(), step))
      start = position->getOperand(position.getLhs() == step ? 1 : 0);
    if (test.getPredicate() != arith::CmpIPredicate::ult || !start)
      continue;
    Value size = test.getRhs();
    if (!llvm::all_of(ValueRange{start, size},
                      [&](Value value) {
                        return loop.isDefinedOutsideOfLoop(value) &&
                               isSameInTile(value);
                      }) ||
        !guardsWholeStep(test, loop))
      continue;

    ImplicitLocOpBuilder builder(loop.getLoc(), loop);
    Value first = arith::SubIOp::create(builder, zero, start);
    loop.setLowerBound(
        arith::MaxSIOp::create(builder, loop.getLowerBound(), first));
    loop.setUpperBound(
        arith::MinSIOp::create(builder, loop.getUpperBound(),
                               arith::AddIOp::create(builder, first, size)));
    dropTest(test);
  }
}

void dyn::skipPadding(Block &body, ArrayRef<Value> tileIndices) {
  auto isSameInTile = [&](Value value) {
    return llvm::none_of(tileIndices, [&](Value index) {
      return Variation(body, index).dependsOnIndex(value);
    });
  };
  // The innermost loop is left whole, so that it can be unrolled.
  body.walk([&](scf::ForOp loop) {
    if (getStaticTripCount(loop) &&
        loop.getInductionVar().getType().isIndex() &&
        !loop.getOps<scf::ForOp>().empty())
      ::skipPadding(loop, isSameInTile);
  });
}
