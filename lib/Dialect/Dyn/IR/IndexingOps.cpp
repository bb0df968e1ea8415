//===- IndexingOps.cpp ----------------------------------------------------===//
//
// Shape functions and formulas of the ops that address elements by position.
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

//===----------------------------------------------------------------------===//
// GatherElementsOp and ScatterElementsOp
//===----------------------------------------------------------------------===//

static Condition haveEqualSizes(ShapeInference &shapes, ArrayRef<Size> lhs,
                                ArrayRef<Size> rhs) {
  Condition equal = shapes.getContext().getTruth(lhs.size() == rhs.size());
  for (auto [left, right] : llvm::zip(lhs, rhs))
    equal = equal && eq(left, right);
  return equal;
}

/// `moved` is the shape of the elements that are read from or written to
/// `input`.
static LogicalResult requireElementsFit(ShapeInference &shapes,
                                        ArrayRef<Size> input, Value indices,
                                        ArrayRef<Size> moved, int64_t axis) {
  if (failed(shapes.checkAxes(axis, input.size())))
    return failure();
  Condition fits = shapes.getContext().getTruth(moved.size() == input.size());
  for (auto [position, size, limit] :
       llvm::zip(llvm::seq<int64_t>(input.size()), moved, input))
    if (position != axis)
      fits = fits && le(size, limit);
  shapes.require(fits, SizeMessage("the elements of ")
                           << moved << " do not fit the input " << input
                           << " off axis " << std::to_string(axis));
  shapes.requireIndices(indices, input[axis]);
  return success();
}

LogicalResult GatherElementsOp::inferShapes(ShapeInference &shapes) {
  Shape picked = shapes.getShape(getIndices());
  if (failed(requireElementsFit(shapes, shapes.getShape(getInput()),
                                getIndices(), picked,
                                static_cast<int64_t>(getAxis()))))
    return failure();
  return shapes.addResult(picked);
}

Value GatherElementsOp::buildElement(ElementBuilder &builder,
                                     ValueRange indices) {
  auto axis = static_cast<int64_t>(getAxis());
  SmallVector<Value> source = indices;
  source[axis] =
      builder.wrapIndex(builder.read(getIndices(), indices),
                        builder.getShapes().getDim(getInput(), axis));
  return builder.read(getInput(), source);
}

template <typename OpT>
static LogicalResult addScatterResult(OpT op, ShapeInference &shapes) {
  if (op.getCombiner() == Reduction::Mean)
    return shapes.reject("cannot combine updates by their mean");
  return shapes.addResult(shapes.getShape(op.getInput()));
}

LogicalResult ScatterElementsOp::inferShapes(ShapeInference &shapes) {
  auto axis = static_cast<int64_t>(getAxis());
  Shape indices = shapes.getShape(getIndices());
  Shape updates = shapes.getShape(getUpdates());
  if (failed(shapes.checkAxes(axis, indices.size())))
    return failure();
  shapes.require(haveEqualSizes(shapes, indices,
                                ArrayRef(updates).take_front(indices.size())),
                 SizeMessage("the indices ")
                     << indices << " do not match the updates " << updates);
  if (failed(requireElementsFit(shapes, shapes.getShape(getInput()),
                                getIndices(), updates, axis)))
    return failure();
  return addScatterResult(*this, shapes);
}

//===----------------------------------------------------------------------===//
// GatherNDOp and ScatterNDOp
//===----------------------------------------------------------------------===//

/// Returns the shape of the slices of `tensor` at the coordinates `indices`.
static FailureOr<Shape> inferSlices(ShapeInference &shapes, Value tensor,
                                    ValueRange indices, size_t batchAxes) {
  Shape input = shapes.getShape(tensor);
  if (indices.empty() || batchAxes > input.size() ||
      indices.size() > input.size() - batchAxes)
    return shapes.reject("cannot take " + Twine(indices.size()) +
                         " coordinates after " + Twine(batchAxes) +
                         " batch axes in a tensor of rank " +
                         Twine(input.size()));
  Shape shape = shapes.getShape(indices.front());
  shapes.require(haveEqualSizes(shapes, ArrayRef(shape).take_front(batchAxes),
                                ArrayRef(input).take_front(batchAxes)),
                 SizeMessage("the indices ")
                     << shape << " lack the batch axes of the input " << input);
  for (auto [position, coordinates] : llvm::enumerate(indices)) {
    Shape other = shapes.getShape(coordinates);
    shapes.require(haveEqualSizes(shapes, shape, other),
                   SizeMessage("the indices ")
                       << shape << " and " << other << " differ in shape");
    shapes.requireIndices(coordinates, input[batchAxes + position]);
  }
  llvm::append_range(shape,
                     llvm::drop_begin(input, batchAxes + indices.size()));
  return shape;
}

LogicalResult GatherNDOp::inferShapes(ShapeInference &shapes) {
  std::optional<Shape> shape =
      inferSlices(shapes, getInput(), getIndices(), getBatchAxes());
  return shape ? shapes.addResult(*shape) : failure();
}

Value GatherNDOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  int64_t rank =
      cast<RankedTensorType>(getIndices().front().getType()).getRank();
  SmallVector<Value> source = indices.take_front(getBatchAxes());
  for (Value coordinates : getIndices())
    source.push_back(builder.wrapIndex(
        builder.read(coordinates, indices.take_front(rank)),
        builder.getShapes().getDim(getInput(),
                                   static_cast<int64_t>(source.size()))));
  llvm::append_range(source, indices.drop_front(rank));
  return builder.read(getInput(), source);
}

LogicalResult ScatterNDOp::inferShapes(ShapeInference &shapes) {
  std::optional<Shape> slices =
      inferSlices(shapes, getInput(), getIndices(), /*batchAxes=*/0);
  if (!slices)
    return failure();
  Shape updates = shapes.getShape(getUpdates());
  shapes.require(haveEqualSizes(shapes, updates, *slices),
                 SizeMessage("needs updates of shape ")
                     << *slices << ", but has " << updates);
  return addScatterResult(*this, shapes);
}
