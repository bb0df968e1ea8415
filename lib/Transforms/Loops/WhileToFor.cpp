//===- WhileToFor.cpp -----------------------------------------------------===//
//
// Turns loops that only count into `scf.for`.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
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
/// A loop's condition: that all flags are true and a counter is below a bound.
struct CountedCondition {
  /// The values of the flags before the loop.
  SmallVector<Value> flags;
  BlockArgument counter;
  Value bound;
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

static LogicalResult addConjunct(scf::WhileOp loop, Value conjunct,
                                 CountedCondition &condition) {
  if (loop.isDefinedOutsideOfLoop(conjunct)) {
    condition.flags.push_back(conjunct);
    return success();
  }
  if (auto flag = dyn_cast<BlockArgument>(conjunct)) {
    Value next = getNext(loop, flag);
    condition.flags.push_back(loop.getInits()[flag.getArgNumber()]);
    return success(matchPattern(next, m_One()) ||
                   getForwarded(loop, next) == flag);
  }
  if (auto both = conjunct.getDefiningOp<arith::AndIOp>())
    return success(succeeded(addConjunct(loop, both.getLhs(), condition)) &&
                   succeeded(addConjunct(loop, both.getRhs(), condition)));
  auto test = conjunct.getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::slt ||
      condition.counter || !test.getLhs().getType().isIntOrIndex() ||
      loop.isDefinedOutsideOfLoop(test.getLhs()))
    return failure();
  condition.counter = dyn_cast<BlockArgument>(test.getLhs());
  condition.bound = test.getRhs();
  return success(condition.counter && countsByOne(loop, condition.counter) &&
                 loop.isDefinedOutsideOfLoop(condition.bound));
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
        !condition.counter)
      return rewriter.notifyMatchFailure(loop, "the loop does not only count");

    ImplicitLocOpBuilder builder(loop.getLoc(), rewriter);
    Value start = loop.getInits()[condition.counter.getArgNumber()];
    Value end = condition.bound;
    for (Value flag : condition.flags)
      end = builder.createOrFold<arith::SelectOp>(flag, end, start);
    Value one = arith::ConstantOp::create(
        builder, builder.getIntegerAttr(start.getType(), 1));
    // The counter stays carried as well, for the value that it ends with.
    auto counted =
        scf::ForOp::create(builder, start, end, one, loop.getInits());

    SmallVector<Value> arguments;
    SmallVector<Value> results;
    for (Value forwarded : test.getArgs()) {
      unsigned index = cast<BlockArgument>(forwarded).getArgNumber();
      arguments.push_back(forwarded == condition.counter
                              ? counted.getInductionVar()
                              : counted.getRegionIterArg(index));
      results.push_back(counted.getResult(index));
    }
    rewriter.mergeBlocks(loop.getAfterBody(), counted.getBody(), arguments);
    rewriter.replaceOp(loop, results);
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
