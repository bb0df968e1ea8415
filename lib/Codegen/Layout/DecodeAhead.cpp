//===- DecodeAhead.cpp ----------------------------------------------------===//
//
// Decoding in registers is repeated for each tile of rows, and leaves a tall
// tile too few registers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DecodeAhead.h"
#include "Analysis/Loops.h"
#include "Packing.h"
#include "Schedule/Schedule.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;
using kernel::ReadPanelOp;

/// The rows that pay for storing the decoded weights and reading them back.
static constexpr int64_t kLeastRows = 16;

namespace {
struct DecodedFactor {
  OpOperand *use;
  /// What it is computed by, producers first.
  SmallVector<Operation *> ops;
  SmallVector<ReadPanelOp> reads;
};
} // namespace

static std::optional<DecodedFactor> matchFactor(OpOperand &use,
                                                FormulaOp kernel) {
  Block *body = use.getOwner()->getBlock();
  // Of the kernel's indices, only the column counts, as a place in a panel.
  auto isUnfit = [&](OpOperand &operand) {
    std::optional<int64_t> axis = getAxisOfIndex(kernel, operand.get());
    return axis && (*axis != kernel.getInnermostAxis() ||
                    !llvm::all_of(operand.getOwner()->getUsers(),
                                  llvm::IsaPred<ReadPanelOp>));
  };
  DecodedFactor factor{&use, {}, {}};
  for (Operation *op : getProducers(kernel, use.get())) {
    if (op->getNumRegions() > 0 || llvm::any_of(op->getOpOperands(), isUnfit))
      return std::nullopt;
    if (isRead(op)) {
      auto read = dyn_cast<ReadPanelOp>(op);
      if (!read || !matchPattern(read.getSource(), m_Constant()))
        return std::nullopt;
      factor.reads.push_back(read);
    }
    factor.ops.push_back(op);
  }
  // Widening a float is as cheap as a load; only words are worth decoding.
  auto isWord = [](ReadPanelOp read) { return read.getType().isInteger(32); };
  if (!use.get().getType().isF32() || llvm::none_of(factor.reads, isWord) ||
      llvm::any_of(getLoopAxes(body->getParentOp()),
                   [](LoopAxis axis) { return !axis.getStaticSize(); }))
    return std::nullopt;
  return factor;
}

static void storeInPanels(const DecodedFactor &factor, FormulaOp kernel,
                          const Target &target) {
  Operation *yield = factor.use->getOwner();
  SmallVector<LoopAxis> loops = getLoopAxes(yield->getParentOp());
  ReadPanelOp first = factor.reads.front();
  ArrayRef<int64_t> shape =
      cast<ShapedType>(first.getSource().getType()).getShape();

  ImplicitLocOpBuilder builder(first.getLoc(), kernel);
  SmallVector<OpFoldResult> sizes = {builder.getIndexAttr(shape.front())};
  for (LoopAxis axis : loops)
    sizes.push_back(getAsOpFoldResult(axis.size));
  sizes.push_back(builder.getIndexAttr(shape.back()));
  Value column = kernel.getIndex(kernel.getInnermostAxis());
  auto buildElement = [&](OpBuilder &, ValueRange indices) {
    IRMapping mapping;
    mapping.map(column, indices.back());
    for (auto [axis, index] : llvm::zip_first(loops, indices.drop_front()))
      mapping.map(axis.index, index);
    for (Operation *op : factor.ops)
      if (auto read = dyn_cast<ReadPanelOp>(builder.clone(*op, mapping))) {
        read.getIndicesMutable()[0].set(indices.front());
        std::prev(read.getIndicesMutable().end())->set(indices.back());
      }
    return mapping.lookup(factor.use->get());
  };
  auto panels =
      FormulaOp::create(builder, sizes, builder.getF32Type(), buildElement);
  eraseUnusedOps(*panels.getBody());
  setSchedule(panels, target);

  builder.setInsertionPoint(yield);
  SmallVector<Value> indices = {first.getIndices().front()};
  for (LoopAxis axis : loops)
    indices.push_back(axis.index);
  indices.push_back(first.getIndices().back());
  IntegerAttr size;
  if (first.getPanelSize())
    size = builder.getI64IntegerAttr(panels.getType().getNumElements() /
                                     shape.front());
  factor.use->set(ReadPanelOp::create(builder, panels, indices, size));
  eraseUnusedOps(*yield->getBlock());
}

void dyn::decodeAhead(FormulaOp kernel, const Target &target) {
  int64_t columnAxis = kernel.getInnermostAxis();
  if (columnAxis < 0)
    return;
  int64_t rows = 1;
  for (int64_t size : kernel.getType().getShape().take_front(columnAxis))
    rows = ShapedType::isDynamic(size) ? kLeastRows
                                       : std::min(rows * size, kLeastRows);
  SmallVector<DecodedFactor> factors;
  for (ContractOp contraction : kernel.getOps<ContractOp>())
    for (OpOperand &use : contraction.getBody()->back().getOpOperands())
      if (std::optional<DecodedFactor> factor = matchFactor(use, kernel))
        factors.push_back(*factor);
  if (factors.empty() || rows < kLeastRows)
    return;
  versionByRows(kernel, kLeastRows);
  for (const DecodedFactor &factor : factors)
    storeInPanels(factor, kernel, target);
}
