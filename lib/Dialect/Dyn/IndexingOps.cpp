//===- IndexingOps.cpp ----------------------------------------------------===//
//
// Shape functions and formulas of the ops that pick elements by position.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"

using namespace mlir;
using namespace mlir::dyn;

//===----------------------------------------------------------------------===//
// GatherOp
//===----------------------------------------------------------------------===//

LogicalResult GatherOp::inferShapes(ShapeInference &shapes) {
  Shape shape = shapes.getShape(getInput());
  auto axis = static_cast<int64_t>(getAxis());
  if (failed(shapes.checkAxes(axis, shape.size())))
    return failure();
  shapes.requireIndices(getIndices(), shape[axis]);
  Shape picked = shapes.getShape(getIndices());
  shape.insert(shape.erase(shape.begin() + axis), picked.begin(), picked.end());
  return shapes.addResult(shape);
}

Value GatherOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  auto axis = static_cast<int64_t>(getAxis());
  int64_t rank = getIndices().getType().getRank();
  Value index = builder.read(getIndices(), indices.slice(axis, rank));
  SmallVector<Value> source = indices.take_front(axis);
  source.push_back(
      builder.wrapIndex(index, builder.getShapes().getDim(getInput(), axis)));
  llvm::append_range(source, indices.drop_front(axis + rank));
  return builder.read(getInput(), source);
}
