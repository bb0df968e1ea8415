//===- Folds.cpp ----------------------------------------------------------===//
//
// The fold hooks of the dyn ops. No fold drops a check that could fail.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

/// Folds an op that changes nothing if it keeps the shape of its first operand.
static OpFoldResult foldIfShapeIsKept(Operation *op) {
  Value input = op->getOperand(0);
  if (input.getType() != op->getResult(0).getType())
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
  auto elements = dyn_cast_if_present<DenseElementsAttr>(input);
  if (elements && type.hasStaticShape() && !canFail(op))
    return elements.reshape(type);
  return foldIfShapeIsKept(op);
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

/// A reversal keeps the shape too.
template <typename OpT>
static OpFoldResult foldSlice(OpT op) {
  bool isForward =
      llvm::all_of(op.getMixedBounds(), [](const SliceBounds &bounds) {
        return getConstantIntValue(bounds.step).value_or(0) > 0;
      });
  return isForward ? foldIfShapeIsKept(op) : OpFoldResult();
}

/// Pads that cancel shift the elements.
template <typename OpT>
static OpFoldResult foldPad(OpT op) {
  return areAllConstantIntValue(op.getMixedLow(), 0) ? foldIfShapeIsKept(op)
                                                     : OpFoldResult();
}

/// A scale just above 1 keeps a small size, but moves the samples.
template <typename OpT>
static OpFoldResult foldResize(OpT op) {
  bool keepsPositions =
      !op.getRoi() &&
      llvm::all_of(op.getMixedAxes(), [](const ResizedAxis &axis) {
        if (!axis.scale)
          return true;
        if (auto value = dyn_cast<Value>(axis.scale))
          return matchPattern(value, m_OneFloat());
        return matchPattern(cast<Attribute>(axis.scale), m_OneFloat());
      });
  return keepsPositions ? foldIfShapeIsKept(op) : OpFoldResult();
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

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  return isIdentityPermutation(getPermutation()) ? foldIfShapeIsKept(*this)
                                                 : OpFoldResult();
}

OpFoldResult ConcatOp::fold(FoldAdaptor) { return foldIfShapeIsKept(*this); }

OpFoldResult SliceOp::fold(FoldAdaptor) { return foldSlice(*this); }

OpFoldResult DynamicSliceOp::fold(FoldAdaptor) { return foldSlice(*this); }

OpFoldResult BroadcastOp::fold(FoldAdaptor) { return foldIfShapeIsKept(*this); }

OpFoldResult DynamicBroadcastOp::fold(FoldAdaptor) {
  return foldIfShapeIsKept(*this);
}

OpFoldResult TileOp::fold(FoldAdaptor) { return foldIfShapeIsKept(*this); }

OpFoldResult DynamicTileOp::fold(FoldAdaptor) {
  return foldIfShapeIsKept(*this);
}

OpFoldResult PadOp::fold(FoldAdaptor) { return foldPad(*this); }

OpFoldResult DynamicPadOp::fold(FoldAdaptor) { return foldPad(*this); }

OpFoldResult ResizeOp::fold(FoldAdaptor) { return foldResize(*this); }

OpFoldResult DynamicResizeOp::fold(FoldAdaptor) { return foldResize(*this); }

OpFoldResult RequireOp::fold(FoldAdaptor) { return foldIfShapeIsKept(*this); }

OpFoldResult ArrayCastOp::fold(FoldAdaptor) {
  return getArray().getType() == getType() ? getArray() : OpFoldResult();
}
