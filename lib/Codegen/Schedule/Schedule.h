//===- Schedule.h ---------------------------------------------------------===//
//
// The one cost model that cuts kernels into tasks and tiles.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_SCHEDULE_SCHEDULE_H
#define DYNTENSOR_LIB_CODEGEN_SCHEDULE_SCHEDULE_H

#include "Analysis/LoopSpace.h"
#include "VectorCost.h"

namespace mlir::dyn {

/// `readCost` knows which reads are going to be packed.
ScheduleAttr chooseSchedule(const LoopSpace &space, const Target &target,
                            ReadCost readCost = getDefaultReadCost);

/// Chooses for a kernel whose reads stay as they are, and sets the attribute.
void setSchedule(FormulaOp kernel, const Target &target);

/// Likewise, for one whose operands are going to be packed.
void scheduleForPacking(FormulaOp kernel, const Target &target);

/// Emits an error at `op` unless its loops can run as `schedule` says.
LogicalResult checkSchedule(Operation *op, const LoopSpace &space,
                            ScheduleAttr schedule);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_SCHEDULE_SCHEDULE_H
