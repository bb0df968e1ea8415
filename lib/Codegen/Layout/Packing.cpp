//===- Packing.cpp --------------------------------------------------------===//
//
// Decides which reads of a kernel go to packed panels.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Packing.h"
#include "Analysis/Variation.h"
#include "DynTensor/Weights/Storage.h"
#include "Schedule/VectorCost.h"
#include "Vectorize/IndexBuilder.h"
#include "Vectorize/VectorBuilder.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

/// A read that visits elements several times makes a packed constant larger.
static constexpr uint64_t kMaxGrowth = 2;

/// An operand of up to this many elements stays in the first cache.
static constexpr int64_t kCachedElements = int64_t(1) << 13;

/// The rows that pay for a copy of an operand, and for a transposed one.
static constexpr int64_t kRowsForCopy = 128;
static constexpr int64_t kRowsForTransposition = 12;

/// Returns true if the indices of `read` come from those of the loops by
/// arithmetic alone, with constants unless `mayUseSizes`.
static bool hasPlainIndices(tensor::ExtractOp read, FormulaOp kernel,
                            ArrayRef<LoopAxis> loops, bool mayUseSizes) {
  auto isPlain = [&](Value value) {
    if (value == read.getTensor() || matchPattern(value, m_Constant()))
      return true;
    if (!kernel.getRegion().isAncestor(value.getParentRegion()))
      return mayUseSizes;
    return isa<OpResult>(value) || getAxisOfIndex(kernel, value) ||
           llvm::any_of(loops,
                        [&](LoopAxis axis) { return axis.index == value; });
  };
  return llvm::all_of(getProducers(kernel, read), [&](Operation *op) {
    return (op == read || !isRead(op)) && op->getNumRegions() == 0 &&
           llvm::all_of(op->getOperands(), isPlain);
  });
}

static bool growsTooMuch(const Packing &packing, FormulaOp kernel,
                         int64_t columnAxis, const ConstantData &data) {
  // A dynamic size counts as huge.
  uint64_t count = kernel.getType().getDimSize(columnAxis);
  for (int64_t axis : packing.batchAxes)
    count = llvm::SaturatingMultiply<uint64_t>(
        count, kernel.getType().getDimSize(axis));
  for (LoopAxis axis : packing.loopAxes)
    count = llvm::SaturatingMultiply<uint64_t>(
        count, axis.getStaticSize().value_or(INT64_MAX));
  return count == 0 || count > kMaxGrowth * data.countStored();
}

/// Returns true for a read whose window slides over its tensor.
static bool slides(tensor::ExtractOp read, Block &body, Variation &columns,
                   ArrayRef<LoopAxis> loops) {
  return llvm::any_of(read.getIndices(), [&](Value index) {
    return columns.dependsOnIndex(index) &&
           llvm::any_of(loops, [&](LoopAxis axis) {
             return Variation(body, axis.index).dependsOnIndex(index);
           });
  });
}

/// A batch may have too few rows to pay for a copy, unless it needs one anyway.
/// But if it has as many rows as columns, as the scores of an attention do, the
/// copy is small or is used often. It aligns the rows, and needs no masks.
static bool paysForBatches(tensor::ExtractOp read, FormulaOp kernel,
                           int64_t columnAxis, bool isContiguous) {
  SmallVector<OpFoldResult> sizes = kernel.getSizes();
  return !growsInPlace(read.getTensor()) &&
         isOuterProduct(*kernel.getBody(), kernel.getIndex(columnAxis), 2) &&
         (!isContiguous ||
          (columnAxis > 0 && sizes[columnAxis - 1] == sizes[columnAxis]));
}

std::optional<Packing> Packing::plan(tensor::ExtractOp read, FormulaOp kernel,
                                     int64_t columnAxis) {
  Block &body = *kernel.getBody();
  Variation columns(body, kernel.getIndex(columnAxis));
  for (Operation *op = read->getParentOp(); op != kernel;
       op = op->getParentOp())
    if (!isLoop(op))
      return std::nullopt;
  if (read->getParentOp() == kernel ||
      !columns.dependsOnIndex(read.getResult()) ||
      !read.getType().isIntOrFloat() ||
      read.getType().getIntOrFloatBitWidth() < 8)
    return std::nullopt;

  Packing packing;
  auto moves = [&](Value index) {
    return Variation(body, index).dependsOnIndex(read.getResult());
  };
  int64_t rows = 1;
  for (auto [axis, size] : llvm::enumerate(kernel.getType().getShape())) {
    if (static_cast<int64_t>(axis) == columnAxis)
      continue;
    if (moves(body.getArgument(axis)))
      packing.batchAxes.push_back(static_cast<int64_t>(axis));
    else
      rows = ShapedType::isDynamic(size) ? kRowsForCopy
                                         : std::min(rows * size, kRowsForCopy);
  }
  for (LoopAxis axis : getEnclosingAxes(read, body))
    if (moves(axis.index))
      packing.loopAxes.push_back(axis);

  bool isConstant = matchPattern(read.getTensor(), m_Constant());
  if (!hasPlainIndices(read, kernel, packing.loopAxes, !isConstant))
    return std::nullopt;
  if (isConstant) {
    std::optional<ConstantData> data = ConstantData::match(read.getTensor());
    if (!data || growsTooMuch(packing, kernel, columnAxis, *data))
      return std::nullopt;
    return packing;
  }

  auto isKnownAhead = [&](LoopAxis axis) {
    return axis.getStaticSize() ||
           !kernel.getRegion().isAncestor(axis.size.getParentRegion());
  };
  if (!isa<ContractOp>(read->getParentOp()) ||
      read->getParentOp()->getParentOp() != kernel ||
      !llvm::all_of(packing.loopAxes, isKnownAhead) ||
      slides(read, body, columns, packing.loopAxes))
    return std::nullopt;
  // Tiles should run along the weights instead, if there are any.
  if (llvm::any_of(read->getBlock()->getOps<tensor::ExtractOp>(),
                   [](tensor::ExtractOp other) {
                     return matchPattern(other.getTensor(), m_Constant());
                   }))
    return std::nullopt;
  RankedTensorType type = read.getTensor().getType();
  bool isContiguous =
      Access::get(read, columns).kind == Access::Kind::Contiguous;
  if (!packing.batchAxes.empty() &&
      !paysForBatches(read, kernel, columnAxis, isContiguous))
    return std::nullopt;
  packing.leastRows = isContiguous ? kRowsForCopy : kRowsForTransposition;
  if (rows < packing.leastRows || (isContiguous && type.hasStaticShape() &&
                                   type.getNumElements() <= kCachedElements))
    return std::nullopt;
  return packing;
}

FormulaOp dyn::versionByRows(FormulaOp kernel, int64_t leastRows) {
  ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
  IndexBuilder math(builder);
  Value rows = math.constant(1);
  SmallVector<OpFoldResult> sizes = kernel.getSizes();
  for (OpFoldResult size :
       ArrayRef(sizes).take_front(kernel.getInnermostAxis()))
    rows = math.multiply(rows, size);
  if (getConstantIntValue(rows))
    return nullptr;
  Value pays = arith::CmpIOp::create(builder, arith::CmpIPredicate::uge, rows,
                                     math.constant(leastRows));
  FormulaOp copy;
  auto buildCopy = [&] {
    copy = cast<FormulaOp>(builder.clone(*kernel));
    return SmallVector<Value>{copy};
  };
  auto moveKernel = [&] {
    kernel->moveBefore(&*builder.getInsertionPoint());
    return SmallVector<Value>{kernel};
  };
  auto uses = llvm::to_vector(llvm::make_pointer_range(kernel->getUses()));
  Value result =
      buildIf(builder, pays, kernel.getType(), moveKernel, buildCopy).front();
  for (OpOperand *use : uses)
    use->set(result);
  return copy;
}
