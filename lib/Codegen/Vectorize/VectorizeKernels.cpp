//===- VectorizeKernels.cpp -----------------------------------------------===//
//
// Replaces the loop of a kernel function by tasks, rows and vector tiles.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Loops.h"
#include "Attention/AttentionEmitter.h"
#include "BlockSums.h"
#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "IndexBuilder.h"
#include "LowerKernelOps.h"
#include "Schedule/Schedule.h"
#include "Schedule/TargetAttr.h"
#include "SkipPadding.h"
#include "TileEmitter.h"
#include "VectorBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_VECTORIZEKERNELSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// With this many tasks per part, their uneven number no longer matters.
static constexpr int64_t kTasksPerPart = 4;

/// More parts than this are many for each thread, which even out.
static constexpr int64_t kFewParts = 8;

namespace {
/// Builds, for a share of the tasks:
///
///   for task (outer indices, block of rows, block of columns)
///     for rows of each tile height
///       what is the same along a row
///       for tiles
///
/// The runtime launches no kernel whose result is empty, so no size is 0.
class LoopNestBuilder {
public:
  LoopNestBuilder(scf::ParallelOp loop, const Target &target)
      : builder(loop.getLoc(), loop), target(target), loop(loop),
        schedule(loop->getAttrOfType<ScheduleAttr>(ScheduleAttr::kName)),
        width{schedule.getLanes(), schedule.getVectors()},
        rowAxis(schedule.getRowAxis()),
        heights(schedule.getHeights().asArrayRef()) {
    if (width.lanes > 1)
      columnAxis = loop.getNumLoops() - 1;
    // Even heights leave no short tile at the end.
    if (int64_t rows = getConstantIntValue(getSize(rowAxis)).value_or(0);
        rows > 0 && hasLoops(*loop.getBody())) {
      int64_t height = llvm::divideCeilSigned(
          rows, llvm::divideCeilSigned(rows, heights.front()));
      heights = {height};
      if (rows % height != 0)
        heights.push_back(rows % height);
    }
  }

  void build(Value part, Value parts) {
    skipPadding(*loop.getBody(), {getIndex(rowAxis), getIndex(columnAxis)});
    Variation lanes(*loop.getBody(), getIndex(columnAxis), width.getColumns());
    masksAllTiles =
        llvm::any_of(getLoops(*loop.getBody()), [&](Operation *nested) {
          return lanes.dependsOnIndex(nested);
        });
    blockSums(*loop.getBody(), lanes, target);
    Value rows = getSize(rowAxis);
    Value columns = getSize(columnAxis);
    Value columnBlocks =
        schedule.getTaskColumns()
            ? math.ceilDivide(columns, math.constant(schedule.getTaskColumns()))
            : math.constant(1);
    SmallVector<unsigned> outerAxes;
    Value otherTasks = columnBlocks;
    for (unsigned axis : llvm::seq(loop.getNumLoops())) {
      if (axis == rowAxis || axis == columnAxis)
        continue;
      outerAxes.push_back(axis);
      otherTasks = math.multiply(otherTasks, getSize(axis));
    }
    Value height = math.constant(heights.front());
    Value tileRows = math.ceilDivide(rows, height);
    Value rowBlocks = countRowBlocks(tileRows, otherTasks, parts);

    auto [firstTask, endTask] =
        math.getShare(math.multiply(otherTasks, rowBlocks), part, parts);
    math.repeat(firstTask, endTask, math.constant(1), [&](Value task) {
      auto takeDigit = [&](Value base) { return math.takeDigit(task, base); };
      firstColumn = math.multiply(takeDigit(columnBlocks),
                                  math.constant(schedule.getTaskColumns()));
      endColumn =
          schedule.getTaskColumns()
              ? math.minimum(
                    addIndices(builder, firstColumn,
                               math.constant(schedule.getTaskColumns())),
                    columns)
              : columns;
      auto [firstTile, endTile] =
          math.getShare(tileRows, takeDigit(rowBlocks), rowBlocks);
      for (unsigned axis : llvm::reverse(outerAxes))
        outerIndices.map(loop.getBody()->getArgument(axis),
                         takeDigit(getSize(axis)));
      buildRows(math.multiply(firstTile, height),
                math.minimum(math.multiply(endTile, height), rows));
    });
  }

private:
  Value getSize(std::optional<unsigned> axis) {
    return axis ? loop.getUpperBound()[*axis] : math.constant(1);
  }
  Value getIndex(std::optional<unsigned> axis) {
    return axis ? loop.getBody()->getArgument(*axis) : Value();
  }

  /// Returns the exponent of the largest power of two up to a positive `index`.
  Value buildLog2(Value index) {
    Value word =
        arith::IndexCastOp::create(builder, builder.getI64Type(), index);
    Value zeros = arith::IndexCastOp::create(
        builder, builder.getIndexType(),
        mlir::math::CountLeadingZerosOp::create(builder, word));
    return math.subtract(math.constant(63), zeros);
  }

  /// Returns the share of the next panel that the tile at `firstRow` asks for.
  Value getPrefetchShare(Value firstRow) {
    Value tile = math.divide(math.subtract(firstRow, taskRow),
                             math.constant(heights.front()));
    Value shares = arith::ShLIOp::create(builder, math.constant(1), shareBits);
    return math.minimum(tile, math.subtract(shares, math.constant(1)));
  }

  /// Returns the end of the last whole step from `begin` towards `end`.
  Value roundDown(Value begin, Value end, int64_t step) {
    Value length = math.subtract(end, begin);
    return math.subtract(end, math.remainder(length, math.constant(step)));
  }

  /// Rows are split evenly among the parts, unless other axes give tasks
  /// enough.
  Value countRowBlocks(Value tileRows, Value otherTasks, Value parts) {
    if (isOneInteger(tileRows))
      return tileRows;
    Value blocks =
        schedule.getTaskTiles()
            ? math.ceilDivide(tileRows, math.constant(schedule.getTaskTiles()))
            : math.constant(1);
    Value enough = math.minimum(
        math.multiply(parts, math.constant(kTasksPerPart)),
        math.maximum(parts, math.constant(kFewParts * kTasksPerPart)));
    // Each block of rows reads its weights anew.
    if (schedule.getPrefetch())
      enough = math.maximum(math.divide(parts, math.constant(kTasksPerPart)),
                            math.minimum(enough, math.constant(kFewParts)));
    Value areFew =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ult,
                              math.multiply(otherTasks, blocks), enough);
    Value unit =
        math.minimum(parts, math.maximum(math.ceilDivide(parts, otherTasks),
                                         math.constant(kFewParts)));
    return math.minimum(arith::SelectOp::create(
                            builder, areFew,
                            math.multiply(math.ceilDivide(blocks, unit), unit),
                            blocks),
                        tileRows);
  }

  void buildRows(Value begin, Value end) {
    if (schedule.getPrefetch()) {
      // As many shares as tiles, rounded down to a power of two.
      Value tiles = math.maximum(math.divide(math.subtract(end, begin),
                                             math.constant(heights.front())),
                                 math.constant(1));
      shareBits = buildLog2(tiles);
      taskRow = begin;
    }
    for (int64_t height : heights) {
      Value middle = roundDown(begin, end, height);
      math.repeat(begin, middle, math.constant(height),
                  [&](Value firstRow) { buildTiles(firstRow, height); });
      begin = middle;
    }
  }

  void buildTiles(Value firstRow, int64_t height) {
    auto getOuter = [&](Value value) {
      return outerIndices.lookupOrDefault(value);
    };
    TileEmitter emitter(builder, target, *loop.getBody(), getOuter,
                        getIndex(columnAxis), width,
                        /*isAligned=*/true, getIndex(rowAxis));
    // The loop of a single row is so short that the CPU runs ahead by itself.
    if (height > 1 && schedule.getPrefetch())
      emitter.setPrefetch(
          {schedule.getPrefetch(),
           height == heights.front() ? getPrefetchShare(firstRow) : Value(),
           shareBits});
    emitter.startRows(firstRow, height);
    Value isInterior = height > 2 ? emitter.assumeInterior() : Value();
    if (!isInterior)
      return buildColumns(emitter);
    buildIf(
        builder, isInterior, TypeRange(),
        [&] {
          buildColumns(emitter);
          return SmallVector<Value>();
        },
        [&] {
          // Only unusually wide padding leads here.
          math.repeat(firstRow, math.add(firstRow, math.constant(height)),
                      math.constant(1), [&](Value row) { buildTiles(row, 1); });
          return SmallVector<Value>();
        });
  }

  void buildColumns(TileEmitter &emitter) {
    Value columns = getSize(columnAxis);
    auto buildTile = [&](Value column, bool isMasked) {
      emitter.startTile(column, isMasked ? columns : Value());
      for (auto store : loop.getBody()->getOps<memref::StoreOp>())
        emitter.emitStores(store);
    };

    int64_t step = width.getColumns();
    std::optional<int64_t> size = getConstantIntValue(columns);
    bool isRagged = step > 1 && (!size || *size % step != 0);
    if (schedule.getTaskColumns() == step)
      return buildTile(firstColumn, isRagged);
    if (!isRagged || masksAllTiles)
      return math.repeat(firstColumn, endColumn, math.constant(step),
                         [&](Value column) { buildTile(column, isRagged); });
    Value middle = roundDown(firstColumn, endColumn, step);
    math.repeat(firstColumn, middle, math.constant(step),
                [&](Value column) { buildTile(column, /*isMasked=*/false); });
    math.repeat(middle, endColumn, math.constant(step),
                [&](Value column) { buildTile(column, /*isMasked=*/true); });
  }

  ImplicitLocOpBuilder builder;
  IndexBuilder math{builder};
  const Target &target;
  scf::ParallelOp loop;
  ScheduleAttr schedule;
  TileWidth width;
  std::optional<unsigned> rowAxis;
  /// Absent if the kernel's elements are computed one at a time.
  std::optional<unsigned> columnAxis;
  SmallVector<int64_t> heights;
  /// Whether every tile is masked, rather than one extra tile for the tail.
  bool masksAllTiles = false;
  IRMapping outerIndices;
  Value firstColumn;
  Value endColumn;
  /// Of the current task, if it prefetches.
  Value taskRow;
  Value shareBits;
};

struct VectorizeKernelsPass final
    : dyn::impl::VectorizeKernelsPassBase<VectorizeKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!function->hasAttr(dynrt::kKernelAttrName))
      return markAllAnalysesPreserved();
    FailureOr<Target> target = getTarget(function, features);
    if (failed(target))
      return signalPassFailure();
    WalkResult scheduled =
        function.walk([&](scf::ParallelOp loop) -> WalkResult {
          LoopSpace space = LoopSpace::get(loop);
          if (auto given =
                  loop->getAttrOfType<ScheduleAttr>(ScheduleAttr::kName))
            return checkSchedule(loop, space, given);
          loop->setAttr(ScheduleAttr::kName, chooseSchedule(space, *target));
          return success();
        });
    if (scheduled.wasInterrupted())
      return signalPassFailure();

    expandContractions(function);
    // Casts of signedness meet and vanish. Canonicalization would also remove a
    // loop of one step, and with it the form of a kernel.
    (void)applyPatternsGreedily(function, FrozenRewritePatternSet());
    function.walk([&](scf::ParallelOp loop) {
      SmallVector<Value> own(function.getArguments().take_back(2));
      // The loops around the stages of a chain have shared out the work.
      if (ImplicitLocOpBuilder builder(loop.getLoc(), loop);
          loop->getParentOp() != function)
        own = {buildIndex(builder, 0), buildIndex(builder, 1)};
      LoopNestBuilder(loop, *target).build(own[0], own[1]);
      loop.erase();
    });
    ValueRange share = function.getArguments().take_back(2);
    for (kernel::AttentionOp attention :
         llvm::to_vector(function.getOps<kernel::AttentionOp>()))
      if (failed(emitAttention(attention, *target, share[0], share[1])))
        return signalPassFailure();
    lowerReadsAndDots(function, *target);
  }
};
} // namespace
