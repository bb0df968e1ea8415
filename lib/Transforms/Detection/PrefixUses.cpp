//===- PrefixUses.cpp -----------------------------------------------------===//
//
// Finds out whether only the start of an axis is ever used.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PrefixUses.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

/// Bounds the work for one selection, and the depth of the recursion.
static constexpr size_t kMaxCarriers = 64;

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getShape();
}

static SmallVector<int64_t> getAxes(Value tensor) {
  return llvm::to_vector(llvm::seq<int64_t>(getShape(tensor).size()));
}

/// Returns the place of `axis` in a list of axes.
static std::optional<int64_t> findAxis(ArrayRef<int64_t> axes, int64_t axis) {
  const int64_t *found = llvm::find(axes, axis);
  return found == axes.end() ? std::nullopt
                             : std::optional(found - axes.begin());
}

/// Returns where `axis` goes in a reshape that only adds and drops sizes of 1.
static std::optional<int64_t> mapAxis(ReshapeOp op, int64_t axis) {
  auto isUnit = [](int64_t size) { return size == 1; };
  std::optional<int64_t> free = findAxis(op.getSizes(), -1);
  if (!free || !llvm::all_of(dropAxes(getShape(op.getInput()), axis), isUnit) ||
      !llvm::all_of(dropAxes(op.getSizes(), *free), isUnit))
    return std::nullopt;
  return free;
}

/// The other operands must be the same for all entries.
static std::optional<int64_t> mapElementwiseAxis(OpOperand &use, int64_t axis) {
  size_t fromEnd = getShape(use.get()).size() - axis;
  for (Value other : use.getOwner()->getOperands()) {
    ArrayRef<int64_t> shape = getShape(other);
    if (other != use.get() && shape.size() >= fromEnd &&
        shape[shape.size() - fromEnd] != 1)
      return std::nullopt;
  }
  return getShape(use.getOwner()->getResult(0)).size() - fromEnd;
}

/// Returns the axis of the user's results whose entries each come from the
/// entry of `axis` at the same position, and from no other.
static std::optional<int64_t> mapAxis(OpOperand &use, int64_t axis) {
  if (use.getOwner()->hasTrait<dyn::OpTrait::Elementwise>())
    return mapElementwiseAxis(use, axis);
  SmallVector<int64_t> axes = getAxes(use.get());
  return TypeSwitch<Operation *, std::optional<int64_t>>(use.getOwner())
      .Case([&](SqueezeOp op) {
        return findAxis(dropAxes<int64_t>(axes, op.getAxes()), axis);
      })
      .Case([&](UnsqueezeOp op) {
        return findAxis(insertAxes<int64_t>(axes, op.getAxes(), -1), axis);
      })
      .Case([&](TransposeOp op) { return findAxis(op.getPermutation(), axis); })
      .Case([&](ReshapeOp op) { return mapAxis(op, axis); })
      .Case<SplitOp, DynamicSplitOp>([&](auto op) {
        return static_cast<int64_t>(op.getAxis()) != axis ? std::optional(axis)
                                                          : std::nullopt;
      })
      .Case([&](GatherElementsOp op) {
        return &use == &op.getIndicesMutable() ? std::optional(axis)
                                               : std::nullopt;
      })
      .Default(std::nullopt);
}

LogicalResult PrefixUses::follow(Value tensor, int64_t axis) {
  auto [known, isNew] = carriers.insert({tensor, axis});
  if (!isNew)
    return success(known->second == axis);
  return success(carriers.size() <= kMaxCarriers &&
                 llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
                   return succeeded(followUse(use, axis));
                 }));
}

LogicalResult PrefixUses::followUse(OpOperand &use, int64_t axis) {
  Operation *user = use.getOwner();
  // The type of such a value cannot be relaxed on its own.
  auto followIfDynamic = [&](Value result) {
    auto type = dyn_cast<RankedTensorType>(result.getType());
    return type && type.isDynamicDim(axis) ? follow(result, axis) : failure();
  };
  if (isa<tensor::CastOp>(user))
    return followIfDynamic(user->getResult(0));
  if (isa<scf::YieldOp>(user) && isa<scf::IfOp>(user->getParentOp()))
    return followIfDynamic(
        user->getParentOp()->getResult(use.getOperandNumber()));
  if (auto dim = dyn_cast<tensor::DimOp>(user)) {
    std::optional<int64_t> measured = dim.getConstantIndex();
    return measured == axis ? followSize(dim) : success(measured.has_value());
  }
  if (isa<SliceOp, DynamicSliceOp>(user))
    return followSlice(user, axis);
  if (isa<GatherOp>(user))
    return followGather(use, axis);
  std::optional<int64_t> mapped = mapAxis(use, axis);
  return success(mapped && llvm::all_of(user->getResults(), [&](Value result) {
                   return succeeded(follow(result, *mapped));
                 }));
}

/// The size may be seen only as `min(size, count)`.
LogicalResult PrefixUses::followSize(Value size) {
  return success(llvm::all_of(size.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<arith::IndexCastOp>(user)) {
      Type type = user->getResult(0).getType();
      return (type.isIndex() || type.getIntOrFloatBitWidth() >= 32) &&
             succeeded(followSize(user->getResult(0)));
    }
    if (!isa<arith::MinSIOp>(user))
      return false;
    counts.push_back(
        shapes.getValue(user->getOperand(1 - use.getOperandNumber())));
    return true;
  }));
}

/// As the end of a slice, `min(size, count)` needs no more than `count` does.
Size PrefixUses::dropOwnSize(Size end) const {
  if (end->kind != SizeKind::Min)
    return end;
  for (auto [position, operand] : llvm::enumerate(end->operands)) {
    const auto *carrier = carriers.find(operand->value);
    if (carrier != carriers.end() && carrier->second == operand->constant)
      return end->operands[1 - position];
  }
  return end;
}

LogicalResult PrefixUses::followSlice(Operation *op, int64_t axis) {
  SmallVector<SliceBounds> allBounds =
      isa<SliceOp>(op) ? cast<SliceOp>(op).getMixedBounds()
                       : cast<DynamicSliceOp>(op).getMixedBounds();
  const SliceBounds *bounds = llvm::find_if(
      allBounds, [&](const SliceBounds &each) { return each.axis == axis; });
  if (bounds == allBounds.end())
    return follow(op->getResult(0), axis);
  counts.push_back(dropOwnSize(shapes.getValue(bounds->end)));
  return success((ge(shapes.getValue(bounds->start), 0) &&
                  gt(shapes.getValue(bounds->step), 0))
                     .isTrue());
}

LogicalResult PrefixUses::followGather(OpOperand &use, int64_t axis) {
  auto op = cast<GatherOp>(use.getOwner());
  auto picked = static_cast<int64_t>(op.getAxis());
  if (&use == &op.getIndicesMutable())
    return follow(op, picked + axis);
  if (axis != picked)
    return follow(op, axis < picked
                          ? axis
                          : axis + op.getIndices().getType().getRank() - 1);

  DenseIntElementsAttr indices;
  if (!matchPattern(op.getIndices(), m_Constant(&indices)))
    return failure();
  // As unsigned, an index that counts from the end is too large.
  uint64_t last = 0;
  for (const APInt &index : indices)
    last = std::max(last, index.getLimitedValue(kMaxSize));
  counts.push_back(shapes.getConstant(static_cast<int64_t>(last) + 1));
  return success();
}

void PrefixUses::relaxTypes() {
  for (auto [tensor, axis] : carriers) {
    SmallVector<int64_t> shape(getShape(tensor));
    shape[axis] = ShapedType::kDynamic;
    tensor.setType(cast<RankedTensorType>(tensor.getType()).clone(shape));
  }
}
