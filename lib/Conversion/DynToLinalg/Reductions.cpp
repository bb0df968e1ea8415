//===- Reductions.cpp -----------------------------------------------------===//
//
// Lowers reductions along axes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"

using namespace mlir;
using namespace mlir::dyn;

Value dyn::lowerOp(Lowering &lowering, ReduceOp op, ArrayRef<Size> shape) {
  Shape input = lowering.getShapes().getShape(op.getInput());
  SmallVector<int64_t> axes(op.getAxes());
  llvm::sort(axes);
  Shape window =
      llvm::map_to_vector<4>(axes, [&](int64_t axis) { return input[axis]; });

  Type type = op.getType().getElementType();
  auto reduce = [&](Value terms) {
    return lowering.buildReduction(
        shape, window, getComputeType(getElementTypeOrSelf(terms)),
        op.getKind(), [&](ElementBuilder &builder, ValueRange indices) {
          SmallVector<Value> source = indices.take_front(shape.size());
          for (auto [axis, index] :
               llvm::zip_equal(axes, indices.drop_front(shape.size())))
            source.insert(source.begin() + axis, index);
          return readForCompute(builder, terms, source);
        });
  };
  if (op.getKind() != Reduction::Mean)
    return finishReduction(lowering, reduce(op.getInput()), type);
  auto count = [&](ElementBuilder &builder, ValueRange) {
    return builder.emit(builder.getShapes().getProduct(window));
  };
  if (isa<IntegerType>(type))
    return buildIntegerMean(lowering, op.getInput(), reduce, count);
  return finishReduction(lowering, reduce(op.getInput()), type, count);
}
