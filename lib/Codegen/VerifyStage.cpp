//===- VerifyStage.cpp ----------------------------------------------------===//
//
// Names the ops that a stage of the lowering has left over.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_VERIFYSTAGEPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

namespace {
enum class Stage : uint8_t { Linalg, Kernels, Vectors };
} // namespace

/// Returns the first stage that must be free of `op`, if any.
static std::optional<Stage> getDeadline(Operation *op) {
  // By name, since this layer does not depend on dyn.
  OperationName name = op->getName();
  if (name.getDialectNamespace() == "dyn" &&
      !llvm::is_contained({"constant", "array_cast"}, name.stripDialect()))
    return Stage::Linalg;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op);
      structured && !structured.hasPureBufferSemantics())
    return Stage::Kernels;
  if (isa_and_present<kernel::KernelDialect>(op->getDialect()))
    return Stage::Vectors;
  return std::nullopt;
}

namespace {

struct VerifyStagePass final : dyn::impl::VerifyStagePassBase<VerifyStagePass> {
  using Base::Base;

  void runOnOperation() override {
    markAllAnalysesPreserved();
    auto reached = llvm::StringSwitch<std::optional<Stage>>(stage)
                       .Case("linalg", Stage::Linalg)
                       .Case("kernels", Stage::Kernels)
                       .Case("vectors", Stage::Vectors)
                       .Default(std::nullopt);
    if (!reached) {
      emitError(getOperation()->getLoc(),
                "the stage must be linalg, kernels or vectors");
      return signalPassFailure();
    }
    getOperation()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (std::optional<Stage> deadline = getDeadline(op);
          !deadline || deadline > reached)
        return WalkResult::advance();
      op->emitOpError("is left over after the lowering to ")
          << stage.getValue();
      signalPassFailure();
      return WalkResult::skip();
    });
  }
};

} // namespace
