//===- ChooseSchedules.cpp ------------------------------------------------===//
//
// Writes a schedule on each kernel, and says where that is slow.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Attention/AttentionPlan.h"
#include "DynTensor/Codegen/Passes.h"
#include "Layout/Packing.h"
#include "Schedule.h"
#include "TargetAttr.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_CHOOSESCHEDULESPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static void remarkOnSlowTiles(FormulaOp kernel, const LoopSpace &space,
                              const Target &target) {
  if (space.loops.empty())
    return;
  Block &body = *space.body;
  const LoopSpace::Loop &column = space.loops.back();
  ScheduleAttr schedule = kernel.getSchedule();
  Variation columns(body, column.index, schedule.getColumns());
  if (schedule.getLanes() == 1) {
    if (Operation *scalar = findScalarOp(body, columns))
      emitRemark(scalar->getLoc(),
                 "elements are computed one at a time, since ")
          << (isLoop(scalar) ? "their loops differ in length"
                             : "an op has no vector form");
    return;
  }

  for (ContractOp contraction : body.getOps<ContractOp>()) {
    int64_t usable = getUsableLanes(body, column.index, target);
    if (usable < target.getLanes(contraction.getType().getIntOrFloatBitWidth()))
      emitRemark(contraction.getLoc(), "vectors have only ")
          << usable << " lanes, since a group of features fills no more";
    for (auto read : contraction.getOps<tensor::ExtractOp>())
      if (Access::Kind kind = Access::get(read, columns).kind;
          (kind == Access::Kind::Scattered ||
           kind == Access::Kind::Transposed) &&
          !willBePacked(read, kernel, column.axis))
        emitRemark(
            contraction.getLoc(),
            "an operand is gathered, since its elements for neighbouring "
            "results are far apart");
  }
}

namespace {

struct ChooseSchedulesPass final
    : dyn::impl::ChooseSchedulesPassBase<ChooseSchedulesPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Target> target = getTarget(getOperation(), features);
    if (failed(target))
      return signalPassFailure();
    for (kernel::AttentionOp attention : collectAttentions(getOperation()))
      if (!attention.getSchedule())
        attention.setScheduleAttr(chooseSchedule(attention, *target));
    for (FormulaOp kernel : collectKernels(getOperation())) {
      LoopSpace space = LoopSpace::get(kernel);
      if (ScheduleAttr given = kernel.getSchedule()) {
        if (failed(checkSchedule(kernel, space, given)))
          signalPassFailure();
        continue;
      }
      scheduleForPacking(kernel, *target);
      remarkOnSlowTiles(kernel, space, *target);
    }
  }
};

} // namespace
