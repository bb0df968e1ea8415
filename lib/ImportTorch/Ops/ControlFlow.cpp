//===- ControlFlow.cpp --------------------------------------------------===//
//
// Imports the ops that call graphs: branches and loops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static SmallVector<Value> getStored(ArrayRef<Argument> arguments) {
  return llvm::map_to_vector(
      arguments, [](Argument each) { return each.getTyped().storage; });
}

static SmallVector<Value> getStored(Argument list) {
  return getStored(list.getItems());
}

static SmallVector<Value> join(ValueRange first, ValueRange second) {
  SmallVector<Value> all = first;
  llvm::append_range(all, second);
  return all;
}

static SmallVector<Value> importCall(Node &node) {
  std::vector<Argument> arguments = node.getArguments();
  if (arguments.size() < 2)
    node.refuse("needs a graph and its name");
  return node[0].call(getStored(ArrayRef(arguments).drop_front(2)));
}

static SmallVector<Value> importCond(Node &node) {
  Value condition = node.unpackScalar(node[0].getTerm(), node.getI1Type());
  SmallVector<Value> operands = getStored(node[3]);
  if (std::optional<int64_t> known = getConstantIntValue(condition))
    return node[*known ? 1 : 2].call(operands);

  // The types of the results are known only once both arms are built.
  OpBuilder::InsertPoint before = node.saveInsertionPoint();
  std::array<Region, 2> arms;
  std::array<SmallVector<Value>, 2> results;
  for (size_t arm : {0, 1}) {
    node.createBlock(&arms[arm]);
    results[arm] = node[1 + arm].call(operands);
  }
  if (results[0].size() != results[1].size())
    node.refuse("the branches differ in their numbers of results");
  SmallVector<ValueType> types;
  for (auto [onTrue, onFalse] : llvm::zip_equal(results[0], results[1])) {
    std::optional<ValueType> type =
        ValueType::of(onTrue).join(ValueType::of(onFalse));
    if (!type || type->alternatives.size() != 1)
      node.refuse("one branch gives " + toString(onTrue.getType()) +
                  ", and the other " + toString(onFalse.getType()));
    types.push_back(*type);
  }
  for (size_t arm : {0, 1}) {
    node.setInsertionPointToEnd(&arms[arm].front());
    scf::YieldOp::create(node, storeAll(node, results[arm], types));
  }
  node.restoreInsertionPoint(before);
  auto branch =
      scf::IfOp::create(node, getStorageTypes(types), condition,
                        /*addThenBlock=*/false, /*addElseBlock=*/false);
  branch.getThenRegion().takeBody(arms[0]);
  branch.getElseRegion().takeBody(arms[1]);
  return loadAll(node, branch.getResults(), types);
}

static SmallVector<Value> importWhileLoop(Node &node) {
  SmallVector<Value> initial = getStored(node[2]);
  SmallVector<Value> captured = getStored(node[3]);
  auto test = [&](ValueRange carried) {
    SmallVector<Value> results = node[0].call(join(carried, captured));
    if (results.size() != 1)
      node.refuse("the condition must be one value");
    return node.unpackScalar(results.front(), node.getI1Type());
  };
  auto buildStep = [&](Value, ValueRange carried) {
    SmallVector<Value> next = node[1].call(join(carried, captured));
    if (next.size() != carried.size())
      node.refuse("the body must give each value that it carries");
    return LoopStep{next, {}, test(next)};
  };
  SmallVector<Value> limits = node.indices({INT64_MAX, 0});
  Value count =
      node.createOrFold<arith::SelectOp>(test(initial), limits[0], limits[1]);
  return buildLoop(node, count, initial, buildStep).carried;
}

/// Calls `body` with the carried values, a row of each of `scanned`, and
/// `captured`. Returns the last carried values, and the other results stacked.
static SmallVector<Value> scan(Node &node, Argument body, ValueRange initial,
                               ValueRange scanned, ValueRange captured) {
  if (scanned.empty())
    node.refuse("needs a tensor to go over");
  auto buildStep = [&](Value number, ValueRange carried) {
    SmallVector<Value> inputs = carried;
    for (Value tensor : scanned)
      inputs.push_back(readStep(node, tensor, 0, number));
    SmallVector<Value> results = body.call(join(inputs, captured));
    if (results.size() < carried.size())
      node.refuse("the body must give each value that it carries");
    auto *firstItem = results.begin() + carried.size();
    return LoopStep{{results.begin(), firstItem}, {firstItem, results.end()}};
  };
  LoopResults loop =
      buildLoop(node, node.getSize(scanned.front(), 0), initial, buildStep);
  for (Value sequence : loop.sequences)
    loop.carried.push_back(stackSteps(node, sequence));
  return loop.carried;
}

static SmallVector<Value> importScan(Node &node) {
  SmallVector<Value> initial = getStored(node[1]);
  SmallVector<Value> scanned = getStored(node[2]);
  return scan(node, node[0], initial, scanned, getStored(node[3]));
}

static SmallVector<Value> importMap(Node &node) {
  SmallVector<Value> scanned = getStored(node[1]);
  return scan(node, node[0], {}, scanned, getStored(node[2]));
}

void torch::registerControlFlowOps(OpRegistry &registry) {
  registry.addGeneric("higher_order::cond", importCond);
  registry.addGeneric("higher_order::invoke_subgraph", importCall);
  registry.addGeneric("higher_order::map_impl", importMap);
  registry.addGeneric("higher_order::scan", importScan);
  registry.addGeneric("higher_order::while_loop", importWhileLoop);
}
