//===- HoistPureCalls.cpp -------------------------------------------------===//
//
// Moves invariant pure calls out of loops, but never to where they would not
// have run.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Purity.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_HOISTPURECALLSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Returns true if no one can tell whether `op` has run.
static bool isHarmless(Operation *op) {
  return isMemoryEffectFree(op) && !op->walk([](Operation *nested) {
                                        return mayNotReturn(nested)
                                                   ? WalkResult::interrupt()
                                                   : WalkResult::advance();
                                      }).wasInterrupted();
}

/// Returns the ops that may run before the first iteration instead of in each,
/// up to the last call among them.
static SetVector<Operation *> findInvariantOps(scf::ForOp loop) {
  SetVector<Operation *> invariant;
  auto isInvariant = [&](Value value) {
    return loop.isDefinedOutsideOfLoop(value) ||
           invariant.contains(value.getDefiningOp());
  };
  bool isSureToRun = true;
  for (Operation &op : loop.getBody()->without_terminator()) {
    bool harmless = isHarmless(&op);
    if (op.getNumRegions() == 0 &&
        llvm::all_of(op.getOperands(), isInvariant) &&
        (harmless || (isSureToRun && isMemoryEffectFree(&op))))
      invariant.insert(&op);
    else
      isSureToRun &= harmless;
  }
  while (!invariant.empty() && !isCall(invariant.back()))
    invariant.pop_back();
  return invariant;
}

/// Puts the loop under a test that it has a first iteration.
static void guard(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value runs = builder.createOrFold<arith::CmpIOp>(
      loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                            : arith::CmpIPredicate::slt,
      loop.getLowerBound(), loop.getUpperBound());
  if (matchPattern(runs, m_One()))
    return;
  auto branch = scf::IfOp::create(builder, loop.getResultTypes(), runs,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  loop->replaceAllUsesWith(branch);
  builder.setInsertionPointToEnd(branch.thenBlock());
  loop->moveBefore(scf::YieldOp::create(builder, loop.getResults()));
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, loop.getInitArgs());
}

namespace {
struct HoistPureCallsPass final
    : dyn::impl::HoistPureCallsPassBase<HoistPureCallsPass> {
  void runOnOperation() override {
    getOperation()->walk([](scf::ForOp loop) {
      if (llvm::none_of(llvm::make_pointer_range(*loop.getBody()), isCall))
        return;
      SetVector<Operation *> invariant = findInvariantOps(loop);
      if (!llvm::all_of(invariant, isHarmless))
        guard(loop);
      for (Operation *op : invariant)
        op->moveBefore(loop);
    });
  }
};
} // namespace
