//===- VectorizeKernels.cpp -----------------------------------------------===//
//
// Replaces the loop of a kernel function by tasks, rows and vector tiles.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BlockSums.h"
#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "IndexBuilder.h"
#include "SkipPadding.h"
#include "TileEmitter.h"
#include "VectorBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_VECTORIZEKERNELSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// With this many tasks per part, their uneven number no longer matters.
static constexpr int64_t kTasksPerPart = 4;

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
        schedule(Schedule::choose(loop, target)) {}

  void build(Value part, Value parts) {
    skipPadding(*loop.getBody(),
                {getIndex(schedule.rowAxis), getIndex(schedule.columnAxis)});
    Variation lanes(*loop.getBody(), getIndex(schedule.columnAxis),
                    schedule.width.getColumns());
    blockSums(*loop.getBody(), lanes, target);
    Value rows = getSize(schedule.rowAxis);
    Value columns = getSize(schedule.columnAxis);
    Value columnBlocks =
        schedule.columnsPerTask
            ? math.ceilDivide(columns, math.constant(schedule.columnsPerTask))
            : math.constant(1);
    SmallVector<unsigned> outerAxes;
    Value otherTasks = columnBlocks;
    for (unsigned axis : llvm::seq(loop.getNumLoops())) {
      if (axis == schedule.rowAxis || axis == schedule.columnAxis)
        continue;
      outerAxes.push_back(axis);
      otherTasks = math.multiply(otherTasks, getSize(axis));
    }
    Value height = math.constant(schedule.heights.front());
    Value tileRows = math.ceilDivide(rows, height);
    Value rowBlocks = countRowBlocks(tileRows, otherTasks, parts);

    auto [firstTask, endTask] =
        math.getShare(math.multiply(otherTasks, rowBlocks), part, parts);
    math.repeat(firstTask, endTask, math.constant(1), [&](Value task) {
      auto takeDigit = [&](Value base) { return math.takeDigit(task, base); };
      firstColumn = math.multiply(takeDigit(columnBlocks),
                                  math.constant(schedule.columnsPerTask));
      endColumn =
          schedule.columnsPerTask
              ? math.minimum(addIndices(builder, firstColumn,
                                        math.constant(schedule.columnsPerTask)),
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
        schedule.tileRowsPerTask
            ? math.ceilDivide(tileRows, math.constant(schedule.tileRowsPerTask))
            : math.constant(1);
    Value areFew = arith::CmpIOp::create(
        builder, arith::CmpIPredicate::ult, math.multiply(otherTasks, blocks),
        math.multiply(parts, math.constant(kTasksPerPart)));
    return math.minimum(
        arith::SelectOp::create(
            builder, areFew,
            math.multiply(math.ceilDivide(blocks, parts), parts), blocks),
        tileRows);
  }

  void buildRows(Value begin, Value end) {
    for (int64_t height : schedule.heights) {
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
                        getIndex(schedule.columnAxis), schedule.width,
                        /*isAligned=*/true, getIndex(schedule.rowAxis));
    emitter.startRows(firstRow, height);
    Value columns = getSize(schedule.columnAxis);
    auto buildTile = [&](Value column, bool isMasked) {
      emitter.startTile(column, isMasked ? columns : Value());
      for (auto store : loop.getBody()->getOps<memref::StoreOp>())
        emitter.emitStores(store);
    };

    int64_t step = schedule.width.getColumns();
    std::optional<int64_t> size = getConstantIntValue(columns);
    bool isRagged = step > 1 && (!size || *size % step != 0);
    if (schedule.columnsPerTask == step)
      return buildTile(firstColumn, isRagged);
    if (!isRagged || schedule.masksAllTiles)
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
  Schedule schedule;
  IRMapping outerIndices;
  Value firstColumn;
  Value endColumn;
};

struct VectorizeKernelsPass final
    : dyn::impl::VectorizeKernelsPassBase<VectorizeKernelsPass> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *) override {
    target = Target::fromFeatures(features);
    return success();
  }

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!function->hasAttr(dynrt::kKernelAttrName))
      return markAllAnalysesPreserved();
    // Casts of signedness meet and vanish. Canonicalization would also remove a
    // loop of one step, and with it the form of a kernel.
    (void)applyPatternsGreedily(function, FrozenRewritePatternSet());
    function.walk([&](scf::ParallelOp loop) {
      SmallVector<Value> share(function.getArguments().take_back(2));
      // The loops around the stages of a chain have shared out the work.
      if (ImplicitLocOpBuilder builder(loop.getLoc(), loop);
          loop->getParentOp() != function)
        share = {buildIndex(builder, 0), buildIndex(builder, 1)};
      LoopNestBuilder(loop, target).build(share[0], share[1]);
      loop.erase();
    });
  }

  Target target;
};
} // namespace
