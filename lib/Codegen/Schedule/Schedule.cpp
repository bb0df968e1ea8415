//===- Schedule.cpp -------------------------------------------------------===//
//
// Decides how a kernel's iterations are grouped into tiles and tasks.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Schedule.h"

#include "Analysis/Kernel.h"
#include "VectorCost.h"
#include "Vectorize/VectorBuilder.h"

using namespace mlir;
using namespace mlir::dyn;

/// Beyond this, the addresses of the rows no longer fit the scalar registers.
static constexpr int64_t kMaxTileHeight = 12;
/// The widths of a tile in vectors, best first. The first needs 32 registers.
static constexpr int64_t kTileVectors[] = {4, 3, 2, 1};
/// How many tiles reuse a panel of weights while it is in the cache.
static constexpr int64_t kTilesPerPanel = 8;
/// The instructions per element from which a product reads its weights from
/// beyond the first cache.
static constexpr int64_t kLongProductCost = 512;
/// A transposition needs a cache line per column until it has used all of it.
static constexpr int64_t kTransposedColumnsPerTask = 128;
/// The instructions that make a part of a row worth a task of its own.
static constexpr int64_t kTaskCost = int64_t(1) << 15;

static int64_t chooseLanes(Block &body, Value index, int64_t size,
                           const Target &target) {
  int64_t lanes = getUsableLanes(body, index, target);
  if (ShapedType::isDynamic(size))
    return lanes;
  return std::clamp(static_cast<int64_t>(llvm::PowerOf2Ceil(size)), int64_t(2),
                    lanes);
}

/// Returns true for a product of a scalar per row with a vector per column.
static bool isOuterProduct(Block &body, Variation &columns) {
  return llvm::any_of(getReadsInLoops(body), [&](Operation *read) {
    return columns.isUniform(read->getResult(0));
  });
}

static bool hasBranches(Block &body) {
  return body.walk([](scf::IfOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

TileWidth dyn::chooseTileWidth(Block &body, Value index, int64_t size,
                               const Target &target) {
  int64_t lanes = chooseLanes(body, index, size, target);
  Variation columns(body, index, lanes);
  // Sliding windows share loads down the rows, so their tiles are tall instead.
  if (!isOuterProduct(body, columns) && getReadsInLoops(body).size() > 1)
    return {lanes, 1};
  int64_t groupSize = getGroupSize(body, index);
  if (ShapedType::isDynamic(size) && groupSize == 0)
    return {lanes, target.hasMaskRegisters && !hasBranches(body) ? 4 : 2};

  // Narrow tiles load more per multiplication, and wide ones waste more lanes.
  auto getCost = [&](int64_t vectors) {
    constexpr int64_t kNarrownessPercent[] = {150, 104, 100, 100};
    if (groupSize % (vectors * lanes) != 0)
      return std::numeric_limits<uint64_t>::max();
    return llvm::alignTo(groupSize ? groupSize : size, vectors * lanes) *
           kNarrownessPercent[vectors - 1];
  };
  auto candidates =
      ArrayRef(kTileVectors).drop_front(target.vectorRegisters < 32);
  return {lanes, *llvm::min_element(candidates, [&](int64_t lhs, int64_t rhs) {
            return getCost(lhs) < getCost(rhs);
          })};
}

/// Returns the last axis along which the loops of the body share vector loads.
static std::optional<unsigned> findSharingAxis(scf::ParallelOp loop,
                                               Variation &columns) {
  Block &body = *loop.getBody();
  SmallVector<Operation *> reads = getReadsInLoops(body);
  for (unsigned axis : llvm::reverse(llvm::seq(loop.getNumLoops() - 1))) {
    Variation rows(body, body.getArgument(axis));
    auto isShared = [&](Operation *read) {
      return !columns.isUniform(read->getResult(0)) &&
             !rows.dependsOnIndex(read->getResult(0));
    };
    if (llvm::any_of(reads, isShared) && canVectorize(body, rows))
      return axis;
  }
  return std::nullopt;
}

/// Returns an axis along which a load that is strided along the columns is
/// contiguous.
static std::optional<unsigned> findTransposedAxis(scf::ParallelOp loop,
                                                  Variation &columns) {
  Block &body = *loop.getBody();
  for (unsigned axis : llvm::reverse(llvm::seq(loop.getNumLoops() - 1))) {
    Variation rows(body, body.getArgument(axis));
    if (getConstantIntValue(loop.getUpperBound()[axis])
                .value_or(kAssumedSize) >= kTransposedRows &&
        llvm::any_of(body.getOps<memref::LoadOp>(), [&](memref::LoadOp load) {
          return isTransposedLoad(load, rows, columns);
        }))
      return axis;
  }
  return std::nullopt;
}

/// Each further height reads the weights again, which is all the time that a
/// plain product of few rows takes.
static SmallVector<int64_t> chooseHeights(int64_t tallest, int64_t rows,
                                          bool isPlainProduct = false) {
  if (tallest <= 1)
    return {1};
  if (ShapedType::isDynamic(rows) && isPlainProduct) {
    SmallVector<int64_t> heights = {tallest};
    llvm::append_range(heights, llvm::reverse(llvm::seq<int64_t>(
                                    1, std::min<int64_t>(tallest, 5))));
    return heights;
  }
  if (ShapedType::isDynamic(rows)) {
    SmallVector<int64_t> heights = {tallest, std::max<int64_t>(tallest / 3, 2),
                                    1};
    heights.erase(llvm::unique(heights), heights.end());
    return heights;
  }
  // Even heights leave no short tile at the end.
  auto height = static_cast<int64_t>(
      llvm::divideCeil(rows, llvm::divideCeil(rows, tallest)));
  if (rows % height == 0)
    return {height};
  return {height, rows % height};
}

Schedule Schedule::choose(scf::ParallelOp loop, const Target &target) {
  Block &body = *loop.getBody();
  auto getSize = [&](unsigned axis) {
    int64_t size = getConstantIntValue(loop.getUpperBound()[axis]).value_or(0);
    return size > 0 ? size : ShapedType::kDynamic;
  };
  unsigned last = loop.getNumLoops() - 1;
  Value index = body.getArgument(last);
  int64_t size = getSize(last);

  Schedule schedule;
  Variation columns(body, index, chooseLanes(body, index, size, target));
  auto loops = body.getOps<scf::ForOp>();
  auto isPerColumn = [&](scf::ForOp nested) {
    return columns.dependsOnIndex(nested.getResult(0));
  };
  bool hasRowLoops = !llvm::all_of(loops, isPerColumn);
  bool hasColumnLoops = llvm::any_of(loops, isPerColumn);
  bool vectorizes = canVectorize(body, columns);
  if (size == 1 || !vectorizes ||
      (hasColumnLoops && !hasRowLoops &&
       estimateCost(body, Value(), 1, target) <
           estimateCost(body, index, size, target))) {
    schedule.rowAxis = last;
    return schedule;
  }

  schedule.columnAxis = last;
  if (last > 0)
    schedule.rowAxis = last - 1;
  schedule.width = hasColumnLoops
                       ? chooseTileWidth(body, index, size, target)
                       : TileWidth{chooseLanes(body, index, size, target), 1};
  int64_t tileColumns = schedule.width.getColumns();
  schedule.masksAllTiles = hasColumnLoops && (ShapedType::isDynamic(size) ||
                                              size % tileColumns != 0);
  if (!hasRowLoops)
    schedule.columnsPerTask = static_cast<int64_t>(llvm::alignTo(
        1 + kTaskCost / (1 + getArithmeticCost(body)), tileColumns));

  if (std::optional<unsigned> axis =
          loops.empty() ? findTransposedAxis(loop, columns) : std::nullopt) {
    schedule.rowAxis = axis;
    schedule.heights = {kTransposedRows};
    if (ShapedType::isDynamic(getSize(*axis)) ||
        getSize(*axis) % kTransposedRows != 0)
      schedule.heights.push_back(1);
    schedule.columnsPerTask = kTransposedColumnsPerTask;
    return schedule;
  }

  std::optional<unsigned> sharingAxis =
      hasColumnLoops ? findSharingAxis(loop, columns) : std::nullopt;
  if (!sharingAxis) {
    // Several rows hide the latency of a reduction, and share overlapping
    // windows.
    if (hasColumnLoops && !hasRowLoops && last > 0) {
      Variation rows(body, body.getArgument(last - 1));
      if (canVectorize(body, rows))
        schedule.heights =
            chooseHeights(target.vectorRegisters / 4 / schedule.width.vectors,
                          getSize(last - 1));
    }
    return schedule;
  }
  schedule.rowAxis = sharingAxis;
  int64_t tallest = target.vectorRegisters / 4;
  if (isOuterProduct(body, columns)) {
    // Besides the accumulators: one row of vectors, a scalar, and any masks.
    int64_t vectors = schedule.width.vectors;
    bool needsMasks = ShapedType::isDynamic(size) && !target.hasMaskRegisters;
    tallest = (target.vectorRegisters - 1) / vectors - 1 - needsMasks;
    schedule.columnsPerTask = hasRowLoops ? 0 : tileColumns;
    schedule.tileRowsPerTask = kTilesPerPanel;
  }
  bool isPlainProduct = last == 1 && isOuterProduct(body, columns) &&
                        getArithmeticCost(body) >= kLongProductCost;
  schedule.heights = chooseHeights(std::min(tallest, kMaxTileHeight),
                                   getSize(*sharingAxis), isPlainProduct);
  return schedule;
}
