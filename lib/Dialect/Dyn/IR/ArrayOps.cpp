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

//===----------------------------------------------------------------------===//
// From a tensor to items
//===----------------------------------------------------------------------===//

/// Returns the type of the pieces of `whole` along `axis`, which they keep or
/// lose.
static RankedTensorType getPieceType(Value whole, uint64_t axis,
                                     bool keepsAxis) {
  RankedTensorType::Builder piece(cast<RankedTensorType>(whole.getType()));
  piece.dropDim(axis);
  return keepsAxis ? piece.insertDim(ShapedType::kDynamic, axis) : piece;
}

template <typename OpT>
static LogicalResult verifyPieces(OpT op, RankedTensorType whole,
                                  uint64_t axis) {
  if (axis >= whole.getShape().size())
    return op.emitOpError("axis ")
           << axis << " is out of range for rank " << whole.getRank();
  TensorType item = op.getType().getItemType();
  if (joinTypes(op.getPieceType(), item) != item)
    return op.emitOpError("makes items of type ")
           << op.getPieceType() << ", which " << op.getType()
           << " does not admit";
  return success();
}

RankedTensorType ArrayScatterOp::getPieceType() {
  return ::getPieceType(getValues(), 0, /*keepsAxis=*/false);
}

LogicalResult ArrayScatterOp::verify() {
  return verifyPieces(*this, getValues().getType(), 0);
}

void ArrayUnstackOp::build(OpBuilder &builder, OperationState &state,
                           Value input, int64_t axis) {
  build(builder, state,
        ArrayType::get(::getPieceType(input, axis, /*keepsAxis=*/false)), input,
        axis);
}

RankedTensorType ArrayUnstackOp::getPieceType() {
  return ::getPieceType(getInput(), getAxis(), /*keepsAxis=*/false);
}

LogicalResult ArrayUnstackOp::verify() {
  return verifyPieces(*this, getInput().getType(), getAxis());
}

void ArraySplitOp::build(OpBuilder &builder, OperationState &state, Value input,
                         Value lengths, int64_t axis) {
  build(builder, state,
        ArrayType::get(::getPieceType(input, axis, /*keepsAxis=*/true)), input,
        lengths, axis);
}

RankedTensorType ArraySplitOp::getPieceType() {
  return ::getPieceType(getInput(), getAxis(), /*keepsAxis=*/true);
}

LogicalResult ArraySplitOp::verify() {
  return verifyPieces(*this, getInput().getType(), getAxis());
}

//===----------------------------------------------------------------------===//
// From items to a tensor
//===----------------------------------------------------------------------===//

/// Infers the result of joining items along `axis`, which is new or theirs. Its
/// size is `length`, if that is given.
static LogicalResult inferJoin(Operation *op, ShapeInference &shapes,
                               int64_t axis, bool isNewAxis, Size length = {}) {
  TensorType item = cast<ArrayType>(op->getOperand(0).getType()).getItemType();
  Value result = op->getResult(0);
  auto type = cast<TensorType>(result.getType());
  if (item.getElementType() != type.getElementType())
    return shapes.reject("needs a result with the element type of its items");
  if (!item.hasRank() && !type.hasRank())
    return shapes.reject("needs items of a known rank");
  int64_t rank = item.hasRank() ? item.getRank() + isNewAxis : type.getRank();
  if (failed(shapes.checkAxes(axis, rank)))
    return failure();

  Shape shape;
  for (int64_t index : llvm::seq(rank)) {
    int64_t size = item.hasRank() && index != axis
                       ? item.getDimSize(index - (isNewAxis && index > axis))
                       : ShapedType::kDynamic;
    if (index == axis && length)
      shape.push_back(length);
    else
      shape.push_back(ShapedType::isStatic(size)
                          ? shapes.getConstant(size)
                          : shapes.getDataDependentSize(result, index));
  }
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

LogicalResult ArrayGatherOp::inferShapes(ShapeInference &shapes) {
  return inferJoin(*this, shapes, /*axis=*/0, /*isNewAxis=*/true,
                   shapes.getShape(getPositions()).front());
}

LogicalResult ExtendOp::inferShapes(ShapeInference &shapes) {
  Shape base = shapes.getShape(getBase());
  Shape rows = shapes.getShape(getRows());
  if (base.empty() || base.size() != rows.size())
    return shapes.reject("needs operands of one rank, above 0");
  for (size_t axis : llvm::seq<size_t>(1, base.size()))
    shapes.require(eq(base[axis], rows[axis]), SizeMessage("cannot append ")
                                                   << rows << " to " << base);
  base.front() = base.front() + rows.front();
  return shapes.addResult(base);
}
