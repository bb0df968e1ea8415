//===- ScatterRows.cpp ----------------------------------------------------===//
//
// Makes a scatter whose indices repeat along rows move whole rows.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/Passes.h"
#include "SizedBuilder.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_SCATTERROWSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// The indices are a `DynamicOp`, or its static form, of `source`. Its `sizes`
/// are aligned at the last axis, and are those of the result where `source`
/// has 1.
template <typename DynamicOp>
static void dropRepeatedAxes(ScatterElementsOp op, Value source,
                             ArrayRef<OpFoldResult> mixedSizes) {
  ShapeContext shapes;
  Shape kept = shapes.getShape(source);
  Shape sizes = llvm::map_to_vector<4>(
      mixedSizes, [&](OpFoldResult size) { return shapes.getValue(size); });
  Shape updates = shapes.getShape(op.getUpdates());
  size_t rank = op.getIndices().getType().getRank();
  size_t newRank = rank;
  SmallVector<int64_t> unitAxes;
  Condition fits = shapes.getTruth(true);
  while (newRank > op.getAxis() + 1 && (kept.empty() || kept.back().is(1))) {
    Size size = sizes.empty() ? shapes.getConstant(1) : sizes.pop_back_val();
    fits = fits && eq(size, updates[--newRank]);
    if (kept.empty())
      continue;
    kept.pop_back();
    unitAxes.insert(unitAxes.begin(), static_cast<int64_t>(kept.size()));
  }
  if (newRank == rank || fits.isFalse())
    return;

  SizedBuilder builder(op, shapes);
  Value indices = builder.make<SqueezeOp>(kept.size(), source, unitAxes);
  indices = builder.make<DynamicOp>(newRank, indices, builder.emit(sizes));
  op.getIndicesMutable().assign(builder.guard(
      indices,
      {fits, SizeMessage("the indices do not match the updates ") << updates}));
}

namespace {
struct ScatterRowsPass final : dyn::impl::ScatterRowsPassBase<ScatterRowsPass> {
  void runOnOperation() override {
    getOperation()->walk([](ScatterElementsOp op) {
      Operation *indices = op.getIndices().getDefiningOp();
      if (!indices)
        return;
      TypeSwitch<Operation *>(indices)
          .Case<BroadcastOp, DynamicBroadcastOp>([&](auto broadcast) {
            dropRepeatedAxes<DynamicBroadcastOp>(op, broadcast.getInput(),
                                                 broadcast.getMixedSizes());
          })
          .Case<TileOp, DynamicTileOp>([&](auto tile) {
            dropRepeatedAxes<DynamicTileOp>(op, tile.getInput(),
                                            tile.getMixedRepeats());
          });
    });
  }
};
} // namespace
