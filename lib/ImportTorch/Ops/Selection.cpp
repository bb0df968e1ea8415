//===- Selection.cpp ----------------------------------------------------===//
//
// Imports ops that pick elements by value.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Indexing.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

/// Without a `count`, this sorts.
static SmallVector<Value> takeBest(Node &node, Value count, bool isAscending) {
  Term given = asNumbers(node[0].getTerm());
  Term x = asVector(given);
  int64_t axis = node["dim"].getAxis(getRank(x));
  SmallVector<Value> results = node.makeResults<DynamicTopKOp>(
      {x.getElementType(), node.getI64Type()}, x,
      count ? count : x.getSize(axis), axis, isAscending);
  for (Value &result : results)
    result = dropLeadingAxes(node.wrap(result), getRank(given));
  return results;
}

static SmallVector<Value> importSort(Node &node) {
  return takeBest(node, nullptr, !node["descending"].getBool());
}

static SmallVector<Value> importTopK(Node &node) {
  return takeBest(node, node["k"].getSize(), !node["largest"].getBool());
}

static Value importNonZero(Node &node) {
  Value rows = node.makeOf<NonZeroOp>(node.getI64Type(),
                                      node[0].getAs(node.getI1Type()));
  return node.transpose(rows, {1, 0});
}

/// On the CPU, PyTorch sorts whether or not it is asked to.
static SmallVector<Value> importUnique(Node &node) {
  Term x = node[0].getOperand();
  Argument axis = node["dim"];
  SmallVector<Value> found =
      findUnique(axis ? x : flatten(x), axis ? axis.getAxis(getRank(x)) : 0,
                 /*isSorted=*/true);
  SmallVector<Value> results = {found[0], nullptr, nullptr};
  if (node["return_inverse"].getBool())
    results[1] = axis ? found[2] : node.reshape(found[2], node.getSizes(x));
  if (node["return_counts"].getBool())
    results[2] = found[3];
  return results;
}

void torch::registerSelectionOps(OpRegistry &registry) {
  registry.add("_unique _unique2 unique_dim", importUnique);
  registry.add("nonzero", importNonZero);
  registry.add("sort.default sort.stable", importSort);
  registry.add("topk", importTopK);
}
