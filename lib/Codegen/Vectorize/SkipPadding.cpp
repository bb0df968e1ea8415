//===- SkipPadding.cpp ----------------------------------------------------===//
//
// Keeps the loops of sliding windows out of the padding.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SkipPadding.h"

#include "Analysis/Loops.h"
#include "Analysis/Variation.h"
#include "Schedule/VectorCost.h"
#include "TileEmitter.h"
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

/// Returns the stride, if `position` is a multiple of the index of `loop` plus
/// some `offsets` from outside it, and otherwise 0.
static int64_t splitPosition(Value position, scf::ForOp loop,
                             SmallVectorImpl<Value> &offsets) {
  if (auto product = position.getDefiningOp<arith::MulIOp>();
      product && product.getLhs() == loop.getInductionVar())
    return std::max<int64_t>(getConstantIntValue(product.getRhs()).value_or(0),
                             0);
  auto sum = position.getDefiningOp<arith::AddIOp>();
  if (!sum)
    return position == loop.getInductionVar();
  unsigned side = loop.isDefinedOutsideOfLoop(sum.getLhs()) ? 0 : 1;
  offsets.push_back(sum->getOperand(side));
  return splitPosition(sum->getOperand(1 - side), loop, offsets);
}

static void skipPadding(scf::ForOp loop,
                        function_ref<bool(Value)> isSameInTile) {
  Value zero = loop.getLowerBound();
  auto isFixed = [&](Value value) {
    return loop.isDefinedOutsideOfLoop(value) && isSameInTile(value);
  };
  for (auto test : llvm::to_vector(loop.getOps<arith::CmpIOp>())) {
    SmallVector<Value> offsets;
    Value size = test.getRhs();
    int64_t stride = splitPosition(test.getLhs(), loop, offsets);
    if (test.getPredicate() != arith::CmpIPredicate::ult || stride == 0 ||
        !isFixed(size) || !llvm::all_of(offsets, isFixed) ||
        !guardsWholeStep(test, loop))
      continue;
    ImplicitLocOpBuilder builder(loop.getLoc(), loop);
    Value first = zero;
    for (Value offset : offsets)
      first = arith::SubIOp::create(builder, first, offset);
    auto countSteps = [&](Value distance) {
      return builder.createOrFold<arith::CeilDivSIOp>(
          distance, arith::ConstantIndexOp::create(builder, stride));
    };
    loop.setLowerBound(arith::MaxSIOp::create(builder, loop.getLowerBound(),
                                              countSteps(first)));
    loop.setUpperBound(arith::MinSIOp::create(
        builder, loop.getUpperBound(),
        countSteps(arith::AddIOp::create(builder, first, size))));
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

std::vector<SlidingTest> SlidingTest::findAll(Block &body, Value rowIndex,
                                              Value columnIndex) {
  Variation rows(body, rowIndex);
  Variation columns(body, columnIndex);
  std::vector<SlidingTest> tests;
  body.walk([&](arith::CmpIOp op) {
    auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
    if (!loop || op.getPredicate() != arith::CmpIPredicate::ult ||
        !op.getLhs().getType().isIndex() || !isUnrolledInTiles(loop))
      return;
    Operation *outermost = body.findAncestorOpInBlock(*loop);
    auto isKnownAhead = [&](Value value) {
      return !outermost->isAncestor(value.getParentBlock()->getParentOp()) &&
             !columns.dependsOnIndex(value);
    };
    SlidingTest test{op, loop.getInductionVar(), {}, op.getRhs()};
    test.taps = getStaticTripCount(loop).value_or(0);
    test.rowStride = rows.getStride(op.getLhs()).value_or(0);
    test.tapStride = splitPosition(op.getLhs(), loop, test.offsets);
    if (test.rowStride > 0 && test.tapStride > 0 &&
        std::max(test.rowStride, test.tapStride) <= INT32_MAX &&
        isKnownAhead(test.size) && !rows.dependsOnIndex(test.size) &&
        llvm::all_of(test.offsets, isKnownAhead))
      tests.push_back(std::move(test));
  });
  return tests;
}
