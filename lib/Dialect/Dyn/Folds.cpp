//===- Folds.cpp ----------------------------------------------------------===//
//
// The fold hooks of the dyn ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"

using namespace mlir;
using namespace mlir::dyn;

/// Folds an op that keeps its input's elements in order.
static OpFoldResult foldReshapeLike(Operation *op, Attribute input) {
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!type || !type.hasStaticShape())
    return {};
  auto elements = dyn_cast_if_present<DenseElementsAttr>(input);
  if ((!elements && op->getOperand(0).getType() != type) || canFail(op))
    return {};
  if (elements)
    return elements.reshape(type);
  return op->getOperand(0);
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

OpFoldResult CastOp::fold(FoldAdaptor) {
  return getInput().getType() == getResult().getType() ? getInput()
                                                       : OpFoldResult();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  return foldReshapeLike(*this, adaptor.getInput());
}

OpFoldResult DynamicReshapeOp::fold(FoldAdaptor adaptor) {
  return foldReshapeLike(*this, adaptor.getInput());
}

OpFoldResult SqueezeOp::fold(FoldAdaptor adaptor) {
  return foldReshapeLike(*this, adaptor.getInput());
}

OpFoldResult UnsqueezeOp::fold(FoldAdaptor adaptor) {
  return foldReshapeLike(*this, adaptor.getInput());
}

OpFoldResult ArrayCastOp::fold(FoldAdaptor) {
  return getArray().getType() == getType() ? getArray() : OpFoldResult();
}
