//===- Schedule.cpp -------------------------------------------------------===//
//
// The one cost model that cuts kernels into tasks and tiles.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Schedule.h"
#include "Analysis/Loops.h"
#include "Analysis/Work.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"
#include "Layout/Packing.h"
#include "Vectorize/VectorBuilder.h"

using namespace mlir;
using namespace mlir::dyn;

/// Beyond this, the addresses of the rows no longer fit the scalar registers.
static constexpr int64_t kMaxTileHeight = 12;

/// How many tiles reuse a panel of weights while it is in the cache.
static constexpr int64_t kTilesPerPanel = 8;

/// Weights that do not fit the cache are used for more rows once they are
/// there, and are asked for ahead. The CPU's own prefetcher stops at each page.
static constexpr int64_t kTilesPerDistantPanel = 32;
static constexpr int64_t kPrefetchBytes = 4096;

/// The instructions per element from which a product reads its weights from
/// beyond the first cache.
static constexpr int64_t kLongProductCost = 128;

/// A transposition needs a cache line per column until it has used all of it.
static constexpr int64_t kTransposedColumnsPerTask = 128;

/// The instructions that make a part of a row worth a task of its own.
static constexpr int64_t kTaskCost = int64_t(1) << 15;

static bool hasBranches(Block &body) {
  return body.walk([](scf::IfOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

/// Returns true for a product that sums blocks of integers as floats.
static bool hasBlockDots(Block &body) {
  return body.walk([](kernel::DotOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

/// Returns true if each product of integers passes through a register on its
/// way to the sum.
static bool needsProductRegister(Block &body, const Target &target) {
  auto addsByItself = [](StringRef name) {
    const kernel::MicroKernel *row = kernel::lookupMicroKernel(name);
    return row->accumulates && !row->lhs.isFloat;
  };
  return llvm::none_of(target.dots, addsByItself) &&
         llvm::any_of(body.getOps<ContractOp>(), [](ContractOp product) {
           return isa<IntegerType>(product.getType());
         });
}

namespace {

using Loop = LoopSpace::Loop;

class Scheduler {
public:
  Scheduler(const LoopSpace &space, const Target &target, ReadCost readCost)
      : body(*space.body), target(target), readCost(readCost),
        column(space.loops.back()), outer(ArrayRef(space.loops).drop_back()),
        lanes(chooseLanes()), columns(body, column.index, lanes) {
    for (Operation *loop : getLoops(body))
      (columns.dependsOnIndex(loop) ? hasColumnLoops : hasRowLoops) = true;
  }

  ScheduleAttr choose() {
    if (column.size == 1 || !canVectorize(body, columns) ||
        (hasColumnLoops && !hasRowLoops &&
         estimateCost(body, Value(), 1, target) <
             estimateCost(body, column.index, column.size, target, readCost)))
      chooseElements();
    else
      chooseTiles();
    MLIRContext *context = column.index.getContext();
    return ScheduleAttr::get(context, lanes, vectors,
                             row ? std::optional(row->axis) : std::nullopt,
                             DenseI64ArrayAttr::get(context, heights),
                             taskTiles, taskColumns, prefetch);
  }

private:
  int64_t chooseLanes() const {
    int64_t usable = getUsableLanes(body, column.index, target);
    if (ShapedType::isDynamic(column.size))
      return usable;
    return std::clamp(static_cast<int64_t>(llvm::PowerOf2Ceil(column.size)),
                      int64_t(2), usable);
  }

  /// The few rows of a product take turns, so that each column is read once.
  void chooseElements() {
    row =
        isOuterProduct(body, column.index, lanes) ? findSharingLoop() : nullptr;
    if (!row)
      row = &column;
    lanes = 1;
  }

  void chooseTiles() {
    row = outer.empty() ? nullptr : &outer.back();
    bool isProduct = isOuterProduct(body, column.index, lanes);
    // Sliding windows share loads down the rows, so their tiles are tall.
    bool isWindow = !isProduct && !body.getOps<ContractOp>().empty();
    if (hasColumnLoops && !isWindow)
      vectors = chooseVectors(isProduct);
    if (!hasRowLoops)
      taskColumns = static_cast<int64_t>(llvm::alignTo(
          1 + kTaskCost / (1 + getArithmeticCost(body)), lanes * vectors));

    if (!hasColumnLoops) {
      if (const Loop *transposed =
              hasRowLoops ? nullptr : findTransposedLoop()) {
        row = transposed;
        heights = {kTransposedRows, 1};
        taskColumns = kTransposedColumnsPerTask;
      }
      return;
    }

    const Loop *sharing = findSharingLoop();
    if (!sharing) {
      // Several rows hide the latency of a reduction, and share overlapping
      // windows.
      if (row && !hasRowLoops && canRunDown(*row))
        chooseHeights(target.vectorRegisters / 4 / vectors);
      return;
    }
    row = sharing;
    if (isWindow)
      return chooseHeights(target.vectorRegisters / 4);

    if (hasBlockDots(body))
      return chooseBlockTiles();

    // Besides the accumulators: one row of vectors, a scalar, and any masks.
    bool needsMasks =
        ShapedType::isDynamic(column.size) && !target.hasMaskRegisters;
    taskColumns = hasRowLoops ? 0 : lanes * vectors;
    taskTiles = kTilesPerPanel;
    if (isProduct && estimatePanelBytes() > target.cacheBytes / 2) {
      taskTiles = kTilesPerDistantPanel;
      prefetch = kPrefetchBytes;
    }
    int64_t spare = needsProductRegister(body, target) ? 2 : 1;
    chooseHeights((target.vectorRegisters - spare) / vectors - 1 - needsMasks,
                  isProduct && outer.size() == 1 &&
                      getArithmeticCost(body) >= kLongProductCost);
  }

  /// Each place has two sums, and each vector of words gives two of codes.
  void chooseBlockTiles() {
    vectors = std::min<int64_t>(vectors, 2);
    taskColumns = hasRowLoops ? 0 : lanes * vectors;
    taskTiles = kTilesPerDistantPanel;
    prefetch = kPrefetchBytes;
    chooseHeights(target.vectorRegisters / 4, /*isPlainProduct=*/true);
  }

  /// Returns the size of all that the contractions read along a row.
  int64_t estimatePanelBytes() {
    int64_t bytes = 0;
    for (ContractOp contraction : body.getOps<ContractOp>())
      for (Value factor : contraction.getFactors())
        if (!columns.isUniform(factor))
          bytes += estimateSteps(contraction) *
                   factor.getType().getIntOrFloatBitWidth() / 8;
    // Winograd's algorithm has weights for each of its points.
    for (const Loop &loop : outer)
      if (&loop != row && loop.size > 0 && loop.size <= kAssumedSize &&
          !sharesVectors(loop))
        bytes = std::min<int64_t>(bytes * loop.size, INT32_MAX);
    return std::min<int64_t>(bytes, INT32_MAX) *
           (column.size > 0 ? std::min<int64_t>(column.size, INT32_MAX)
                            : kAssumedSize);
  }

  /// Narrow tiles load more per multiplication, and wide ones waste more lanes.
  int64_t chooseVectors(bool isProduct) const {
    constexpr int64_t kNarrownessPercent[] = {150, 104, 100, 100};
    int64_t most = target.vectorRegisters < 32 ? 3 : 4;
    if (needsProductRegister(body, target))
      most = target.vectorRegisters / 8;
    if (ShapedType::isDynamic(column.size))
      most = target.hasMaskRegisters && !hasBranches(body) ? 4 : 2;

    int64_t best = 1;
    uint64_t bestCost = UINT64_MAX;
    for (int64_t count : llvm::reverse(llvm::seq_inclusive<int64_t>(1, most))) {
      if (isProduct && !isOuterProduct(body, column.index, count * lanes))
        continue;
      if (ShapedType::isDynamic(column.size))
        return count;
      uint64_t cost = llvm::alignTo(column.size, count * lanes) *
                      kNarrownessPercent[count - 1];
      if (cost < bestCost)
        std::tie(best, bestCost) = std::pair(count, cost);
    }
    return best;
  }

  /// Each further height reads the weights again, which is all the time that a
  /// plain product of few rows takes.
  void chooseHeights(int64_t tallest, bool isPlainProduct = false) {
    tallest = std::clamp<int64_t>(tallest, 1, kMaxTileHeight);
    heights = {tallest};
    SmallVector<int64_t> shorter = {std::max<int64_t>(tallest / 3, 2), 1};
    if (isPlainProduct)
      shorter = {4, 3, 2, 1};
    for (int64_t height : shorter)
      if (height < heights.back())
        heights.push_back(height);
  }

  bool canRunDown(const Loop &loop) const {
    Variation rows(body, loop.index);
    return !findUnevenLoop(body, rows);
  }

  /// Returns true if the reductions share vector loads along `loop`.
  bool sharesVectors(const Loop &loop) {
    Variation rows(body, loop.index);
    return llvm::any_of(getReadsInLoops(body), [&](Operation *read) {
      return !columns.isUniform(read->getResult(0)) &&
             !rows.dependsOnIndex(read);
    });
  }

  const Loop *findSharingLoop() {
    for (const Loop &loop : llvm::reverse(outer))
      if (sharesVectors(loop) && canRunDown(loop))
        return &loop;
    return nullptr;
  }

  /// Returns a loop along which a read that is strided along the columns is
  /// contiguous.
  const Loop *findTransposedLoop() {
    for (const Loop &loop : llvm::reverse(outer)) {
      Variation rows(body, loop.index);
      if ((ShapedType::isDynamic(loop.size) || loop.size >= kTransposedRows) &&
          llvm::any_of(body, [&](Operation &op) {
            return isRead(&op) && isTransposedRead(&op, rows, columns);
          }))
        return &loop;
    }
    return nullptr;
  }

  Block &body;
  const Target &target;
  ReadCost readCost;
  const Loop &column;
  ArrayRef<Loop> outer;

  int64_t lanes;
  Variation columns;
  /// Whether there are reductions that differ along a row, and that do not.
  bool hasColumnLoops = false;
  bool hasRowLoops = false;

  int64_t vectors = 1;
  const Loop *row = nullptr;
  SmallVector<int64_t> heights = {1};
  int64_t taskTiles = 0;
  int64_t taskColumns = 0;
  int64_t prefetch = 0;
};

} // namespace

ScheduleAttr dyn::chooseSchedule(const LoopSpace &space, const Target &target,
                                 ReadCost readCost) {
  if (!space.loops.empty())
    return Scheduler(space, target, readCost).choose();
  MLIRContext *context = space.body->getParentOp()->getContext();
  return ScheduleAttr::get(context, /*lanes=*/1, /*vectors=*/1, std::nullopt,
                           DenseI64ArrayAttr::get(context, 1), /*task_tiles=*/0,
                           /*task_columns=*/0, /*prefetch=*/0);
}

void dyn::setSchedule(FormulaOp kernel, const Target &target) {
  kernel->setAttr(ScheduleAttr::kName,
                  chooseSchedule(LoopSpace::get(kernel), target));
}

void dyn::scheduleForPacking(FormulaOp kernel, const Target &target) {
  auto getReadCost = [&](Operation *read, Access access) {
    return willBePacked(read, kernel, kernel.getInnermostAxis())
               ? kPackedReadCost
               : getDefaultReadCost(read, access);
  };
  kernel->setAttr(ScheduleAttr::kName,
                  chooseSchedule(LoopSpace::get(kernel), target, getReadCost));
}

LogicalResult dyn::checkSchedule(Operation *op, const LoopSpace &space,
                                 ScheduleAttr schedule) {
  const Loop *row =
      schedule.getRowAxis() ? space.find(*schedule.getRowAxis()) : nullptr;
  if (schedule.getRowAxis() && !row)
    return op->emitOpError("has no loop for its row_axis");
  if (schedule.getLanes() == 1)
    return success();
  if (space.loops.empty() || row == &space.loops.back())
    return op->emitOpError("has no loop left for its columns");

  Variation columns(*space.body, space.loops.back().index,
                    schedule.getColumns());
  Operation *scalar = findScalarOp(*space.body, columns);
  if (!scalar && schedule.getHeight() > 1) {
    Variation rows(*space.body, row->index);
    scalar = findUnevenLoop(*space.body, rows);
  }
  if (!scalar)
    return success();
  InFlightDiagnostic error =
      op->emitOpError("cannot run in the tiles of its schedule");
  error.attachNote(scalar->getLoc()) << "this op takes one element at a time";
  return error;
}
