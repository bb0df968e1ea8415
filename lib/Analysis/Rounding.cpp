//===- Rounding.cpp -------------------------------------------------------===//
//
// Finds the floats whose last bit can decide something.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Rounding.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::dyn;

/// Returns the width of the floats that `type` holds, or 0.
static unsigned getFloatWidth(Type type) {
  if (auto array = dyn_cast<ArrayType>(type))
    type = array.getItemType();
  auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return real ? real.getWidth() : 0;
}

/// Returns true for a comparison that only picks one of its own operands, which
/// is how other front ends write a minimum or a maximum.
static bool picksAnOperand(Operation *op) {
  return isa<CompareOp, arith::CmpFOp>(op) &&
         llvm::all_of(op->getUsers(), [&](Operation *user) {
           return isa<dyn::SelectOp, arith::SelectOp>(user) &&
                  std::is_permutation(op->operand_begin(), op->operand_end(),
                                      user->operand_begin() + 1);
         });
}

static bool testsForNaN(Operation *op) {
  return isa<CompareOp, arith::CmpFOp>(op) &&
         llvm::all_equal(op->getOperands());
}

/// Returns true if a small change in `operand` changes the results of its op
/// but little.
static bool isContinuousIn(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (op->hasTrait<mlir::OpTrait::IsTerminator>()) {
    // What the callers of a private function do is out of sight.
    auto function = dyn_cast<FunctionOpInterface>(op->getParentOp());
    return op->getNumSuccessors() == 0 && (!function || function.isPublic());
  }
  if (auto call = dyn_cast<dynrt::CallOp>(op))
    return call.getCallee().starts_with("output_");
  if (isa<RegionBranchOpInterface, ArraySizeOp, tensor::DimOp>(op) ||
      picksAnOperand(op) || testsForNaN(op))
    return true;
  // The other operands decide sizes or positions.
  if (isa<DynamicResizeOp, ResizeOp, RoiAlignOp, RoiPoolOp>(op))
    return operand.getOperandNumber() == 0;
  if (isa<BitcastOp, CeilOp, DynamicArangeOp, FloorOp, ModOp, RemOp, RoundOp,
          UniqueOp, arith::BitcastOp, arith::RemFOp, math::CeilOp,
          math::CopySignOp, math::FloorOp, math::RoundEvenOp, math::RoundOp,
          math::TruncOp, CallOpInterface, CallKernelOp>(op))
    return false;

  unsigned width = getFloatWidth(operand.get().getType());
  return isMemoryEffectFree(op) &&
         llvm::all_of(op->getResultTypes(),
                      [&](Type type) { return getFloatWidth(type) >= width; });
}

RoundingAnalysis::RoundingAnalysis(Operation *root) {
  SmallVector<Value> worklist;
  auto mark = [&](ValueRange values) {
    for (Value value : values)
      if (getFloatWidth(value.getType()) && magnified.insert(value).second)
        worklist.push_back(value);
  };
  root->walk([&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (getFloatWidth(operand.get().getType()) && !isContinuousIn(operand))
        mark(operand.get());
  });

  // Whatever enters an op or leaves its regions may reach any of its values.
  DenseSet<Operation *> visited;
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    Operation *source = value.getDefiningOp();
    if (!source)
      source = value.getParentBlock()->getParentOp();
    if (isa<FunctionOpInterface>(source) || !visited.insert(source).second)
      continue;
    mark(source->getOperands());
    for (Region &region : source->getRegions())
      for (Block &block : region)
        if (block.mightHaveTerminator())
          mark(block.getTerminator()->getOperands());
  }
}
