//===- ParallelLoop.cpp ---------------------------------------------------===//
//
// Builds the loop over the elements of a kernel.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ParallelLoop.h"

#include "Vectorize/IndexBuilder.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;

static constexpr size_t kMaxSelectors = 2;

namespace {
class LoopBuilder {
public:
  LoopBuilder(ImplicitLocOpBuilder &builder, const Stage &stage,
              ElementSink store)
      : builder(builder), math(builder), kernel(stage.kernel),
        rowAxes(stage.rowAxes), sizes(kernel.getSizes()), store(store),
        indices(sizes.size(), math.constant(0)) {
    for (int64_t axis : llvm::seq(kernel.getType().getRank()))
      if (selectors.size() < kMaxSelectors && kernel.isSelectorAxis(axis))
        selectors.push_back(axis);
  }

  /// Returns how many of the last row axes can be one loop.
  size_t countMergedRowAxes() const {
    size_t first = rowAxes.size() - 1;
    while (first > 0 && canMerge(rowAxes[first - 1], rowAxes[first]))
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
      if (!isRun &&
          (isOneInteger(sizes[axis]) || llvm::is_contained(selectors, axis) ||
           llvm::is_contained(rowAxes, axis)))
        continue;
      Value end = isRun ? rows : math.get(sizes[axis]);
      if (!isRun && !axes.empty() &&
          !llvm::is_contained(rowAxes, axes.back()) &&
          canMerge(axes.back(), axis)) {
        axes.pop_back();
        end = math.multiply(ends.pop_back_val(), end);
      }
      axes.push_back(axis);
      ends.push_back(end);
    }
    Value zero = math.constant(0);
    Value one = math.constant(1);
    if (ends.empty())
      ends.push_back(one);
    auto loop =
        scf::ParallelOp::create(builder, SmallVector<Value>(ends.size(), zero),
                                ends, SmallVector<Value>(ends.size(), one));

    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(loop.getBody());
    for (auto [axis, index] : llvm::zip_first(axes, loop.getInductionVars()))
      indices[axis] = index;
    if (rows)
      indices[rowAxes.back()] = math.add(indices[rowAxes.back()], firstRow);
    SmallVector<SmallVector<Value>> positions = unrollSelectors();
    for (auto [element, position] :
         llvm::zip_equal(kernel.inlineElements(builder, positions), positions))
      store(element, position);
  }

private:
  /// Returns true if two axes always advance together through whole axes of the
  /// result and of the tensors read.
  bool canMerge(int64_t outerAxis, int64_t innerAxis) const {
    auto areAdjacent = [](RankedTensorType type, int64_t outer, int64_t inner) {
      return getInnermostAxis(type.getShape().take_front(inner)) == outer;
    };
    OpBuilder host(kernel.getOperation());
    Value outer = kernel.getIndex(outerAxis);
    Value inner = kernel.getIndex(innerAxis);
    auto readsInStep = [&](Operation *user) {
      auto read = dyn_cast<tensor::ExtractOp>(user);
      if (!read || llvm::count(read.getIndices(), outer) != 1 ||
          llvm::count(read.getIndices(), inner) != 1)
        return false;
      auto getAxis = [&](Value index) {
        return llvm::find(read.getIndices(), index) - read.getIndices().begin();
      };
      return areAdjacent(read.getTensor().getType(), getAxis(outer),
                         getAxis(inner)) &&
             isEqualConstantIntOrValue(
                 getSize(host, read.getTensor(), getAxis(inner)),
                 sizes[innerAxis]);
    };
    return areAdjacent(kernel.getType(), outerAxis, innerAxis) &&
           llvm::all_of(ValueRange{outer, inner}, [&](Value index) {
             return !index || llvm::all_of(index.getUsers(), readsInStep);
           });
  }

  SmallVector<SmallVector<Value>> unrollSelectors() {
    SmallVector<SmallVector<Value>> positions = {indices};
    for (int64_t axis : selectors) {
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
  Kernel kernel;
  ArrayRef<int64_t> rowAxes;
  SmallVector<OpFoldResult> sizes;
  ElementSink store;
  SmallVector<Value> indices;
  SmallVector<int64_t> selectors;
};
} // namespace

void dyn::buildParallelLoop(ImplicitLocOpBuilder &builder, const Stage &stage,
                            Bands *bands, ElementSink store) {
  LoopBuilder loop(builder, stage, store);
  if (!bands)
    return loop.build();
  bands->buildRuns(builder, stage, loop.countMergedRowAxes(),
                   [&](ValueRange outer, Value first, Value count) {
                     loop.build(outer, first, count);
                   });
}
