//===- Layout.cpp ---------------------------------------------------------===//
//
// Lowers the ops that only move elements.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"

using namespace mlir;
using namespace mlir::dyn;

SmallVector<Value> dyn::lowerLayoutOp(Lowering &lowering, Operation *op,
                                      ArrayRef<Shape> shapes) {
  if (!isa<ReshapeOp, DynamicReshapeOp>(op))
    return {};
  return {lowering.buildView(
      op->getOperand(0), lowering.getShapes().getConstant(0), shapes.front())};
}
