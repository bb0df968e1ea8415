//===- ArrayOps.cpp -------------------------------------------------------===//
//
// Verifiers and shape functions of the ops on tensor arrays.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"

using namespace mlir;
using namespace mlir::dyn;

LogicalResult ArrayCastOp::verify() {
  if (joinTypes(getArray().getType(), getType()) != getType())
    return emitOpError("may only forget sizes, but ")
           << getType() << " does not admit all of " << getArray().getType();
  return success();
}

/// Infers the result of joining items along `axis`, which is new or theirs.
static LogicalResult inferJoin(Operation *op, ShapeInference &shapes,
                               int64_t axis, bool isNewAxis) {
  TensorType item = cast<ArrayType>(op->getOperand(0).getType()).getItemType();
  Value result = op->getResult(0);
  if (!item.hasRank())
    return shapes.reject("needs items of a known rank");
  if (item.getElementType() != getElementTypeOrSelf(result))
    return shapes.reject("needs a result with the element type of its items");
  SmallVector<int64_t> sizes(item.getShape());
  if (failed(shapes.checkAxes(axis, sizes.size() + isNewAxis)))
    return failure();
  if (isNewAxis)
    sizes.insert(sizes.begin() + axis, ShapedType::kDynamic);
  sizes[axis] = ShapedType::kDynamic;

  Shape shape;
  for (auto [index, size] : llvm::enumerate(sizes))
    shape.push_back(
        ShapedType::isStatic(size)
            ? shapes.getConstant(size)
            : shapes.getDataDependentSize(result, static_cast<int64_t>(index)));
  return shapes.addResult(shape);
}

LogicalResult ArrayStackOp::inferShapes(ShapeInference &shapes) {
  return inferJoin(*this, shapes, static_cast<int64_t>(getAxis()),
                   /*isNewAxis=*/true);
}

LogicalResult ArrayConcatOp::inferShapes(ShapeInference &shapes) {
  return inferJoin(*this, shapes, static_cast<int64_t>(getAxis()),
                   /*isNewAxis=*/false);
}
