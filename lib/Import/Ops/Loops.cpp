//===- Loops.cpp ----------------------------------------------------------===//
//
// Builds the loops of Loop, Scan, SequenceMap and the recurrent ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loops.h"

#include "../GraphImporter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// Widens `types` to admit `values`, and returns whether that changed them.
static bool widen(Node &node, MutableArrayRef<ValueType> types,
                  ValueRange values) {
  bool changed = false;
  for (auto [position, type, value] : llvm::enumerate(types, values)) {
    std::optional<ValueType> joined = type.join(ValueType::of(value));
    if (!joined)
      node.refuse("carried value " + Twine(position) + " is " + type.str() +
                  " before a step, but " + ValueType::of(value).str() +
                  " after it");
    changed |= !(std::exchange(type, *joined) == *joined);
  }
  return changed;
}

/// Builds a step into `body`, whose block takes its number and the storage of
/// the carried values, and leaves the insertion point there.
static LoopStep buildBody(Node &node, Region &body,
                          MutableArrayRef<ValueType> types,
                          StepBuilder buildStep) {
  // Each round adds a rank or makes a size dynamic, so this ends.
  while (true) {
    Block *block = node.createBlock(&body);
    Value number = block->addArgument(node.getIndexType(), node.getLoc());
    for (Type type : getStorageTypes(types))
      block->addArgument(type, node.getLoc());
    LoopStep step = buildStep(
        number, loadAll(node, block->getArguments().drop_front(), types));
    if (!widen(node, types, step.carried))
      return step;
    body.dropAllReferences();
    body.getBlocks().clear();
  }
}

static ValueRange buildCountedLoop(Node &node, Region &body, Value count,
                                   ValueRange state, ValueRange nextState) {
  Value zero = node.index(0);
  auto loop = scf::ForOp::create(node, zero, count, node.index(1), state);
  loop.getRegion().takeBody(body);
  OpBuilder::InsertionGuard guard(node);
  node.setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(node, nextState);
  return loop.getResults();
}

static ValueRange buildConditionalLoop(Node &node, Region &body, Value count,
                                       ValueRange state, ValueRange nextState,
                                       Value proceeds) {
  SmallVector<Value> initial = {
      arith::ConstantOp::create(node, node.getBoolAttr(true)), node.index(0)};
  llvm::append_range(initial, state);
  TypeRange types = ValueRange(initial);
  auto loop = scf::WhileOp::create(node, types.drop_front(), initial);

  OpBuilder::InsertionGuard guard(node);
  Block *test =
      node.createBlock(&loop.getBefore(), {}, types,
                       SmallVector<Location>(types.size(), node.getLoc()));
  Value hasSteps = arith::CmpIOp::create(node, arith::CmpIPredicate::slt,
                                         test->getArgument(1), count);
  scf::ConditionOp::create(
      node, arith::AndIOp::create(node, test->getArgument(0), hasSteps),
      test->getArguments().drop_front());

  loop.getAfter().takeBody(body);
  node.setInsertionPointToEnd(loop.getAfterBody());
  SmallVector<Value> next = {
      proceeds, arith::AddIOp::create(node, loop.getAfterArguments().front(),
                                      node.index(1))};
  llvm::append_range(next, nextState);
  scf::YieldOp::create(node, next);
  return loop.getResults().drop_front();
}

LoopResults onnx::buildLoop(Node &node, Value count, ValueRange initial,
                            StepBuilder buildStep) {
  SmallVector<ValueType> &carriedTypes =
      node.getGraphImporter().getCarriedTypes(node.getProto(),
                                              getValueTypes(initial));
  OpBuilder::InsertPoint before = node.saveInsertionPoint();
  Region body;
  LoopStep step = buildBody(node, body, carriedTypes, buildStep);
  SmallVector<ValueType> types = carriedTypes;
  SmallVector<Value> nextState = storeAll(node, step.carried, types);
  for (Value item : step.items) {
    if (!ValueType::of(item).isTensor())
      node.refuse("each step must give tensors to collect, but gives " +
                  ValueType::of(item).str());
    types.push_back(ValueType::of(item).getSequence());
    Type array = types.back().getStorageTypes().front();
    nextState.push_back(ArrayAppendOp::create(
        node, array, body.addArgument(array, node.getLoc()),
        getStorage(item).front()));
  }

  node.restoreInsertionPoint(before);
  SmallVector<Value> state = storeAll(node, initial, carriedTypes);
  for (Value array : ArrayRef(nextState).take_back(step.items.size()))
    state.push_back(ArrayCreateOp::create(node, array.getType()));
  ValueRange storage =
      !step.proceeds || matchPattern(step.proceeds, m_One())
          ? buildCountedLoop(node, body, count, state, nextState)
          : buildConditionalLoop(node, body, count, state, nextState,
                                 step.proceeds);
  SmallVector<Value> results = loadAll(node, storage, types);
  return {llvm::to_vector(ArrayRef(results).take_front(initial.size())),
          llvm::to_vector(ArrayRef(results).drop_front(initial.size()))};
}

LoopStep onnx::splitOutputs(Node &node, ValueRange outputs,
                            size_t carriedCount) {
  if (outputs.size() < carriedCount)
    node.refuse("the body must give " + Twine(carriedCount) +
                " carried values, but gives " + Twine(outputs.size()));
  return {outputs.take_front(carriedCount), outputs.drop_front(carriedCount)};
}

Value onnx::readStep(Node &node, Value tensor, int64_t axis, Value position) {
  return node.make<GatherOp>(tensor, node.packSizes(position, {}), axis);
}

Value onnx::countFromEnd(Node &node, Value position, Value count) {
  return arith::SubIOp::create(
      node, node.createOrFold<arith::SubIOp>(count, node.index(1)), position);
}

Value onnx::reverseAxis(Node &node, Value tensor, int64_t axis) {
  Value backwards = node.index(-1);
  return node.make<DynamicSliceOp>(tensor, ArrayRef(axis), backwards,
                                   node.index(INT64_MIN), backwards);
}
