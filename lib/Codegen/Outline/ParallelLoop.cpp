//===- ParallelLoop.cpp ---------------------------------------------------===//
//
// Builds the loop over the elements of a kernel.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ParallelLoop.h"

#include "Analysis/LoopSpace.h"
#include "Analysis/Loops.h"
#include "Analysis/Variation.h"
#include "Analysis/Work.h"
#include "Vectorize/IndexBuilder.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;

/// Returns true if the tiles of a long product should run on from one row of an
/// image into the next, although each of their rows then takes a division. A
/// narrow image would leave short tiles, and read the weights for every row.
static bool wrapsTiles(FormulaOp kernel, ArrayRef<int64_t> axes) {
  constexpr int64_t kMinCost = 256;
  // Each row of the tile then needs a register for its address.
  constexpr int64_t kMaxHeight = 8;
  ScheduleAttr schedule = kernel.getSchedule();
  Block &body = *kernel.getBody();
  if (axes.size() < 3 || !schedule || schedule.getLanes() == 1 ||
      schedule.getRowAxis() != axes.drop_back().back() ||
      schedule.getHeight() == 1 || schedule.getHeight() > kMaxHeight ||
      getArithmeticCost(body) < kMinCost)
    return false;
  auto differsByRow = [&](ValueRange values) {
    return llvm::any_of(llvm::seq(axes.drop_back().back() + 1),
                        [&](int64_t axis) {
                          return Variation(body, kernel.getIndex(axis))
                              .anyDependsOnIndex(values);
                        });
  };
  // The rows of a tile must agree on the weights, and on the way through.
  auto staysInStep = [&](Operation *op) {
    auto product = dyn_cast<ContractOp>(op);
    bool differs = product
                       ? differsByRow(product.getSizes())
                       : isa<kernel::ReadPanelOp, scf::IfOp, scf::ForOp>(op) &&
                             differsByRow(op->getResults());
    return differs ? WalkResult::interrupt() : WalkResult::advance();
  };
  return countPanelBytes(kernel) > 0 &&
         !body.walk(staysInStep).wasInterrupted();
}

namespace {
class LoopBuilder {
public:
  LoopBuilder(ImplicitLocOpBuilder &builder, const Stage &stage,
              ElementSink store)
      : builder(builder), math(builder), kernel(stage.kernel),
        rowAxes(stage.rowAxes), sizes(kernel.getSizes()), store(store),
        indices(sizes.size(), math.constant(0)) {}

  /// Returns how many of the last row axes can be one loop.
  size_t countMergedRowAxes() const {
    size_t first = rowAxes.size() - 1;
    while (first > 0 &&
           canMergeAxes(kernel, rowAxes[first - 1], rowAxes[first]))
      --first;
    return rowAxes.size() - first;
  }

  /// Covers the given run of rows, if there are row axes.
  void build(ValueRange outerRows = {}, Value firstRow = {}, Value rows = {}) {
    for (auto [index, axis] : llvm::zip_first(outerRows, rowAxes))
      indices[axis] = index;
    // Each loop is the index of the last axis in a group of merged ones.
    SmallVector<int64_t> axes;
    SmallVector<Value> ends;
    for (int64_t axis : llvm::seq(kernel.getType().getRank())) {
      bool isRun = rows && axis == rowAxes.back();
      if (!isRun && (isOneInteger(sizes[axis]) || kernel.isUnrolled(axis) ||
                     llvm::is_contained(rowAxes, axis)))
        continue;
      Value end = isRun ? rows : math.get(sizes[axis]);
      if (!isRun && !axes.empty() &&
          !llvm::is_contained(rowAxes, axes.back()) &&
          canMergeAxes(kernel, axes.back(), axis)) {
        axes.pop_back();
        end = math.multiply(ends.pop_back_val(), end);
      }
      axes.push_back(axis);
      ends.push_back(end);
    }
    // The outer loops that become digits of the loop over the rows.
    SmallVector<std::pair<int64_t, Value>> digits;
    if (rowAxes.empty() && wrapsTiles(kernel, axes)) {
      Value count = math.constant(1);
      for (auto [axis, end] : llvm::drop_end(llvm::zip_equal(axes, ends))) {
        digits.emplace_back(axis, end);
        count = math.multiply(count, end);
      }
      axes = {digits.back().first, axes.back()};
      ends = {count, ends.back()};
    }
    Value zero = math.constant(0);
    Value one = math.constant(1);
    if (ends.empty())
      ends.push_back(one);
    auto loop =
        scf::ParallelOp::create(builder, SmallVector<Value>(ends.size(), zero),
                                ends, SmallVector<Value>(ends.size(), one));

    if (ScheduleAttr schedule = kernel.getSchedule())
      loop->setAttr(ScheduleAttr::kName, renumber(schedule, axes));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(loop.getBody());
    for (auto [axis, index] : llvm::zip_first(axes, loop.getInductionVars()))
      indices[axis] = index;
    Value number = loop.getInductionVars().front();
    for (auto [axis, end] : llvm::reverse(digits))
      indices[axis] = math.takeDigit(number, end);
    if (rows)
      indices[rowAxes.back()] = math.add(indices[rowAxes.back()], firstRow);
    SmallVector<SmallVector<Value>> positions = unrollAxes();
    for (auto [element, position] :
         llvm::zip_equal(inlineElements(builder, kernel, positions), positions))
      store(element, position);
  }

private:
  /// Returns the schedule in terms of the loops, which end in `axes`. Where a
  /// band has no loop for the row axis, tiles have one row.
  ScheduleAttr renumber(ScheduleAttr schedule, ArrayRef<int64_t> axes) const {
    size_t rowLoops = axes.size() - (schedule.getLanes() > 1);
    std::optional<unsigned> row;
    if (rowLoops > 0)
      row = rowLoops - 1;
    DenseI64ArrayAttr heights = builder.getDenseI64ArrayAttr(1);
    if (std::optional<unsigned> axis = schedule.getRowAxis()) {
      size_t loop = llvm::lower_bound(axes, *axis) - axes.begin();
      bool isFixed = llvm::is_contained(rowAxes, *axis) &&
                     !llvm::is_contained(axes, *axis);
      if (loop < rowLoops && !isFixed)
        std::tie(row, heights) = std::pair(loop, schedule.getHeights());
    }
    return ScheduleAttr::get(builder.getContext(), schedule.getLanes(),
                             schedule.getVectors(), row, heights,
                             schedule.getTaskTiles(), schedule.getTaskColumns(),
                             schedule.getPrefetch());
  }

  SmallVector<SmallVector<Value>> unrollAxes() {
    SmallVector<SmallVector<Value>> positions = {indices};
    for (int64_t axis : kernel.getUnrolledAxes()) {
      SmallVector<SmallVector<Value>> expanded;
      for (int64_t choice : llvm::seq(kernel.getType().getDimSize(axis))) {
        Value index = math.constant(choice);
        for (const SmallVector<Value> &position : positions)
          expanded.emplace_back(position)[axis] = index;
      }
      positions = std::move(expanded);
    }
    return positions;
  }

  ImplicitLocOpBuilder &builder;
  IndexBuilder math;
  mutable FormulaOp kernel;
  ArrayRef<int64_t> rowAxes;
  SmallVector<OpFoldResult> sizes;
  ElementSink store;
  SmallVector<Value> indices;
};
} // namespace

void dyn::buildParallelLoop(ImplicitLocOpBuilder &builder, const Stage &stage,
                            ChainLoops *loops, ElementSink store) {
  LoopBuilder loop(builder, stage, store);
  if (!loops)
    return loop.build();
  loops->buildRuns(builder, stage, loop.countMergedRowAxes(),
                   [&](ValueRange outer, Value first, Value count) {
                     loop.build(outer, first, count);
                   });
}
