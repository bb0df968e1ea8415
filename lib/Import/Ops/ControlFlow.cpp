//===- ControlFlow.cpp ----------------------------------------------------===//
//
// Imports branches and loops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Merging.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static SmallVector<Type> mergeAllTypes(Node &node, TypeRange lhs,
                                       TypeRange rhs) {
  SmallVector<Type> merged;
  for (auto [left, right] : llvm::zip_equal(lhs, rhs))
    merged.push_back(mergeTypes(node, left, right));
  return merged;
}

static SmallVector<Value> castAll(Node &node, ValueRange values,
                                  TypeRange types) {
  SmallVector<Value> cast;
  for (auto [value, type] : llvm::zip_equal(values, types))
    cast.push_back(castToMerged(node, value, type));
  return cast;
}

//===----------------------------------------------------------------------===//
// If
//===----------------------------------------------------------------------===//

static SmallVector<Value> importIf(Node &node) {
  Value condition = node.unpackScalar(node.getInput(0), node.getI1Type());
  auto importArm = [&](bool which) {
    return node.importSubgraph(
        node.getGraph(which ? "then_branch" : "else_branch"), {});
  };
  if (std::optional<int64_t> constant = getConstantIntValue(condition))
    return importArm(*constant != 0);

  // The types of the results are known only once both arms are built.
  Region arms[2];
  SmallVector<Value> results[2];
  {
    OpBuilder::InsertionGuard guard(node);
    for (int arm : {0, 1}) {
      node.createBlock(&arms[arm]);
      results[arm] = importArm(arm == 0);
    }
  }
  if (results[0].size() != results[1].size())
    node.fail("one branch has " + Twine(results[0].size()) +
              " outputs, and the other " + Twine(results[1].size()));
  SmallVector<Type> types =
      mergeAllTypes(node, ValueRange(results[0]), ValueRange(results[1]));
  auto branch = scf::IfOp::create(
      node, types, condition, /*addThenBlock=*/false, /*addElseBlock=*/false);
  OpBuilder::InsertionGuard guard(node);
  for (int arm : {0, 1}) {
    node.setInsertionPointToEnd(&arms[arm].front());
    scf::YieldOp::create(node, castAll(node, results[arm], types));
    branch->getRegion(arm).takeBody(arms[arm]);
  }
  return branch.getResults();
}

//===----------------------------------------------------------------------===//
// Loop
//===----------------------------------------------------------------------===//

namespace {
/// One step of a loop. Its block takes the step's number and the state: the
/// carried values, and then an array per scan output.
struct LoopBody {
  Region region;
  /// Whether to go on, as an `i1`.
  Value proceeds;
  SmallVector<Value> nextState;
};
} // namespace

/// Imports the body for carried values of `types`, and widens those to admit
/// what it yields. Returns false if that changed them, so that it must be done
/// again.
static bool importBody(Node &node, LoopBody &body, SmallVector<Type> &types) {
  OpBuilder::InsertionGuard guard(node);
  body.region.dropAllReferences();
  body.region.getBlocks().clear();
  Block *block = node.createBlock(&body.region);
  Value step = block->addArgument(node.getIndexType(), node.getLoc());
  SmallVector<Value> arguments = {node.packSizes(step, {}),
                                  node.scalar(node.getI1Type(), 1)};
  for (Type type : types)
    arguments.push_back(block->addArgument(type, node.getLoc()));

  SmallVector<Value> outputs =
      node.importSubgraph(node.getGraph("body"), arguments);
  if (outputs.size() <= types.size())
    node.fail("the body needs a condition and " + Twine(types.size()) +
              " carried values, but has " + Twine(outputs.size()) + " outputs");
  ValueRange carried = ArrayRef(outputs).slice(1, types.size());
  SmallVector<Type> merged = mergeAllTypes(node, types, carried);
  if (std::exchange(types, merged) != merged)
    return false;

  auto requireTensor = [&](Value value) {
    if (!isa<RankedTensorType>(value.getType()))
      node.fail(
          "the condition and the scan outputs of the body must be tensors");
    return value;
  };
  body.proceeds =
      node.unpackScalar(requireTensor(outputs.front()), node.getI1Type());
  body.nextState = castAll(node, carried, types);
  for (Value item : llvm::drop_begin(outputs, 1 + types.size())) {
    Value array = block->addArgument(
        ArrayType::get(getTensorType(requireTensor(item))), node.getLoc());
    body.nextState.push_back(appendItem(node, array, item));
  }
  return true;
}

static ValueRange buildCountedLoop(Node &node, LoopBody &body, Value count,
                                   ValueRange state) {
  Value zero = node.index(0);
  auto loop = scf::ForOp::create(node, zero, count, node.index(1), state);
  loop.getRegion().takeBody(body.region);
  OpBuilder::InsertionGuard guard(node);
  node.setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(node, body.nextState);
  return loop.getResults();
}

static ValueRange buildConditionalLoop(Node &node, LoopBody &body, Value count,
                                       Value starts, ValueRange state) {
  SmallVector<Value> initial = {starts, node.index(0)};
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

  loop.getAfter().takeBody(body.region);
  node.setInsertionPointToEnd(loop.getAfterBody());
  SmallVector<Value> next = {
      body.proceeds,
      arith::AddIOp::create(node, loop.getAfterArguments().front(),
                            node.index(1))};
  llvm::append_range(next, body.nextState);
  scf::YieldOp::create(node, next);
  return loop.getResults().drop_front();
}

/// Unlike ConcatFromSequence, a scan output may have no rows. Sizes that no
/// step was there to decide are then 0.
static Value stackScanOutput(Node &node, Value array) {
  TensorType item = cast<ArrayType>(array.getType()).getItemType();
  SmallVector<int64_t> shape = {ShapedType::kDynamic};
  llvm::append_range(shape, item.getShape());
  Type type = item.clone(shape);
  llvm::replace(shape, ShapedType::kDynamic, int64_t(0));

  Value size = ArraySizeOp::create(node, node.getIndexType(), array);
  Value isEmpty = arith::CmpIOp::create(node, arith::CmpIPredicate::eq, size,
                                        node.index(0));
  auto branch = scf::IfOp::create(node, type, isEmpty, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(node);
  node.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(
      node, castToMerged(node,
                         node.constant(DenseElementsAttr::get(
                             item.clone(shape), ArrayRef<Attribute>())),
                         type));
  node.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(
      node, node.makeOf<ArrayStackOp>(item.getElementType(), array, 0));
  return branch.getResult(0);
}

static SmallVector<Value> importLoop(Node &node) {
  SmallVector<Value> state;
  for (size_t position = 2; position < node.getNumInputs(); ++position)
    state.push_back(node.getValue(position));
  size_t carriedCount = state.size();
  auto types = llvm::to_vector(ValueRange(state).getTypes());
  LoopBody body;
  // Each round makes a size dynamic, so this ends.
  while (!importBody(node, body, types))
    continue;

  state = castAll(node, state, types);
  for (Value array : llvm::drop_begin(body.nextState, carriedCount))
    state.push_back(ArrayCreateOp::create(node, array.getType()));
  Value count = node.hasInput(0) ? node.unpackSize(node.getInput(0))
                                 : node.index(INT64_MAX);
  // Without an initial condition, the body's is ignored.
  Value starts = node.hasInput(1)
                     ? node.unpackScalar(node.getInput(1), node.getI1Type())
                     : Value();
  SmallVector<Value> results;
  if (!starts || matchPattern(body.proceeds, m_One())) {
    count = starts ? node.createOrFold<arith::SelectOp>(starts, count,
                                                        node.index(0))
                   : count;
    results = buildCountedLoop(node, body, count, state);
  } else {
    results = buildConditionalLoop(node, body, count, starts, state);
  }
  for (Value &result : llvm::drop_begin(results, carriedCount))
    result = stackScanOutput(node, result);
  return results;
}

void onnx::registerControlFlowOps(OpRegistry &registry) {
  registry.add("If", importIf);
  registry.add("Loop", importLoop);
}
