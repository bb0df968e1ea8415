//===- ArrayFolds.cpp -----------------------------------------------------===//
//
// Canonicalisations that do away with arrays whose contents are known.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;

/// Longer lists are left to the runtime, so that kernels stay small.
static constexpr size_t kMaxJoinedItems = 16;

/// Returns the items of an array that is made by appends alone.
static std::optional<SmallVector<Value>> getListedItems(Value array) {
  SmallVector<Value> items;
  while (auto append = array.getDefiningOp<ArrayAppendOp>()) {
    items.push_back(append.getItem());
    array = append.getArray();
  }
  if (!array.getDefiningOp<ArrayCreateOp>())
    return std::nullopt;
  std::reverse(items.begin(), items.end());
  return items;
}

LogicalResult ArrayCastOp::canonicalize(ArrayCastOp op,
                                        PatternRewriter &rewriter) {
  if (op.getArray().getDefiningOp<ArrayCreateOp>()) {
    rewriter.replaceOpWithNewOp<ArrayCreateOp>(op, op.getType());
    return success();
  }
  auto inner = op.getArray().getDefiningOp<ArrayCastOp>();
  if (!inner)
    return rewriter.notifyMatchFailure(op, "the array is neither new nor cast");
  rewriter.modifyOpInPlace(
      op, [&] { op.getArrayMutable().assign(inner.getArray()); });
  return success();
}

LogicalResult ArraySizeOp::canonicalize(ArraySizeOp op,
                                        PatternRewriter &rewriter) {
  if (std::optional<SmallVector<Value>> items = getListedItems(op.getArray())) {
    rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(op, items->size());
    return success();
  }
  auto unstack = op.getArray().getDefiningOp<ArrayUnstackOp>();
  if (!unstack)
    return rewriter.notifyMatchFailure(op, "the items are unknown");
  rewriter.replaceOpWithNewOp<tensor::DimOp>(op, unstack.getInput(),
                                             unstack.getAxis());
  return success();
}

/// read(unstack(x), i) -> gather(x, i), which fuses into its users.
static LogicalResult readFromSource(ArrayReadOp op, ArrayUnstackOp unstack,
                                    PatternRewriter &rewriter) {
  Location loc = op.getLoc();
  Value position = arith::IndexCastOp::create(
      rewriter, loc, rewriter.getI64Type(), op.getPosition());
  Value index = tensor::FromElementsOp::create(
      rewriter, loc, RankedTensorType::get({}, position.getType()), position);
  Value item = GatherOp::create(rewriter, loc, unstack.getPieceType(),
                                unstack.getInput(), index, unstack.getAxis());
  rewriter.replaceOp(op, castTo(rewriter, loc, item, op.getType()));
  return success();
}

LogicalResult ArrayReadOp::canonicalize(ArrayReadOp op,
                                        PatternRewriter &rewriter) {
  if (auto unstack = op.getArray().getDefiningOp<ArrayUnstackOp>())
    return readFromSource(op, unstack, rewriter);
  std::optional<int64_t> position = getConstantIntValue(op.getPosition());
  std::optional<SmallVector<Value>> items =
      position ? getListedItems(op.getArray()) : std::nullopt;
  if (!items)
    return rewriter.notifyMatchFailure(op, "the item is unknown");
  auto size = static_cast<int64_t>(items->size());
  if (*position < -size || *position >= size)
    return rewriter.notifyMatchFailure(op, "the read is to fail when it runs");
  rewriter.replaceOp(op,
                     (*items)[*position < 0 ? *position + size : *position]);
  return success();
}

/// Replaces the join of a short list by `dyn.concat`, which fuses.
static LogicalResult joinListedItems(Operation *op, int64_t axis,
                                     bool isNewAxis,
                                     PatternRewriter &rewriter) {
  std::optional<SmallVector<Value>> items = getListedItems(op->getOperand(0));
  if (!items || items->empty() || items->size() > kMaxJoinedItems)
    return rewriter.notifyMatchFailure(op, "the array is no short list");
  auto item = dyn_cast<RankedTensorType>(items->front().getType());
  if (!item)
    return rewriter.notifyMatchFailure(op, "the rank of the items is unknown");
  SmallVector<int64_t> shape(item.getShape());
  if (isNewAxis)
    shape.insert(shape.begin() + axis, 1);
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  if (ShapedType::isStatic(shape[axis])) {
    int64_t length = shape[axis] * static_cast<int64_t>(items->size());
    if (length > kMaxSize ||
        (!type.isDynamicDim(axis) && type.getDimSize(axis) != length))
      return rewriter.notifyMatchFailure(op,
                                         "the join is to fail when it runs");
  }

  if (isNewAxis)
    for (Value &value : *items)
      value = UnsqueezeOp::create(rewriter, op->getLoc(), item.clone(shape),
                                  value, ArrayRef(axis));
  rewriter.replaceOpWithNewOp<ConcatOp>(op, type, *items, axis);
  return success();
}

LogicalResult ArrayStackOp::canonicalize(ArrayStackOp op,
                                         PatternRewriter &rewriter) {
  return joinListedItems(op, static_cast<int64_t>(op.getAxis()),
                         /*isNewAxis=*/true, rewriter);
}

LogicalResult ArrayConcatOp::canonicalize(ArrayConcatOp op,
                                          PatternRewriter &rewriter) {
  return joinListedItems(op, static_cast<int64_t>(op.getAxis()),
                         /*isNewAxis=*/false, rewriter);
}
