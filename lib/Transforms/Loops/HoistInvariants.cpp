//===- HoistInvariants.cpp ------------------------------------------------===//
//
// Moves what is the same on every step out of loops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Counters.h"
#include "DynTensor/Analysis/Purity.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Transforms/Passes.h"
#include "Flow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_HOISTINVARIANTSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Stricter than upstream, which takes a bad index, shape or divisor for a
/// value that nothing may use, where we take it for an error.
static bool cannotFail(Operation *op) {
  if (!isSpeculatable(op) || op->getNumRegions() > 0 || mayTrap(op))
    return false;
  if (isa_and_present<DynDialect>(op->getDialect()) || isa<tensor::DimOp>(op) ||
      isCall(op))
    return true;
  if (auto cast = dyn_cast<tensor::CastOp>(op))
    return skipWideningCasts(cast) != cast;
  return !isa<tensor::EmptyOp>(op) && !mayNotReturn(op) &&
         llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
}

static bool isInvariant(Operation *op, LoopLikeOpInterface loop) {
  auto checkOperands = [&](Operation *nested) {
    return WalkResult(
        success(llvm::all_of(nested->getOperands(), [&](Value operand) {
          return op->isAncestor(operand.getParentRegion()->getParentOp()) ||
                 loop.isDefinedOutsideOfLoop(operand);
        })));
  };
  return !op->walk(checkOperands).wasInterrupted() &&
         (isUnobservable(op) || (isCall(op) && isMemoryEffectFree(op)));
}

/// Returns true if the test of a loop can be run once more at no cost.
static bool hasScalarTest(scf::WhileOp loop) {
  return llvm::all_of(
      loop.getBeforeBody()->without_terminator(), [](Operation &op) {
        return isUnobservable(&op) && op.getNumRegions() == 0 &&
               llvm::none_of(op.getResultTypes(),
                             llvm::IsaPred<ShapedType, ArrayType>);
      });
}

/// Moves `loop` into a branch that is taken if it has a first step.
static void guard(Operation *loop) {
  ImplicitLocOpBuilder builder(loop->getLoc(), loop);
  Value runs;
  SmallVector<Value> untouched;
  if (auto counted = dyn_cast<scf::ForOp>(loop)) {
    runs = arith::CmpIOp::create(
        builder,
        counted.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                 : arith::CmpIPredicate::slt,
        counted.getLowerBound(), counted.getUpperBound());
    untouched = counted.getInitArgs();
  } else {
    auto tested = cast<scf::WhileOp>(loop);
    IRMapping first;
    first.map(tested.getBeforeArguments(), tested.getInits());
    for (Operation &op : tested.getBeforeBody()->without_terminator())
      builder.clone(op, first);
    runs = first.lookupOrDefault(tested.getConditionOp().getCondition());
    for (Value forwarded : tested.getConditionOp().getArgs())
      untouched.push_back(first.lookupOrDefault(forwarded));
  }

  auto branch = scf::IfOp::create(builder, loop->getResultTypes(), runs,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  loop->replaceAllUsesWith(branch);
  builder.setInsertionPointToEnd(branch.thenBlock());
  loop->moveBefore(scf::YieldOp::create(builder, loop->getResults()));
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, untouched);
}

static void hoistHarmless(LoopLikeOpInterface loop, Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator()))
    if (isInvariant(&op, loop) && cannotFail(&op))
      op.moveBefore(loop);
}

/// Hoists the invariants that `block` is sure to reach, and all that cannot
/// fail.
static void hoistReached(LoopLikeOpInterface loop, Block &block,
                         bool isSureToRun) {
  bool mayHaveFailed = false;
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
    bool mayNotEnd = isCall(&op) ? !isPure(&op) : !isUnobservable(&op);
    // An error must not turn into an endless call.
    if (!isInvariant(&op, loop) || (mayNotEnd && mayHaveFailed)) {
      if (mayNotEnd)
        break;
      mayHaveFailed |= !cannotFail(&op);
      continue;
    }
    if (!std::exchange(isSureToRun, true))
      guard(loop);
    op.moveBefore(loop);
  }
  hoistHarmless(loop, block);
}

static void hoistInvariants(LoopLikeOpInterface loop) {
  for (Region *region : loop.getLoopRegions())
    hoistHarmless(loop, region->front());
  if (auto counted = dyn_cast<scf::ForOp>(*loop))
    return hoistReached(loop, *counted.getBody(),
                        countSteps(counted).value_or(0) > 0);
  auto tested = cast<scf::WhileOp>(*loop);
  hoistReached(loop, *tested.getBeforeBody(), /*isSureToRun=*/true);
  if (hasScalarTest(tested))
    hoistReached(loop, *tested.getAfterBody(), /*isSureToRun=*/false);
}

namespace {
struct HoistInvariantsPass final
    : dyn::impl::HoistInvariantsPassBase<HoistInvariantsPass> {
  void runOnOperation() override {
    SmallVector<LoopLikeOpInterface> innerFirst;
    getOperation()->walk([&](LoopLikeOpInterface loop) {
      if (isa<scf::ForOp, scf::WhileOp>(*loop))
        innerFirst.push_back(loop);
    });
    llvm::for_each(innerFirst, hoistInvariants);
  }
};
} // namespace
