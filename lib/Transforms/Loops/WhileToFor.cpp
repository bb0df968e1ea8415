//===- WhileToFor.cpp -----------------------------------------------------===//
//
// Turns loops that only count into `scf.for`.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Counters.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_WHILETOFORPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

namespace {
/// The test that a carried value, which grows by 1 on each step, is below an
/// invariant.
struct Limit {
  BlockArgument counter;
  Value bound;
};

/// A loop's condition, taken apart.
struct CountedCondition {
  /// The values of the flags before the loop.
  SmallVector<Value> flags;
  std::optional<Limit> beforeStep;
  SmallVector<Limit> afterStep;
};
} // namespace

/// Returns what a value in the body is to the condition: the argument that it
/// was forwarded from, or else itself.
static Value getForwarded(scf::WhileOp loop, Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  return argument && argument.getOwner() == loop.getAfterBody()
             ? loop.getConditionOp().getArgs()[argument.getArgNumber()]
             : value;
}

static Value getNext(scf::WhileOp loop, BlockArgument carried) {
  return loop.getYieldOp().getOperand(carried.getArgNumber());
}

static bool countsByOne(scf::WhileOp loop, BlockArgument counter) {
  auto add = getNext(loop, counter).getDefiningOp<arith::AddIOp>();
  return add && getForwarded(loop, add.getLhs()) == counter &&
         matchPattern(add.getRhs(), m_One());
}

/// A counter of 64 bits would take centuries to wrap.
static bool isWide(Value counter) {
  return counter.getType().isIndex() || counter.getType().isInteger(64);
}

/// Matches a test of a counter, or with `isAfterStep` of its next value.
static std::optional<Limit> matchLimit(scf::WhileOp loop, Value condition,
                                       bool isAfterStep) {
  auto test = condition.getDefiningOp<arith::CmpIOp>();
  // As a signed number, the 1 of an i1 is -1.
  if (!test || !test.getLhs().getType().isIntOrIndex() ||
      test.getLhs().getType().isInteger(1))
    return std::nullopt;
  Value tested = test.getLhs();
  Value bound = test.getRhs();
  if (test.getPredicate() == arith::CmpIPredicate::sgt)
    std::swap(tested, bound);
  else if (test.getPredicate() != arith::CmpIPredicate::slt)
    return std::nullopt;
  for (BlockArgument counter : loop.getBeforeArguments())
    if (tested == (isAfterStep ? getNext(loop, counter) : counter) &&
        countsByOne(loop, counter) && loop.isDefinedOutsideOfLoop(bound))
      return Limit{counter, bound};
  return std::nullopt;
}

static LogicalResult addConjunct(scf::WhileOp loop, Value conjunct,
                                 CountedCondition &condition) {
  if (loop.isDefinedOutsideOfLoop(conjunct)) {
    condition.flags.push_back(conjunct);
    return success();
  }
  if (auto flag = dyn_cast<BlockArgument>(conjunct)) {
    Value next = getNext(loop, flag);
    condition.flags.push_back(loop.getInits()[flag.getArgNumber()]);
    if (std::optional<Limit> limit =
            matchLimit(loop, next, /*isAfterStep=*/true)) {
      condition.afterStep.push_back(*limit);
      return success(isWide(limit->counter));
    }
    return success(matchPattern(next, m_One()) ||
                   getForwarded(loop, next) == flag);
  }
  if (auto both = conjunct.getDefiningOp<arith::AndIOp>())
    return success(succeeded(addConjunct(loop, both.getLhs(), condition)) &&
                   succeeded(addConjunct(loop, both.getRhs(), condition)));
  if (condition.beforeStep)
    return failure();
  condition.beforeStep = matchLimit(loop, conjunct, /*isAfterStep=*/false);
  return success(condition.beforeStep.has_value());
}

static Value convert(ImplicitLocOpBuilder &builder, Value integer, Type type) {
  return getValueOrCreateCastToIndexLike(builder, builder.getLoc(), type,
                                         integer);
}

/// Builds the unsigned number of steps from `start` to `end`, but at least
/// `least`.
static Value buildSteps(ImplicitLocOpBuilder &builder, Value start, Value end,
                        int64_t least) {
  return builder.createOrFold<arith::SelectOp>(
      builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, start,
                                          end),
      builder.createOrFold<arith::SubIOp>(end, start),
      arith::ConstantOp::create(
          builder, builder.getIntegerAttr(start.getType(), least)));
}

/// Builds the value at which the counter of `limit` stops.
static Value buildEnd(ImplicitLocOpBuilder &builder, scf::WhileOp loop,
                      Limit limit, const CountedCondition &condition) {
  Value start = loop.getInits()[limit.counter.getArgNumber()];
  Value end = limit.bound;
  for (Value flag : condition.flags)
    end = builder.createOrFold<arith::SelectOp>(flag, end, start);
  for (auto [counter, bound] : condition.afterStep) {
    Value steps = buildSteps(builder, loop.getInits()[counter.getArgNumber()],
                             bound, /*least=*/1);
    end = builder.createOrFold<arith::AddIOp>(
        start, builder.createOrFold<arith::MinUIOp>(
                   buildSteps(builder, start, end, /*least=*/0),
                   convert(builder, steps, start.getType())));
  }
  return end;
}

namespace {
struct CountWhileLoop final : OpRewritePattern<scf::WhileOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(scf::WhileOp loop,
                                PatternRewriter &rewriter) const override {
    scf::ConditionOp test = loop.getConditionOp();
    auto isCarried = [&](Value value) {
      return llvm::is_contained(loop.getBeforeArguments(), value);
    };
    if (!llvm::all_of(loop.getBeforeBody()->without_terminator(),
                      llvm::IsaPred<arith::AndIOp, arith::CmpIOp>) ||
        !llvm::all_of(test.getArgs(), isCarried))
      return rewriter.notifyMatchFailure(loop, "the test does work of its own");
    CountedCondition condition;
    if (failed(addConjunct(loop, test.getCondition(), condition)) ||
        !condition.beforeStep)
      return rewriter.notifyMatchFailure(loop, "the loop does not only count");
    Limit limit = *condition.beforeStep;
    if (!condition.afterStep.empty() && !isWide(limit.counter))
      return rewriter.notifyMatchFailure(loop, "the counters differ in width");

    ImplicitLocOpBuilder builder(loop.getLoc(), rewriter);
    Value start = loop.getInits()[limit.counter.getArgNumber()];
    Value end = buildEnd(builder, loop, limit, condition);
    Value one = arith::ConstantOp::create(
        builder, builder.getIntegerAttr(start.getType(), 1));
    // Counters stay carried as well, for the values that they end with.
    auto counted =
        scf::ForOp::create(builder, start, end, one, loop.getInits());

    builder.setInsertionPointToStart(counted.getBody());
    auto getCurrent = [&](BlockArgument carried) -> Value {
      if (carried == limit.counter)
        return counted.getInductionVar();
      if (!countsByOne(loop, carried) || !isWide(carried) || !isWide(start))
        return counted.getRegionIterArg(carried.getArgNumber());
      Value step =
          builder.createOrFold<arith::SubIOp>(counted.getInductionVar(), start);
      return builder.createOrFold<arith::AddIOp>(
          convert(builder, step, carried.getType()),
          loop.getInits()[carried.getArgNumber()]);
    };
    SmallVector<Value> arguments;
    SmallVector<Value> results;
    for (Value forwarded : test.getArgs()) {
      auto carried = cast<BlockArgument>(forwarded);
      arguments.push_back(getCurrent(carried));
      results.push_back(counted.getResult(carried.getArgNumber()));
    }
    rewriter.mergeBlocks(loop.getAfterBody(), counted.getBody(), arguments);
    rewriter.replaceOp(loop, results);
    // Upstream's passes would miscount the steps of a narrow counter.
    widenCounter(counted);
    return success();
  }
};

struct WhileToForPass final : dyn::impl::WhileToForPassBase<WhileToForPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add<CountWhileLoop>(&getContext());
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace
