//===- FoldHooks.cpp ------------------------------------------------------===//
//
// The fold hooks of the dyn ops. No fold drops a check that could fail.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::dyn;

/// Folds an op that provably changes nothing to its first operand.
static OpFoldResult foldNoOp(Operation *op) {
  Value input = op->getOperand(0);
  if (input.getType() != op->getResult(0).getType() || !isNoOpIfShapeIsKept(op))
    return {};
  ShapeContext context;
  ShapeInference shapes(context);
  if (failed(shapes.run(op)) || shapes.needsChecks() ||
      shapes.getResults().front() != context.getShape(input))
    return {};
  return input;
}

/// Folds an op that keeps its input's elements in order.
static OpFoldResult foldReshapeLike(Operation *op, Attribute input) {
  auto type = cast<ShapedType>(op->getResult(0).getType());
  if (!isa_and_present<DenseElementsAttr, DenseResourceElementsAttr>(input) ||
      !type.hasStaticShape() || canFail(op))
    return foldNoOp(op);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(input))
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  return cast<DenseElementsAttr>(input).reshape(type);
}

/// Folds a squeeze of an unsqueeze of the same axes, or the reverse.
template <typename InverseOp, typename OpT>
static OpFoldResult foldUnitAxes(OpT op, Attribute input) {
  auto inverse = op.getInput().template getDefiningOp<InverseOp>();
  if (inverse && inverse.getInput().getType() == op.getType() &&
      llvm::equal(inverse.getAxes(), op.getAxes()) && !canFail(inverse) &&
      !canFail(op))
    return inverse.getInput();
  return foldReshapeLike(op, input);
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
  return foldUnitAxes<UnsqueezeOp>(*this, adaptor.getInput());
}

OpFoldResult UnsqueezeOp::fold(FoldAdaptor adaptor) {
  return foldUnitAxes<SqueezeOp>(*this, adaptor.getInput());
}

OpFoldResult TransposeOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult ConcatOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult SliceOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult DynamicSliceOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult BroadcastOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult DynamicBroadcastOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult TileOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult DynamicTileOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult PadOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult DynamicPadOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult ResizeOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult DynamicResizeOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult RequireOp::fold(FoldAdaptor) { return foldNoOp(*this); }

OpFoldResult ArrayCastOp::fold(FoldAdaptor) {
  return getArray().getType() == getType() ? getArray() : OpFoldResult();
}
