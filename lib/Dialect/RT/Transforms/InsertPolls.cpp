//===- InsertPolls.cpp ----------------------------------------------------===//
//
// Lets the host stop loops and recursion.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/RT/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_INSERTPOLLSPASS
#include "DynTensor/Dialect/RT/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Returns true if one pass through `op` may take any length of time, apart
/// from the loops and calls in it, which poll by themselves.
static bool mayTakeLong(Operation *op) {
  return op
      ->walk([](Operation *nested) {
        return isa<dynrt::LaunchOp, dynrt::CallOp>(nested)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

namespace {
struct InsertPollsPass final : dyn::impl::InsertPollsPassBase<InsertPollsPass> {
  void runOnOperation() override {
    if (getOperation()->hasAttr(dynrt::kKernelAttrName))
      return markAllAnalysesPreserved();
    OpBuilder builder(&getContext());
    // In pre-order, so that no poll is taken for long work.
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      auto callRuntime = [&](StringRef callee) {
        dynrt::CallOp::create(builder, op->getLoc(), TypeRange(), callee,
                              ValueRange());
      };
      if (isa<CallOpInterface>(op)) {
        builder.setInsertionPoint(op);
        callRuntime("enter");
        return;
      }

      // Branches can form a cycle through any block but the first.
      SmallVector<Block *> repeated;
      for (Region &region : op->getRegions())
        if (!region.empty())
          llvm::append_range(
              repeated, llvm::make_pointer_range(llvm::drop_begin(region)));
      if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
        repeated.push_back(&loop.getLoopRegions().front()->front());
      bool isSlow = !repeated.empty() && mayTakeLong(op);
      for (Block *block : repeated) {
        builder.setInsertionPointToStart(block);
        if (isSlow)
          callRuntime("poll");
        else
          dynrt::PollOp::create(builder, op->getLoc());
      }
    });
  }
};
} // namespace
