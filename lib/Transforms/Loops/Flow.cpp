//===- Flow.cpp -----------------------------------------------------------===//
//
// Follows values through loops and branches.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Flow.h"

#include "Counters.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mlir::dyn;

SmallVector<Value, 2> dyn::getReceivers(OpOperand &use) {
  Operation *op = use.getOwner();
  unsigned index = use.getOperandNumber();
  if (isa<arith::SelectOp>(op) && index > 0)
    return {op->getResult(0)};
  if (auto condition = dyn_cast<scf::ConditionOp>(op); condition && index > 0) {
    scf::WhileOp loop = condition.getParentOp();
    return {loop.getAfterArguments()[index - 1], loop.getResult(index - 1)};
  }

  bool isYield = isa<scf::YieldOp>(op);
  op = isYield ? op->getParentOp() : op;
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return {loop.getBeforeArguments()[index]};
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    unsigned first = isYield ? 0 : loop.getNumControlOperands();
    if (index >= first)
      return {loop.getRegionIterArg(index - first),
              loop.getResult(index - first)};
  }
  if (isYield && isa<scf::IfOp, scf::IndexSwitchOp>(op))
    return {op->getResult(index)};
  return {};
}

SetVector<Value> dyn::getCarriers(Operation *loop, Value value) {
  SetVector<Value> carriers;
  auto visit = [&](Value sent) {
    for (OpOperand &use : sent.getUses())
      if (use.getOwner()->getParentOp() == loop &&
          use.getOwner()->hasTrait<mlir::OpTrait::IsTerminator>())
        carriers.insert_range(getReceivers(use));
  };
  visit(value);
  for (Operation *user : value.getUsers())
    if (isa<tensor::CastOp>(user) &&
        skipWideningCasts(user->getResult(0)) == value)
      visit(user->getResult(0));
  // Visiting a carrier may add more.
  size_t next = 0;
  while (next < carriers.size())
    visit(carriers[next++]);
  return carriers;
}

void dyn::convertCarriers(
    const SetVector<Value> &carriers,
    function_ref<Value(OpBuilder &, Value)> send,
    function_ref<Operation *(OpBuilder &, Value)> receive) {
  SetVector<Operation *> senders;
  for (Value carrier : carriers) {
    Operation *owner = isa<OpResult>(carrier)
                           ? carrier.getDefiningOp()
                           : carrier.getParentBlock()->getParentOp();
    senders.insert(owner);
    for (Region &region : owner->getRegions())
      senders.insert(region.front().getTerminator());
    OpBuilder builder(owner);
    builder.setInsertionPointAfterValue(carrier);
    Operation *restored = receive(builder, carrier);
    carrier.replaceAllUsesExcept(restored->getResult(0), restored);
  }
  for (Operation *sender : senders) {
    OpBuilder builder(sender);
    for (OpOperand &use : sender->getOpOperands())
      if (llvm::any_of(getReceivers(use), [&](Value receiver) {
            return carriers.contains(receiver);
          }))
        use.set(send(builder, use.get()));
  }
}

bool dyn::isArrayEdit(Operation *op) {
  return isa<ArrayAppendOp, ArrayEraseOp, ArrayInsertOp, ArrayReserveOp,
             ArrayScatterOp, ArrayWriteOp>(op);
}

Value dyn::skipWideningCasts(Value tensor) {
  while (auto cast = tensor.getDefiningOp<tensor::CastOp>()) {
    if (joinTypes(cast.getSource().getType(), cast.getType()) != cast.getType())
      break;
    tensor = cast.getSource();
  }
  return tensor;
}

std::optional<int64_t> dyn::getGrowthPerStep(scf::ForOp loop, OpResult result) {
  unsigned index = result.getResultNumber();
  ArrayLength step =
      traceLength(loop.getYieldedValues()[index], loop.getRegion());
  return step.origin == loop.getRegionIterArg(index) ? std::optional(step.added)
                                                     : std::nullopt;
}

/// Relates the length of an array to that of one before the op that makes it.
static std::optional<ArrayLength> traceOneOp(OpResult array) {
  Operation *op = array.getOwner();
  if (isa<ArrayAppendOp, ArrayInsertOp>(op))
    return {{op->getOperand(0), 1}};
  if (isa<ArrayEraseOp>(op))
    return {{op->getOperand(0), -1}};
  if (isa<ArrayCastOp, ArrayReserveOp, ArrayWriteOp>(op))
    return {{op->getOperand(0), 0}};

  unsigned index = array.getResultNumber();
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    ArrayLength first = traceLength(branch.thenYield().getOperand(index),
                                    branch.getThenRegion());
    ArrayLength second = traceLength(branch.elseYield().getOperand(index),
                                     branch.getElseRegion());
    if (first.origin == second.origin && first.added == second.added)
      return first;
  }
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    std::optional<int64_t> growth = getGrowthPerStep(loop, array);
    if (growth == 0)
      return {{loop.getInitArgs()[index], 0}};
    std::optional<uint64_t> steps = countSteps(loop);
    if (growth && llvm::isInt<16>(*growth) && steps &&
        *steps <= uint64_t(kMaxSize))
      return {
          {loop.getInitArgs()[index], *growth * static_cast<int64_t>(*steps)}};
  }
  return std::nullopt;
}

ArrayLength dyn::traceLength(Value array, Region &scope) {
  ArrayLength length{array, 0};
  while (isa<OpResult>(length.origin) &&
         scope.isAncestor(length.origin.getParentRegion())) {
    std::optional<ArrayLength> earlier =
        traceOneOp(cast<OpResult>(length.origin));
    if (!earlier)
      break;
    length = {earlier->origin, length.added + earlier->added};
  }
  return length;
}

bool dyn::isUnobservable(Operation *op) {
  auto visit = [](Operation *nested) {
    bool mayNotEnd = isa<scf::WhileOp, CallOpInterface>(nested);
    bool hasNoEffect = isa<AssertOp, scf::ForOp, scf::IfOp>(nested) ||
                       isMemoryEffectFree(nested);
    return WalkResult(success(hasNoEffect && !mayNotEnd));
  };
  return !op->walk(visit).wasInterrupted();
}
