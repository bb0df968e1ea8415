//===- Loops.cpp ----------------------------------------------------------===//
//
// Builds loops whose carried values may change their types.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

/// Widens `types` to admit `values`, and returns whether that changed them.
static bool widen(TensorBuilder &builder, MutableArrayRef<ValueType> types,
                  ValueRange values) {
  bool changed = false;
  for (auto [position, type, value] : llvm::enumerate(types, values)) {
    std::optional<ValueType> joined = type.join(ValueType::of(value));
    if (!joined)
      builder.refuse("carried value " + Twine(position) + " is " + type.str() +
                     " before a step, but " + ValueType::of(value).str() +
                     " after it");
    changed |= !(std::exchange(type, *joined) == *joined);
  }
  return changed;
}

/// Builds a step into `body`, whose block takes its number and the storage of
/// the carried values, and leaves the insertion point there.
static LoopStep buildBody(TensorBuilder &builder, Region &body,
                          MutableArrayRef<ValueType> types,
                          StepBuilder buildStep) {
  // Each round adds a rank or makes a size dynamic, so this ends.
  while (true) {
    Block *block = builder.createBlock(&body);
    Value number = block->addArgument(builder.getIndexType(), builder.getLoc());
    for (Type type : getStorageTypes(types))
      block->addArgument(type, builder.getLoc());
    LoopStep step = buildStep(
        number, loadAll(builder, block->getArguments().drop_front(), types));
    if (!widen(builder, types, step.carried))
      return step;
    body.dropAllReferences();
    body.getBlocks().clear();
  }
}

static ValueRange buildCountedLoop(TensorBuilder &builder, Region &body,
                                   Value count, ValueRange state,
                                   ValueRange nextState) {
  Value zero = builder.index(0);
  auto loop = scf::ForOp::create(builder, zero, count, builder.index(1), state);
  loop.getRegion().takeBody(body);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(builder, nextState);
  return loop.getResults();
}

static ValueRange buildConditionalLoop(TensorBuilder &builder, Region &body,
                                       Value count, ValueRange state,
                                       ValueRange nextState, Value proceeds) {
  SmallVector<Value> initial = {
      arith::ConstantOp::create(builder, builder.getBoolAttr(true)),
      builder.index(0)};
  llvm::append_range(initial, state);
  TypeRange types = ValueRange(initial);
  auto loop = scf::WhileOp::create(builder, types.drop_front(), initial);

  OpBuilder::InsertionGuard guard(builder);
  Block *test = builder.createBlock(
      &loop.getBefore(), {}, types,
      SmallVector<Location>(types.size(), builder.getLoc()));
  Value hasSteps = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                                         test->getArgument(1), count);
  scf::ConditionOp::create(
      builder, arith::AndIOp::create(builder, test->getArgument(0), hasSteps),
      test->getArguments().drop_front());

  loop.getAfter().takeBody(body);
  builder.setInsertionPointToEnd(loop.getAfterBody());
  SmallVector<Value> next = {
      proceeds, arith::AddIOp::create(builder, loop.getAfterArguments().front(),
                                      builder.index(1))};
  llvm::append_range(next, nextState);
  scf::YieldOp::create(builder, next);
  return loop.getResults().drop_front();
}

LoopResults frontend::buildLoop(TensorBuilder &builder, Value count,
                                ValueRange initial,
                                MutableArrayRef<ValueType> carriedTypes,
                                StepBuilder buildStep) {
  OpBuilder::InsertPoint before = builder.saveInsertionPoint();
  Region body;
  LoopStep step = buildBody(builder, body, carriedTypes, buildStep);
  SmallVector<ValueType> types = llvm::to_vector(carriedTypes);
  SmallVector<Value> nextState = storeAll(builder, step.carried, types);
  for (Value item : step.items) {
    if (!ValueType::of(item).isTensor())
      builder.refuse("each step must give tensors to collect, but gives " +
                     ValueType::of(item).str());
    types.push_back(ValueType::of(item).getSequence());
    Type array = types.back().getStorageTypes().front();
    nextState.push_back(ArrayAppendOp::create(
        builder, array, body.addArgument(array, builder.getLoc()),
        getStorage(item).front()));
  }

  builder.restoreInsertionPoint(before);
  SmallVector<Value> state = storeAll(builder, initial, carriedTypes);
  for (Value array : ArrayRef(nextState).take_back(step.items.size()))
    state.push_back(ArrayCreateOp::create(builder, array.getType()));
  ValueRange storage =
      !step.proceeds || matchPattern(step.proceeds, m_One())
          ? buildCountedLoop(builder, body, count, state, nextState)
          : buildConditionalLoop(builder, body, count, state, nextState,
                                 step.proceeds);
  SmallVector<Value> results = loadAll(builder, storage, types);
  return {llvm::to_vector(ArrayRef(results).take_front(initial.size())),
          llvm::to_vector(ArrayRef(results).drop_front(initial.size()))};
}

LoopResults frontend::buildLoop(TensorBuilder &builder, Value count,
                                ValueRange initial, StepBuilder buildStep) {
  SmallVector<ValueType> types = getValueTypes(initial);
  return buildLoop(builder, count, initial, types, buildStep);
}

Value frontend::stackSteps(TensorBuilder &builder, Value sequence) {
  ValueType type = ValueType::of(sequence);
  if (type.alternatives.size() != 1)
    builder.fail("cannot stack " + type.str());
  RankedTensorType stacked =
      RankedTensorType::Builder(type.alternatives.front())
          .insertDim(ShapedType::kDynamic, 0);
  return type.loadDerived(
      builder,
      ArrayStackOp::create(builder, stacked, getStorage(sequence).front(),
                           /*axis=*/0, /*allow_empty=*/true));
}

Value frontend::readStep(TensorBuilder &builder, Value tensor, int64_t axis,
                         Value position) {
  return builder.make<GatherOp>(tensor, builder.packSizes(position, {}), axis);
}

Value frontend::countFromEnd(TensorBuilder &builder, Value position,
                             Value count) {
  return arith::SubIOp::create(
      builder, builder.createOrFold<arith::SubIOp>(count, builder.index(1)),
      position);
}

Value frontend::reverseAxis(TensorBuilder &builder, Value tensor,
                            int64_t axis) {
  Value backwards = builder.index(-1);
  return builder.make<DynamicSliceOp>(tensor, ArrayRef(axis), backwards,
                                      builder.index(INT64_MIN), backwards);
}
