//===- DimensionsOfUpstreamOps.cpp ----------------------------------------===//
//
// The sizes of the results of ops that are not ours.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"

#include "DynTensor/Analysis/UpstreamShapes.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

using namespace mlir;
using namespace mlir::dyn;

bool DimensionAnalysis::inferUpstreamOp(Operation *op) {
  ShapeInference inference(context);
  if (failed(inferUpstreamShapes(op, inference)))
    return inferByReification(op);
  current.requirements.assign(inference.getRequirements().begin(),
                              inference.getRequirements().end());
  for (const Requirement &requirement : current.requirements)
    establish(requirement.condition);
  for (auto [result, shape] :
       llvm::zip_equal(op->getResults(), inference.getResults()))
    context.bind(result, shape);
  return true;
}

/// Has the op build its sizes aside from the program, and traces those.
bool DimensionAnalysis::inferByReification(Operation *op) {
  auto reifiable = dyn_cast<ReifyRankedShapedTypeOpInterface>(op);
  if (!reifiable ||
      !llvm::all_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>))
    return false;
  Block &aside = reifications.emplace_back();
  OpBuilder builder(op->getContext());
  builder.setInsertionPointToEnd(&aside);
  ReifiedRankedShapedTypeDims reified;
  bool isReified = succeeded(reifiable.reifyResultShapes(builder, reified));
  auto isAside = [&](Size part) {
    return part->value && Value(part->value).getParentBlock() == &aside;
  };
  if (isReified) {
    for (Operation &built : aside)
      context.visitScalars(&built);
    for (auto [result, sizes] : llvm::zip(op->getResults(), reified)) {
      Shape shape = getSymbols(result);
      for (auto [size, scalar] : llvm::zip(shape, sizes)) {
        if (!scalar || size.getConstant())
          continue;
        Size formula = context.getValue(scalar);
        if (llvm::any_of(getParts(formula), isAside))
          continue;
        size = formula;
        establish(ge(size, 0) && le(size, kMaxSize));
      }
      context.bind(result, shape);
    }
  }
  aside.dropAllReferences();
  return isReified;
}
