//===- HalfFloats.cpp -----------------------------------------------------===//
//
// Lets 16-bit floats keep the range and precision of f32 between ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/HalfFloats.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

static constexpr StringLiteral kDeferredAttrName = "deferred";

Value frontend::deferRounding(ImplicitLocOpBuilder &builder, Value wide,
                              Type elementType) {
  Type type = cast<RankedTensorType>(wide.getType()).clone(elementType);
  auto rounding = CastOp::create(builder, type, wide);
  rounding->setDiscardableAttr(kDeferredAttrName, builder.getUnitAttr());
  return rounding;
}

Value frontend::getUnrounded(Value value) {
  auto rounding = value.getDefiningOp<CastOp>();
  return rounding && rounding->hasAttr(kDeferredAttrName) ? rounding.getInput()
                                                          : value;
}

static bool doesNoArithmetic(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<ArgReduceOp, CompareOp, ConcatOp, DynamicBroadcastOp, DynamicFillOp,
            DynamicOneHotOp, DynamicPadOp, DynamicReshapeOp, DynamicSliceOp,
            DynamicSplitOp, DynamicSqueezeOp, DynamicTileOp, DynamicTopKOp,
            DynamicUnsqueezeOp, GatherElementsOp, GatherNDOp, GatherOp,
            RequireOp, SelectOp, SqueezeOp, TransposeOp, UniqueOp, UnsqueezeOp>(
          [](auto) { return true; })
      .Case<ScatterElementsOp, ScatterNDOp>(
          [](auto scatter) { return !scatter.getCombiner(); })
      .Default(false);
}

bool frontend::needsWidening(Operation *op) {
  if (isa<BitcastOp, CastOp>(op))
    return false;
  return llvm::any_of(op->getOperands(), [&](Value operand) {
    return isHalf(getElementTypeOrSelf(operand)) &&
           (getUnrounded(operand) != operand || !doesNoArithmetic(op));
  });
}

void frontend::commitRounding(Operation *op) {
  if (isa<CastOp>(op))
    op->removeDiscardableAttr(kDeferredAttrName);
}
