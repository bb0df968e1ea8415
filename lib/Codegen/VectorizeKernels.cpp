//===- VectorizeKernels.cpp -----------------------------------------------===//
//
// Replaces the loop of a kernel function by tasks, rows and vector tiles.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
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
    Value rows = getSize(schedule.rowAxis);
    Value columns = getSize(schedule.columnAxis);
    Value columnBlocks =
        schedule.columnsPerTask
            ? ceilDivide(columns, index(schedule.columnsPerTask))
            : index(1);
    SmallVector<unsigned> outerAxes;
    Value otherTasks = columnBlocks;
    for (unsigned axis : llvm::seq(loop.getNumLoops())) {
      if (axis == schedule.rowAxis || axis == schedule.columnAxis)
        continue;
      outerAxes.push_back(axis);
      otherTasks = multiply(otherTasks, getSize(axis));
    }
    Value height = index(schedule.heights.front());
    Value tileRows = ceilDivide(rows, height);
    Value rowBlocks = countRowBlocks(tileRows, otherTasks, parts);

    auto [firstTask, endTask] =
        getShare(multiply(otherTasks, rowBlocks), part, parts);
    repeat(firstTask, endTask, 1, [&](Value task) {
      auto takeDigit = [&](Value base) {
        Value digit = builder.createOrFold<arith::RemUIOp>(task, base);
        task = builder.createOrFold<arith::DivUIOp>(task, base);
        return digit;
      };
      firstColumn =
          multiply(takeDigit(columnBlocks), index(schedule.columnsPerTask));
      endColumn = schedule.columnsPerTask
                      ? minimum(addIndices(builder, firstColumn,
                                           index(schedule.columnsPerTask)),
                                columns)
                      : columns;
      auto [firstTile, endTile] =
          getShare(tileRows, takeDigit(rowBlocks), rowBlocks);
      for (unsigned axis : llvm::reverse(outerAxes))
        outerIndices.map(loop.getBody()->getArgument(axis),
                         takeDigit(getSize(axis)));
      buildRows(multiply(firstTile, height),
                minimum(multiply(endTile, height), rows));
    });
  }

private:
  Value index(int64_t value) { return buildIndex(builder, value); }
  Value multiply(Value lhs, Value rhs) {
    return builder.createOrFold<arith::MulIOp>(lhs, rhs);
  }
  Value minimum(Value lhs, Value rhs) {
    return builder.createOrFold<arith::MinUIOp>(lhs, rhs);
  }
  Value ceilDivide(Value lhs, Value rhs) {
    Value raised =
        addIndices(builder, addIndices(builder, lhs, rhs), index(-1));
    return builder.createOrFold<arith::DivUIOp>(raised, rhs);
  }
  Value getSize(std::optional<unsigned> axis) {
    return axis ? loop.getUpperBound()[*axis] : index(1);
  }
  Value getIndex(std::optional<unsigned> axis) {
    return axis ? loop.getBody()->getArgument(*axis) : Value();
  }

  std::pair<Value, Value> getShare(Value count, Value share, Value shares) {
    auto getStart = [&](Value which) {
      return builder.createOrFold<arith::DivUIOp>(multiply(count, which),
                                                  shares);
    };
    Value start = getStart(share);
    return {start, getStart(addIndices(builder, share, index(1)))};
  }

  /// Returns the end of the last whole step from `begin` towards `end`.
  Value roundDown(Value begin, Value end, int64_t step) {
    Value rest = builder.createOrFold<arith::RemUIOp>(
        builder.createOrFold<arith::SubIOp>(end, begin), index(step));
    return builder.createOrFold<arith::SubIOp>(end, rest);
  }

  void repeat(Value begin, Value end, int64_t step,
              function_ref<void(Value)> body) {
    buildFor(builder, begin, end, index(step), {},
             [&](Value position, ValueRange) {
               body(position);
               return SmallVector<Value>();
             });
  }

  /// Rows are split evenly among the parts, unless other axes give tasks
  /// enough.
  Value countRowBlocks(Value tileRows, Value otherTasks, Value parts) {
    if (isOneInteger(tileRows))
      return tileRows;
    Value blocks = schedule.tileRowsPerTask
                       ? ceilDivide(tileRows, index(schedule.tileRowsPerTask))
                       : index(1);
    Value areFew = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult,
                                         multiply(otherTasks, blocks),
                                         multiply(parts, index(kTasksPerPart)));
    return minimum(arith::SelectOp::create(
                       builder, areFew,
                       multiply(ceilDivide(blocks, parts), parts), blocks),
                   tileRows);
  }

  void buildRows(Value begin, Value end) {
    for (int64_t height : schedule.heights) {
      Value middle = roundDown(begin, end, height);
      repeat(begin, middle, height,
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
      return repeat(firstColumn, endColumn, step,
                    [&](Value column) { buildTile(column, isRagged); });
    Value middle = roundDown(firstColumn, endColumn, step);
    repeat(firstColumn, middle, step,
           [&](Value column) { buildTile(column, /*isMasked=*/false); });
    repeat(middle, endColumn, step,
           [&](Value column) { buildTile(column, /*isMasked=*/true); });
  }

  ImplicitLocOpBuilder builder;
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
    if (!function->hasAttr(dynrt::kKernelAttrName) ||
        function.getOps<scf::ParallelOp>().empty())
      return markAllAnalysesPreserved();
    // Casts of signedness meet and vanish. Canonicalization would also remove a
    // loop of one step, and with it the form of a kernel.
    (void)applyPatternsGreedily(function, FrozenRewritePatternSet());
    scf::ParallelOp loop = *function.getOps<scf::ParallelOp>().begin();
    ValueRange share = function.getArguments().take_back(2);
    LoopNestBuilder(loop, target).build(share[0], share[1]);
    loop.erase();
  }

  Target target;
};
} // namespace
