//===- AttentionPlan.cpp --------------------------------------------------===//
//
// What the schedule of an attention means for its sizes and its memory.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "AttentionPlan.h"
#include "Vectorize/IndexBuilder.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;
using kernel::AttentionOp;

/// The floats in a cache line, which is also the widest vector.
static constexpr int64_t kLineElements = 16;

static int64_t padToLine(uint64_t count) {
  return static_cast<int64_t>(llvm::alignTo(count, kLineElements));
}

/// Returns how many heads of a group can share each load of a key.
static int64_t choosePassRows(AttentionOp op, int64_t most) {
  std::optional<int64_t> heads = getConstantIntValue(op.getHeads());
  std::optional<int64_t> groups = getConstantIntValue(op.getGroups());
  if (!heads || !groups || *groups < 1 || *heads < *groups)
    return 1;
  int64_t rows = *heads / *groups;
  return llvm::divideCeilSigned(rows, llvm::divideCeilSigned(rows, most));
}

AttentionScheduleAttr dyn::chooseSchedule(AttentionOp op,
                                          const Target &target) {
  constexpr int64_t kVectors = 3;
  constexpr int64_t kBlock = 64;
  constexpr int64_t kMaxTaskRows = 288;
  constexpr int64_t kMaxPassRows = 4;
  int64_t lanes = target.getLanes(32);
  // A tile's sums take three quarters of the registers.
  int64_t height = target.vectorRegisters >= 32 ? 8 : 4;
  // The queries and the totals of a task stay in a part of the second cache.
  auto rowBytes =
      static_cast<int64_t>((op.getDepth() + op.getWidth()) * sizeof(float));
  int64_t taskRows = std::min(target.cacheBytes / 3 / rowBytes, kMaxTaskRows);
  return AttentionScheduleAttr::get(
      op.getContext(), lanes, kVectors, height, kBlock,
      /*task_tiles=*/std::clamp<int64_t>(taskRows / (kVectors * lanes), 1, 16),
      /*few_rows=*/lanes / 2, choosePassRows(op, kMaxPassRows));
}

AttentionSizes::AttentionSizes(ImplicitLocOpBuilder &builder, AttentionOp op)
    : groups(op.getGroups()) {
  IndexBuilder math(builder);
  AttentionScheduleAttr schedule = op.getScheduleAttr();
  Value one = math.constant(1);
  for (Value size : op.getBatch())
    groups = math.multiply(groups, size);
  headsPerGroup = math.divide(op.getHeads(), math.maximum(op.getGroups(), one));
  rows = math.multiply(op.getQueries(), headsPerGroup);
  blocks = math.maximum(
      math.ceilDivide(op.getKeys(), math.constant(schedule.getBlock())), one);
  // The heads of a lone query may be many, and its groups fewer than threads.
  Value most =
      math.maximum(headsPerGroup, math.constant(schedule.getFewRows()));
  hasFewRows = builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ule,
                                                   rows, most);
}

Value dyn::buildWork(ImplicitLocOpBuilder &builder, AttentionOp op) {
  // In the units of other kernels' work.
  constexpr int64_t kSoftmaxWork = 20;
  constexpr int64_t kMemoryWork = 6;
  IndexBuilder math(builder);
  AttentionSizes sizes(builder, op);
  auto features = static_cast<int64_t>(op.getDepth() + op.getWidth());
  Value scores = math.multiply(sizes.rows, op.getKeys());
  Value moved = math.add(
      sizes.rows,
      math.multiply(math.minimum(sizes.rows, math.constant(1)), op.getKeys()));
  Value arithmetic =
      math.multiply(scores, math.constant(2 * features + kSoftmaxWork));
  return math.multiply(
      sizes.groups,
      math.add(arithmetic,
               math.multiply(moved, math.constant(kMemoryWork * features))));
}

SlotLayout::SlotLayout(AttentionOp op)
    : recordState(padToLine(op.getWidth())),
      recordElements(recordState + kLineElements) {
  AttentionScheduleAttr schedule = op.getScheduleAttr();
  int64_t lanes = schedule.getLanes();
  int64_t block = schedule.getBlock();
  int64_t depth = padToLine(op.getDepth());
  int64_t width = padToLine(op.getWidth());
  int64_t taskVectors = schedule.getVectors() * schedule.getTaskTiles();
  auto place = [&](int64_t rows, int64_t columns, int64_t columnStride = 1) {
    SlotMatrix matrix{elements, columns * columnStride, columnStride};
    elements = padToLine(elements + rows * matrix.rowStride);
    return matrix;
  };
  passQueries = place(schedule.getPassRows(), depth);
  passScores = place(schedule.getPassRows(), block);

  queryPanels = place(taskVectors, depth, lanes);
  totalPanels = place(taskVectors, width, lanes);
  scorePanels = place(schedule.getVectors(), block, lanes);
  states = place(NumStates, taskVectors * lanes);
  keys = place(block, depth);
  values = place(block, width);
  queryRows = place(lanes, depth);
  for (SlotMatrix &rows : biasRows)
    rows = place(lanes, block);
}
