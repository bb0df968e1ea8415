//===- Contractions.cpp ---------------------------------------------------===//
//
// Lowers reductions and matrix products.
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

Value dyn::lowerOp(Lowering &lowering, MatMulOp op, ArrayRef<Size> shape) {
  ShapeContext &shapes = lowering.getShapes();
  Size depth = shapes.getShape(op.getLhs()).back();
  Type type = op.getType().getElementType();
  Value sums = lowering.buildReduction(
      shape, depth, getComputeType(type), Reduction::Sum,
      [&](ElementBuilder &builder, ValueRange indices) {
        auto read = [&](Value matrix, Value row, Value column) {
          Shape batch = shapes.getShape(matrix);
          batch.pop_back_n(2);
          SmallVector<Value> source = builder.broadcastIndices(
              batch, shape.drop_back(2), indices.drop_back(3));
          source.append({row, column});
          return readForCompute(builder, matrix, source);
        };
        ValueRange mnk = indices.take_back(3);
        Value lhs = read(op.getLhs(), mnk[0], mnk[2]);
        return buildProductTerm(builder, lhs, read(op.getRhs(), mnk[2], mnk[1]),
                                lowering.getProductFlags(op));
      });
  return finishReduction(lowering, sums, type);
}
