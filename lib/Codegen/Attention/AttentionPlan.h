//===- AttentionPlan.h ----------------------------------------------------===//
//
// What the schedule of an attention means for its sizes and its memory.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_ATTENTION_ATTENTIONPLAN_H
#define DYNTENSOR_LIB_CODEGEN_ATTENTION_ATTENTIONPLAN_H

#include "DynTensor/Codegen/Target.h"
#include "DynTensor/Dialect/Kernel/KernelOps.h"

namespace mlir::dyn {

using kernel::AttentionScheduleAttr;

AttentionScheduleAttr chooseSchedule(kernel::AttentionOp op,
                                     const Target &target);

/// The sizes that follow from those of an attention that has a schedule.
struct AttentionSizes {
  AttentionSizes(ImplicitLocOpBuilder &builder, kernel::AttentionOp op);

  /// The groups of the whole batch.
  Value groups;
  Value headsPerGroup;
  /// The queries of all heads of one group.
  Value rows;
  /// The blocks of keys, or 1 if there are none.
  Value blocks;
  /// Whether the features lie across the lanes, rather than the rows.
  Value hasFewRows;
};

/// Returns the `work` of the launch of `op`.
Value buildWork(ImplicitLocOpBuilder &builder, kernel::AttentionOp op);

/// A matrix of floats in a thread's slot of memory.
struct SlotMatrix {
  SlotMatrix transpose(int64_t rows) const { return {start, 1, rows}; }

  int64_t start = 0;
  int64_t rowStride = 0;
  int64_t columnStride = 1;
};

/// What a task keeps in its slot. A *panel* has a vector of rows for each
/// column.
struct SlotLayout {
  /// What the softmax keeps of each row. The window's ends are bit casts.
  enum RowState : uint8_t { Maximum, Sum, Correction, First, End, NumStates };

  explicit SlotLayout(kernel::AttentionOp op);

  /// \name With many rows
  /// \{
  /// A panel for each vector of the task.
  SlotMatrix queryPanels;
  SlotMatrix totalPanels;
  /// A panel for each vector of a tile.
  SlotMatrix scorePanels;
  SlotMatrix states;
  /// One block.
  SlotMatrix keys;
  SlotMatrix values;
  /// One vector of rows, before it becomes a panel.
  SlotMatrix queryRows;
  std::array<SlotMatrix, 2> biasRows;
  /// \}

  /// \name With few rows, for those of one pass
  /// \{
  SlotMatrix passQueries;
  SlotMatrix passScores;
  /// \}

  int64_t elements = 0;

  /// With few rows, each block leaves a record for each row in
  /// `PartialResults`: its totals, and from `recordState` on its maximum and
  /// sum.
  int64_t recordState;
  int64_t recordElements;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_ATTENTION_ATTENTIONPLAN_H
