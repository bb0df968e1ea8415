//===- InferArrayTypes.cpp ------------------------------------------------===//
//
// Infers the item types and the lengths of arrays.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Transforms/Passes.h"
#include "Flow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_INFERARRAYTYPESPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static TensorType getItemType(Value array) {
  return cast<ArrayType>(array.getType()).getItemType();
}

/// Returns the item that `op` puts into an array, or null.
static OpOperand *getWrittenItem(Operation *op) {
  return isa_and_present<ArrayAppendOp, ArrayInsertOp, ArrayWriteOp>(op)
             ? &op->getOpOperands().back()
             : nullptr;
}

/// Changes the type of `result`, but not for its users.
static void refine(Value result, Type type) {
  Type old = result.getType();
  if (old == type)
    return;
  OpBuilder builder(result.getContext());
  builder.setInsertionPointAfterValue(result);
  result.setType(type);
  Value cast = castTo(builder, result.getLoc(), result, old);
  result.replaceAllUsesExcept(cast, cast.getDefiningOp());
}

/// Returns the length of the array that `op` takes, if it is constant.
static std::optional<int64_t> getConstantLength(Operation *op) {
  Region *scope = op->getParentRegion();
  while (Region *outer = scope->getParentRegion())
    scope = outer;
  ArrayLength length = traceLength(op->getOperand(0), *scope);
  if (length.origin.getDefiningOp<ArrayCreateOp>())
    return length.added;
  auto unstack = length.origin.getDefiningOp<ArrayUnstackOp>();
  if (!unstack || unstack.getInput().getType().isDynamicDim(unstack.getAxis()))
    return std::nullopt;
  return unstack.getInput().getType().getDimSize(unstack.getAxis()) +
         length.added;
}

/// Adapts a user to the more static type of its array. Fails if it needs the
/// old.
static LogicalResult adaptUser(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isArrayEdit(user) || isa<ArrayCastOp, ArraySizeOp>(user) ||
      !getReceivers(use).empty())
    return success();
  if (isa<ArrayReadOp>(user)) {
    refine(user->getResult(0), getItemType(use.get()));
    return success();
  }
  if (!isa<ArrayConcatOp, ArrayGatherOp, ArrayStackOp>(user))
    return failure();
  // The stack of no items takes its shape from their type.
  auto stack = dyn_cast<ArrayStackOp>(user);
  if (stack && stack.getAllowEmpty() &&
      getConstantLength(stack).value_or(0) <= 0)
    return failure();
  std::string error;
  FailureOr<SmallVector<Type>> types = inferResultTypes(user, error);
  if (succeeded(types))
    refine(user->getResult(0), types->front());
  return types;
}

/// Lets the users of a cast see through it. Returns true if any does.
static bool bypass(ArrayCastOp cast) {
  bool changed = false;
  for (OpOperand &use : llvm::make_early_inc_range(cast->getUses())) {
    use.set(cast.getArray());
    if (succeeded(adaptUser(use)))
      changed = true;
    else
      use.set(cast);
  }
  return changed;
}

namespace {
/// Groups the arrays that must have one type, and gives each group the type of
/// what is written to it.
class ItemInference {
public:
  explicit ItemInference(Operation *root) {
    root->walk([&](Operation *op) {
      for (Value result : op->getResults())
        if (isa<ArrayType>(result.getType()))
          groups.insert(result);
      for (OpOperand &use : op->getOpOperands()) {
        if (!isa<ArrayType>(use.get().getType()))
          continue;
        for (Value receiver : getReceivers(use)) {
          groups.unionSets(use.get(), receiver);
          receivers.insert(receiver);
        }
        if (isArrayEdit(op))
          groups.unionSets(use.get(), op->getResult(0));
      }
    });
  }

  /// Returns true if any type changed.
  bool run() {
    bool changed = false;
    for (const auto *entry : groups) {
      if (!entry->isLeader())
        continue;
      auto arrays = llvm::to_vector(groups.members(*entry));
      if (auto cast = arrays.front().getDefiningOp<ArrayCastOp>();
          cast && arrays.size() == 1) {
        changed |= bypass(cast);
        continue;
      }
      Type item;
      for (Value array : arrays)
        if (Type added = getAddedItems(array))
          item = item ? joinTypes(item, added) : added;
      if (item && item != getItemType(arrays.front())) {
        setItemType(arrays, cast<TensorType>(item));
        changed = true;
      }
    }
    return changed;
  }

private:
  /// Returns the type of the items that `array` brings to its group, or null.
  Type getAddedItems(Value array) {
    if (receivers.contains(array))
      return {};
    Operation *op = array.getDefiningOp();
    if (OpOperand *written = getWrittenItem(op)) {
      Value item = skipWideningCasts(written->get());
      auto read = item.getDefiningOp<ArrayReadOp>();
      return read && groups.isEquivalent(read.getArray(), array)
                 ? Type()
                 : item.getType();
    }
    if (!op)
      return getItemType(array);
    return TypeSwitch<Operation *, Type>(op)
        .Case<ArrayCreateOp, ArrayEraseOp, ArrayReserveOp>(
            [](auto) { return Type(); })
        .Case<ArrayScatterOp, ArraySplitOp, ArrayUnstackOp>(
            [](auto cut) { return cut.getPieceType(); })
        .Case([](ArrayCastOp cast) { return getItemType(cast.getArray()); })
        .Default([&](Operation *) { return getItemType(array); });
  }

  static void setItemType(ArrayRef<Value> arrays, TensorType item) {
    Type old = arrays.front().getType();
    for (Value array : arrays)
      array.setType(ArrayType::get(item));
    for (Value array : arrays) {
      for (OpOperand &use : llvm::make_early_inc_range(array.getUses())) {
        OpBuilder builder(use.getOwner());
        if (failed(adaptUser(use)))
          use.set(castTo(builder, array.getLoc(), array, old));
      }
    }
    for (Value array : arrays) {
      if (OpOperand *written = getWrittenItem(array.getDefiningOp())) {
        OpBuilder builder(written->getOwner());
        written->set(castTo(builder, array.getLoc(),
                            skipWideningCasts(written->get()), item));
      }
    }
  }

  llvm::EquivalenceClasses<Value> groups;
  DenseSet<Value> receivers;
};
} // namespace

/// Makes the size of the joined axis static, where each item adds `itemSize`.
static void refineJoinedSize(Operation *join, uint64_t axis, int64_t itemSize) {
  auto type = cast<RankedTensorType>(join->getResult(0).getType());
  if (!type.isDynamicDim(axis) || ShapedType::isDynamic(itemSize))
    return;
  int64_t length = getConstantLength(join).value_or(0);
  if (length <= 0 || length > kMaxSize / std::max<int64_t>(itemSize, 1))
    return;
  SmallVector<int64_t> shape(type.getShape());
  shape[axis] = length * itemSize;
  refine(join->getResult(0), type.clone(shape));
}

static void useConstantLength(Operation *op) {
  if (auto stack = dyn_cast<ArrayStackOp>(op))
    return refineJoinedSize(stack, stack.getAxis(), 1);
  if (auto concat = dyn_cast<ArrayConcatOp>(op)) {
    if (TensorType item = getItemType(concat.getArray()); item.hasRank())
      refineJoinedSize(concat, concat.getAxis(),
                       item.getDimSize(concat.getAxis()));
    return;
  }
  // A negative length comes of an erase that is to fail.
  int64_t length =
      isa<ArraySizeOp>(op) ? getConstantLength(op).value_or(-1) : -1;
  if (length < 0)
    return;
  OpBuilder builder(op);
  op->replaceAllUsesWith(
      arith::ConstantIndexOp::create(builder, op->getLoc(), length));
  op->erase();
}

namespace {
struct InferArrayTypesPass final
    : dyn::impl::InferArrayTypesPassBase<InferArrayTypesPass> {
  void runOnOperation() override {
    // Each round makes a type more static, so this ends.
    while (ItemInference(getOperation()).run())
      continue;
    getOperation()->walk(useConstantLength);
  }
};
} // namespace
