//===- CreationOps.cpp ----------------------------------------------------===//
//
// Shape functions and formulas of the ops that make a tensor from sizes and
// single values.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "SizeLists.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;

//===----------------------------------------------------------------------===//
// FillOp and DynamicFillOp
//===----------------------------------------------------------------------===//

static LogicalResult inferFill(ShapeInference &shapes,
                               ArrayRef<OpFoldResult> sizes) {
  Shape shape = getValues(shapes.getContext(), sizes);
  requireCounts(shapes, shape, "sizes");
  return shapes.addResult(shape);
}

LogicalResult FillOp::inferShapes(ShapeInference &shapes) {
  return inferFill(shapes, getMixedSizes());
}

Value FillOp::buildElement(ElementBuilder &builder, ValueRange) {
  return builder.read(getValue(), {});
}

LogicalResult DynamicFillOp::inferShapes(ShapeInference &shapes) {
  return inferFill(shapes, getMixedSizes());
}

Value DynamicFillOp::buildElement(ElementBuilder &builder, ValueRange) {
  return builder.read(getValue(), {});
}

//===----------------------------------------------------------------------===//
// ArangeOp and DynamicArangeOp
//===----------------------------------------------------------------------===//

template <typename OpT>
static LogicalResult inferArange(ShapeInference &shapes, OpT op) {
  Shape range = getValues(shapes.getContext(), op.getMixedRange());
  Size start = range[0];
  Size limit = range[1];
  Size step = range[2];
  shapes.require(ne(step, 0), {"the step of a range is 0"});

  // Below this, the distance from start to limit does not wrap.
  constexpr int64_t kBound = int64_t(1) << 62;
  Condition fits = shapes.getContext().getTruth(true);
  for (Size number : range)
    fits = fits && gt(number, -kBound) && lt(number, kBound);
  shapes.require(fits,
                 {"the range from {} to {} with step {} is too large", range});

  Condition isForward = gt(step, 0);
  Size distance = select(isForward, limit - start, start - limit);
  return shapes.addResult(
      ceilDiv(max(distance, 0), select(isForward, step, step * -1)));
}

template <typename OpT>
static Value buildArange(ElementBuilder &builder, OpT op, ValueRange indices) {
  Shape range = getValues(builder.getShapes(), op.getMixedRange());
  Value number = builder.scaleIndex(indices.front(), range[2], range[0]);
  // Vector units convert 32-bit integers to floats, but few do 64-bit ones.
  auto isSmall = [&](Size size) {
    Interval bounds = builder.getShapes().getBounds(size);
    return llvm::isInt<32>(bounds.min) && llvm::isInt<32>(bounds.max);
  };
  Type elementType = getElementTypeOrSelf(op.getResult());
  bool isNarrow =
      isa<FloatType>(elementType) && isSmall(range[0]) && isSmall(range[1]);
  Type type = builder.getIntegerType(isNarrow ? 32 : 64);
  return builder.convert(builder.make<arith::IndexCastOp>(type, number), type,
                         elementType);
}

SmallVector<OpFoldResult> ArangeOp::getMixedRange() {
  return {getStartAttr(), getLimitAttr(), getStepAttr()};
}

SmallVector<OpFoldResult> DynamicArangeOp::getMixedRange() {
  return {getStart(), getLimit(), getStep()};
}

LogicalResult ArangeOp::inferShapes(ShapeInference &shapes) {
  return inferArange(shapes, *this);
}

Value ArangeOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return buildArange(builder, *this, indices);
}

LogicalResult DynamicArangeOp::inferShapes(ShapeInference &shapes) {
  return inferArange(shapes, *this);
}

Value DynamicArangeOp::buildElement(ElementBuilder &builder,
                                    ValueRange indices) {
  return buildArange(builder, *this, indices);
}

//===----------------------------------------------------------------------===//
// OneHotOp and DynamicOneHotOp
//===----------------------------------------------------------------------===//

template <typename OpT>
static LogicalResult inferOneHot(ShapeInference &shapes, OpT op) {
  Shape shape = shapes.getShape(op.getIndices());
  auto axis = static_cast<int64_t>(op.getAxis());
  if (failed(shapes.checkAxes(axis, shape.size() + 1)))
    return failure();
  Size depth = shapes.getValue(op.getMixedDepth());
  shapes.require(ge(depth, 0), {"the depth {} is negative", depth});
  return shapes.addResult(insertAxes<Size>(shape, axis, depth));
}

template <typename OpT>
static Value buildOneHot(ElementBuilder &builder, OpT op, ValueRange indices) {
  auto axis = static_cast<int64_t>(op.getAxis());
  Value hot = builder.wrapIndex(
      builder.read(op.getIndices(),
                   dropAxes<Value>(llvm::to_vector(indices), axis)),
      builder.getShapes().getValue(op.getMixedDepth()));
  Value isHot =
      builder.make<arith::CmpIOp>(arith::CmpIPredicate::eq, hot, indices[axis]);
  Value on = builder.read(op.getOn(), {});
  return builder.make<arith::SelectOp>(isHot, on,
                                       builder.read(op.getOff(), {}));
}

OpFoldResult OneHotOp::getMixedDepth() { return getDepthAttr(); }

OpFoldResult DynamicOneHotOp::getMixedDepth() { return getDepth(); }

LogicalResult OneHotOp::inferShapes(ShapeInference &shapes) {
  return inferOneHot(shapes, *this);
}

Value OneHotOp::buildElement(ElementBuilder &builder, ValueRange indices) {
  return buildOneHot(builder, *this, indices);
}

LogicalResult DynamicOneHotOp::inferShapes(ShapeInference &shapes) {
  return inferOneHot(shapes, *this);
}

Value DynamicOneHotOp::buildElement(ElementBuilder &builder,
                                    ValueRange indices) {
  return buildOneHot(builder, *this, indices);
}
