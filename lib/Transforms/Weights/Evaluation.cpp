//===- Evaluation.cpp -----------------------------------------------------===//
//
// Computes an op whose operands are constants of any size.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Weights/Evaluator.h"
#include "DynTensor/Weights/Storage.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::dyn;

static ElementsAttr evaluateElements(ElementOpInterface op) {
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  Block formula;
  OpBuilder builder(op.getContext());
  builder.setInsertionPointToEnd(&formula);
  ShapeContext shapes;
  SizeEmitter emitter(builder);
  ElementBuilder scalars(op.getLoc(), builder, shapes, emitter);
  builder.setInsertionPoint(scalars.getIndex(0).getDefiningOp());
  for (int64_t rank = type.getRank(); rank > 0; --rank)
    formula.addArgument(builder.getIndexType(), op.getLoc());
  Value element = op.buildElement(scalars, formula.getArguments());
  return evaluateFormula(formula, element, type);
}

/// Sums in f64, as the norms of tables and of weights need.
static ElementsAttr evaluateSum(ReduceOp op) {
  std::optional<ConstantData> input = ConstantData::match(op.getInput());
  if (!input || input->size() == 0)
    return {};
  ArrayRef<int64_t> shape = input->getType().getShape();
  SmallVector<int64_t> kept(shape);
  for (int64_t axis : op.getAxes())
    kept[axis] = 1;
  SmallVector<int64_t> strides = computeStrides(kept);

  std::vector<double> sums(op.getType().getNumElements());
  for (int64_t position : llvm::seq(input->size())) {
    int64_t target = 0;
    int64_t rest = position;
    for (size_t axis : llvm::reverse(llvm::seq(shape.size()))) {
      target += rest % kept[axis] * strides[axis];
      rest /= shape[axis];
    }
    sums[target] += input->getElement<float>(position);
  }
  return buildConstant(op.getType(), [&](MutableArrayRef<char> bytes) {
    llvm::copy(sums, reinterpret_cast<float *>(bytes.data()));
  });
}

bool dyn::hasEvaluation(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getKind() == Reduction::Sum &&
           reduce.getType().getElementType().isF32();
  return isa<ElementOpInterface>(op);
}

ElementsAttr dyn::evaluateConstant(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return evaluateSum(reduce);
  return evaluateElements(cast<ElementOpInterface>(op));
}
