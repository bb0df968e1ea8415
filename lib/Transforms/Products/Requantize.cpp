//===- Requantize.cpp -----------------------------------------------------===//
//
// Merges the scales around the quantisation of a product's result.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Requantize.h"
#include "InferringBuilder.h"
#include "Views.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;

/// A bias and the two bounds of an activation.
static constexpr size_t kMaxSteps = 3;

/// Returns the reciprocal of the divisor, if `division` quantises by a constant
/// that is so moderate that other scales can absorb it.
static std::optional<float> matchReciprocal(DivOp division) {
  constexpr double kLimit = 0x1p40;
  std::optional<double> scale = matchNumber(division.getRhs());
  if (!scale || !(*scale > 1 / kLimit && *scale < kLimit) ||
      division.getRhs().getType().getRank() != 0 ||
      !llvm::all_of(division->getUsers(), llvm::IsaPred<RoundOp>))
    return std::nullopt;
  return static_cast<float>(1 / *scale);
}

static void scaleOperand(OpOperand &operand, float factor) {
  InferringBuilder builder(operand.getOwner());
  operand.set(builder.map<MulOp>(
      operand.get(), builder.getScalar(builder.getF32FloatAttr(factor))));
}

/// Returns the operand of a binary op that is not `use`.
static OpOperand &getOther(OpOperand &use) {
  return use.getOwner()->getOpOperand(1 - use.getOperandNumber());
}

/// Returns true if nothing else sees the values along `steps`, and these have
/// only parameters besides.
static bool canScaleParameters(ArrayRef<OpOperand *> steps) {
  return llvm::all_of(steps, [](OpOperand *use) {
    if (!use->get().hasOneUse() || isa<tensor::CastOp>(use->getOwner()))
      return use->get().hasOneUse();
    auto other = cast<ShapedType>(getOther(*use).get().getType());
    return llvm::count(other.getShape(), 1) + 1 >= other.getRank();
  });
}

/// `steps` are the uses that lead from `dequantized` to `value`.
static void foldDivisions(MulOp dequantized, Value value,
                          SmallVector<OpOperand *, kMaxSteps> steps) {
  for (OpOperand *use :
       llvm::to_vector(llvm::make_pointer_range(value.getUses()))) {
    Operation *user = use->getOwner();
    if (steps.size() < kMaxSteps &&
        isa<AddOp, MaxOp, MinOp, tensor::CastOp>(user)) {
      steps.push_back(use);
      foldDivisions(dequantized, user->getResult(0), steps);
      steps.pop_back();
    }
    auto division = dyn_cast<DivOp>(user);
    std::optional<float> reciprocal =
        division ? matchReciprocal(division) : std::nullopt;
    if (!reciprocal)
      continue;
    if (value.hasOneUse() && canScaleParameters(steps)) {
      scaleOperand(dequantized.getRhsMutable(), *reciprocal);
      for (OpOperand *step : steps)
        if (!isa<tensor::CastOp>(step->getOwner()))
          scaleOperand(getOther(*step), *reciprocal);
    } else {
      scaleOperand(*use, *reciprocal);
    }
    InferringBuilder(division).replace(division, division.getLhs());
  }
}

void dyn::foldRequantization(MulOp dequantized) {
  foldDivisions(dequantized, dequantized, {});
}
