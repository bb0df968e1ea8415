//===- Variation.cpp ------------------------------------------------------===//
//
// How the values of a formula change as one of its indices advances.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Variation.h"

#include "Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::dyn;

Variation::Info Variation::getLinear(std::optional<int64_t> stride) {
  if (stride && !llvm::isInt<32>(*stride))
    stride = std::nullopt;
  return {/*depends=*/true, Kind::Linear, stride, stride == 0 || stride == 1};
}

Variation::Info Variation::lookup(Value value) {
  if (value == index)
    return getLinear(1);
  if (!index || !body.getParent()->isAncestor(value.getParentRegion()))
    return {};
  if (auto known = infos.find(value); known != infos.end())
    return known->second;
  Info info = compute(value);
  return infos[value] = info;
}

/// Returns the variation of an unknown function of `values`.
Variation::Info Variation::join(ValueRange values) {
  Info joined;
  for (Value value : values) {
    Info info = lookup(value);
    if (info.kind != Kind::Uniform)
      return {/*depends=*/true, Kind::Arbitrary, std::nullopt,
              /*isZeroOrOne=*/false};
    joined.depends |= info.depends;
  }
  return joined;
}

Variation::Info Variation::compute(Value value) {
  // An accumulator of the loop that the index belongs to differs among lanes.
  if (auto argument = dyn_cast<BlockArgument>(value);
      argument && argument.getOwner() == &body)
    return isa<scf::ForOp>(body.getParentOp()) ? join(index) : Info();
  Operation *op = value.getDefiningOp() ? value.getDefiningOp()
                                        : value.getParentBlock()->getParentOp();
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && value == loop.getInductionVar())
    return join({loop.getLowerBound(), loop.getStep()});
  if (isa<ContractOp>(op) && isa<BlockArgument>(value))
    return {};
  if (value.getType().isIndex())
    if (std::optional<Info> info = computeIndex(op))
      return *info;

  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  // The index of a nested loop changes all that the loop yields.
  if (op->isAncestor(index.getParentBlock()->getParentOp()))
    inputs.insert(index);
  return join(inputs.getArrayRef());
}

std::optional<Variation::Info> Variation::computeIndex(Operation *op) {
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::SelectOp,
           arith::DivUIOp, arith::RemUIOp>(op))
    return std::nullopt;
  // The last two operands, which for a select are its choices.
  Value lhs = op->getOperand(op->getNumOperands() - 2);
  Value rhs = op->getOperands().back();
  Info left = lookup(lhs);
  Info right = lookup(rhs);
  if (std::max(left.kind, right.kind) != Kind::Linear)
    return std::nullopt;

  if (isa<arith::AddIOp, arith::SubIOp>(op)) {
    bool adds = isa<arith::AddIOp>(op);
    if (right.stride == 0 || (adds && left.stride == 0))
      return right.stride == 0 && left.kind == Kind::Linear ? left : right;
    if (!left.stride || !right.stride)
      return getLinear(std::nullopt);
    return getLinear(adds ? *left.stride + *right.stride
                          : *left.stride - *right.stride);
  }
  if (isa<arith::MulIOp>(op)) {
    if (left.kind == right.kind)
      return std::nullopt;
    std::optional<int64_t> stride =
        (left.kind == Kind::Linear ? left : right).stride;
    std::optional<int64_t> factor =
        getConstantIntValue(left.kind == Kind::Linear ? rhs : lhs);
    return getLinear(stride && factor && llvm::isInt<32>(*factor)
                         ? std::optional(*stride * *factor)
                         : std::nullopt);
  }
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    if (!isUniform(select.getCondition()))
      return std::nullopt;
    Info info =
        getLinear(left.stride == right.stride ? left.stride : std::nullopt);
    info.isZeroOrOne = left.isZeroOrOne && right.isZeroOrOne;
    return info;
  }
  // A tile does not straddle a multiple of its size.
  std::optional<int64_t> divisor = getConstantIntValue(rhs);
  if (lhs != index || tileSize == 1 || !divisor || *divisor % tileSize != 0)
    return std::nullopt;
  return isa<arith::RemUIOp>(op) ? getLinear(1) : Info{/*depends=*/true};
}

bool dyn::isRead(Operation *op) {
  return isa<tensor::ExtractOp, memref::LoadOp, kernel::ReadPanelOp,
             kernel::ReadWordOp>(op);
}

SmallVector<Operation *> dyn::getReadsInLoops(Block &body) {
  SmallVector<Operation *> reads;
  for (Operation *loop : getLoops(body))
    loop->walk([&](Operation *op) {
      if (isRead(op))
        reads.push_back(op);
    });
  return reads;
}

bool dyn::isTransposedRead(Operation *read, Variation &rows,
                           Variation &columns) {
  ValueRange indices = read->getOperands().drop_front();
  Access down = Access::get(read, rows);
  Access::Kind across = Access::get(read, columns).kind;
  return down.kind == Access::Kind::Contiguous &&
         rows.getStride(indices[down.axis]) == 1 &&
         across != Access::Kind::Uniform &&
         across != Access::Kind::Contiguous &&
         llvm::none_of(indices, [&](Value index) {
           return columns.getKind(index) == Variation::Kind::Arbitrary;
         });
}

Access Access::get(Operation *read, Variation &variation) {
  Access access{Kind::Uniform};
  int64_t innermost = getInnermostAxis(
      cast<ShapedType>(read->getOperand(0).getType()).getShape());
  for (auto [axis, index] : llvm::enumerate(read->getOperands().drop_front())) {
    if (variation.isUniform(index))
      continue;
    int64_t stride = variation.getStride(index).value_or(0);
    if (access.kind == Kind::Uniform &&
        static_cast<int64_t>(axis) >= innermost && stride > 1 &&
        stride <= kMaxShuffledStride)
      return {Kind::Strided};
    if (access.kind != Kind::Uniform || !variation.isSequential(index))
      return {Kind::Scattered};
    access.axis = static_cast<int64_t>(axis);
    access.kind =
        access.axis >= innermost ? Kind::Contiguous : Kind::Transposed;
  }
  return access;
}
