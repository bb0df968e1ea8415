//===- Selection.cpp ------------------------------------------------------===//
//
// Imports ops that pick elements by value.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static SmallVector<Value> importTopK(Node &node) {
  Value input = node.getInput(0);
  Value k = node.getOpset() >= 10 ? node.unpackSize(node.getInput(1))
                                  : node.index(node.getInt("k"));
  return node.makeResults<DynamicTopKOp>(
      {getElementTypeOrSelf(input), node.getI64Type()}, input, k,
      node.getAxis(getRank(input), -1), !node.getInt("largest", 1));
}

static Value importNonZero(Node &node) {
  return node.makeOf<NonZeroOp>(
      node.getI64Type(), node.convert(node.getInput(0), node.getI1Type()));
}

static Value importNonMaxSuppression(Node &node) {
  auto getThreshold = [&](size_t position) {
    return node.hasInput(position)
               ? node.unpackScalar(node.getInput(position), node.getF32Type())
               : Value();
  };
  Value limit =
      node.hasInput(2) ? node.unpackSize(node.getInput(2)) : node.index(0);
  Value iouThreshold =
      node.hasInput(3)
          ? getThreshold(3)
          : arith::ConstantOp::create(node, node.getF32FloatAttr(0));
  return node.makeOf<NMSOp>(
      node.getI64Type(), node.getInput(0), node.getInput(1), limit,
      iouThreshold, getThreshold(4), node.getInt("center_point_box", 0) != 0);
}

void onnx::registerSelectionOps(OpRegistry &registry) {
  registry.add("NonMaxSuppression", importNonMaxSuppression);
  registry.add("NonZero", importNonZero);
  registry.add("TopK", importTopK);
}
