//===- LayoutOps.cpp ------------------------------------------------------===//
//
// Shape functions and formulas of the ops that rearrange elements.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;

//===----------------------------------------------------------------------===//
// ReshapeOp and DynamicReshapeOp
//===----------------------------------------------------------------------===//

static LogicalResult inferReshape(ShapeInference &shapes, Value input,
                                  ArrayRef<OpFoldResult> mixedSizes) {
  ShapeContext &context = shapes.getContext();
  Shape inputShape = shapes.getShape(input);
  Shape target = llvm::map_to_vector<4>(
      mixedSizes, [&](OpFoldResult size) { return shapes.getValue(size); });
  auto cannotReshape = [&](StringRef reason) {
    return SizeMessage("cannot reshape ")
           << inputShape << " to " << target << ": " << reason;
  };

  Condition isValid = context.getTruth(true);
  Size wildcards = context.getConstant(0);
  Shape given;
  for (Size size : target) {
    isValid = isValid && ge(size, -1);
    wildcards = wildcards + select(eq(size, -1), 1, 0);
    given.push_back(select(eq(size, -1), 1, size));
  }
  shapes.require(isValid, cannotReshape("a size is below -1"));
  shapes.require(le(wildcards, 1), cannotReshape("more than one size is -1"));

  // Sizes from outside may be so large that their product wraps around.
  auto countSafely = [&](ArrayRef<Size> sizes) {
    return llvm::accumulate(
        sizes, context.getConstant(1),
        [](Size lhs, Size rhs) { return saturatingProduct(lhs, rhs); });
  };
  Condition hasNoZero = context.getTruth(true);
  for (Size size : given)
    hasNoZero = hasNoZero && ne(size, 0);
  shapes.require(eq(wildcards, 0) || hasNoZero,
                 cannotReshape("a size of -1 is ambiguous beside one of 0"));

  Size count = context.getProduct(inputShape);
  Size rest = floorDiv(count, context.getProduct(given));
  Shape shape = llvm::map_to_vector<4>(
      target, [&](Size size) { return select(eq(size, -1), rest, size); });
  Shape constants = llvm::filter_to_vector<4>(
      shape, [](Size size) { return size.getConstant().has_value(); });
  if (context.getProduct(shape) != count ||
      countSafely(constants).is(Interval().max))
    shapes.require(eq(countSafely(shape), count),
                   cannotReshape("the numbers of elements differ"));
  return shapes.addResult(shape);
}

SmallVector<OpFoldResult> ReshapeOp::getMixedSizes() {
  return getAsIndexOpFoldResult(getContext(), getSizes());
}

SmallVector<OpFoldResult> DynamicReshapeOp::getMixedSizes() {
  return llvm::to_vector_of<OpFoldResult>(getSizes());
}

LogicalResult ReshapeOp::inferShapes(ShapeInference &shapes) {
  return inferReshape(shapes, getInput(), getMixedSizes());
}

LogicalResult DynamicReshapeOp::inferShapes(ShapeInference &shapes) {
  return inferReshape(shapes, getInput(), getMixedSizes());
}

//===----------------------------------------------------------------------===//
// SqueezeOp and UnsqueezeOp
//===----------------------------------------------------------------------===//

LogicalResult SqueezeOp::inferShapes(ShapeInference &shapes) {
  Shape shape = shapes.getShape(getInput());
  if (failed(shapes.checkAxes(getAxes(), shape.size())))
    return failure();
  for (int64_t axis : getAxes())
    shapes.require(eq(shape[axis], 1),
                   SizeMessage("cannot squeeze axis " + Twine(axis) + " of ")
                       << shape);
  return shapes.addResult(dropAxes<Size>(shape, getAxes()));
}

Value SqueezeOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return builder.read(getInput(),
                      insertAxes<Value>(llvm::to_vector(indices), getAxes(),
                                        builder.getIndex(0)));
}

LogicalResult UnsqueezeOp::inferShapes(ShapeInference &shapes) {
  Shape shape = shapes.getShape(getInput());
  if (failed(shapes.checkAxes(getAxes(), shape.size() + getAxes().size())))
    return failure();
  return shapes.addResult(
      insertAxes<Size>(shape, getAxes(), shapes.getConstant(1)));
}

Value UnsqueezeOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return builder.read(getInput(),
                      dropAxes<Value>(llvm::to_vector(indices), getAxes()));
}

//===----------------------------------------------------------------------===//
// TransposeOp
//===----------------------------------------------------------------------===//

LogicalResult TransposeOp::inferShapes(ShapeInference &shapes) {
  Shape shape = shapes.getShape(getInput());
  if (getPermutation().size() != shape.size())
    return shapes.reject("permutes " + Twine(getPermutation().size()) +
                         " axes, but the input has " + Twine(shape.size()));
  if (failed(shapes.checkAxes(getPermutation(), shape.size())))
    return failure();
  return shapes.addResult(applyPermutation(shape, getPermutation()));
}

Value TransposeOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return builder.read(
      getInput(), applyPermutation(llvm::to_vector(indices),
                                   invertPermutationVector(getPermutation())));
}

//===----------------------------------------------------------------------===//
// ConcatOp
//===----------------------------------------------------------------------===//

LogicalResult ConcatOp::inferShapes(ShapeInference &shapes) {
  Shape first = shapes.getShape(getInputs().front());
  auto axis = static_cast<int64_t>(getAxis());
  if (failed(shapes.checkAxes(axis, first.size())))
    return failure();
  Shape shape = first;
  for (Value input : getInputs().drop_front()) {
    Shape next = shapes.getShape(input);
    if (next.size() != shape.size())
      return shapes.reject("cannot join ranks " + Twine(shape.size()) +
                           " and " + Twine(next.size()));
    Condition agrees = shapes.getContext().getTruth(true);
    for (int64_t other : llvm::seq<int64_t>(shape.size())) {
      if (other == axis)
        continue;
      agrees = agrees && eq(shape[other], next[other]);
      if (next[other].getConstant())
        shape[other] = next[other];
    }
    shapes.require(agrees, SizeMessage("cannot join ")
                               << first << " and " << next << " along axis "
                               << std::to_string(axis));
    shape[axis] = shape[axis] + next[axis];
  }
  return shapes.addResult(shape);
}

/// Finds the input by bisection. `offset` is where the first of them starts.
static Value readConcatenated(ElementBuilder &builder, ValueRange inputs,
                              int64_t axis, Size offset, ValueRange indices) {
  if (inputs.size() == 1) {
    SmallVector<Value> shifted = indices;
    shifted[axis] =
        builder.make<arith::SubIOp>(indices[axis], builder.emit(offset));
    return builder.read(inputs.front(), shifted);
  }
  ValueRange front = inputs.take_front(inputs.size() / 2);
  Size middle = offset;
  for (Value input : front)
    middle = middle + builder.getShapes().getDim(input, axis);
  return builder.branch(
      builder.make<arith::CmpIOp>(arith::CmpIPredicate::slt, indices[axis],
                                  builder.emit(middle)),
      [&] { return readConcatenated(builder, front, axis, offset, indices); },
      [&] {
        return readConcatenated(builder, inputs.drop_front(front.size()), axis,
                                middle, indices);
      });
}

Value ConcatOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return readConcatenated(builder, getInputs(), static_cast<int64_t>(getAxis()),
                          builder.getShapes().getConstant(0), indices);
}
