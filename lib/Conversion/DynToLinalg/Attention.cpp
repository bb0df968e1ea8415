//===- Attention.cpp ------------------------------------------------------===//
//
// The formulas that both lowerings of attention are made of.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Attention.h"
#include "Products.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;

Value AttentionLowering::compare(ElementBuilder &builder,
                                 CmpFPredicate predicate, Value real,
                                 double bound) {
  return builder.make<arith::CmpFOp>(predicate, real,
                                     builder.getScalar(real.getType(), bound));
}

Value AttentionLowering::replaceIf(ElementBuilder &builder, Value condition,
                                   double onTrue, Value real) {
  return builder.make<arith::SelectOp>(
      condition, builder.getScalar(real.getType(), onTrue), real);
}

/// Reads a tensor that is broadcast to `shape`.
Value AttentionLowering::read(ElementBuilder &builder, Value tensor,
                              ArrayRef<Size> shape, ValueRange indices) {
  return readForCompute(
      builder, tensor,
      builder.broadcastIndices(getShape(tensor), shape, indices));
}

Value AttentionLowering::readForRow(ElementBuilder &builder, Value column,
                                    ValueRange row) {
  SmallVector<Value> indices = row;
  indices.push_back(builder.getIndex(0));
  return read(builder, column, scores, indices);
}

Value AttentionLowering::readQuery(ElementBuilder &builder,
                                   ValueRange indices) {
  Value element = readForCompute(builder, op.getQueries(), indices);
  if (FloatAttr scale = op.getScaleAttr())
    return builder.make<arith::MulFOp>(
        element, builder.getScalar(type, scale.getValueAsDouble()));
  Type wide = builder.getI64Type();
  Value depth = builder.convert(
      builder.make<arith::IndexCastOp>(wide, builder.emit(queries.back())),
      wide, type);
  return builder.make<arith::MulFOp>(
      element, builder.make<arith::DivFOp>(builder.getScalar(type, 1),
                                           builder.make<math::SqrtOp>(depth)));
}

AttentionLowering::Bias AttentionLowering::readBias(ElementBuilder &builder,
                                                    ArrayRef<Size> shape,
                                                    ValueRange indices) {
  Value bias = op.getBias() ? read(builder, op.getBias(), shape, indices)
                            : builder.getScalar(type, 0);
  if (!op.getMask())
    return {bias, Value()};
  Value isShown = read(builder, op.getMask(), shape, indices);
  Value masked = builder.getScalar(type, maskedScore);
  if (!std::isinf(maskedScore))
    masked = builder.make<arith::AddFOp>(masked, bias);
  // In f32, no product changes a number as large as that.
  bool absorbsProduct = maskedScore <= kHidingBias && !op.getBias();
  return {builder.make<arith::SelectOp>(isShown, bias, masked),
          maskedScore == -INFINITY || (absorbsProduct && type.isF32())
              ? Value()
              : isShown};
}

/// Returns two indices from 0 to the number of keys.
SmallVector<Value> AttentionLowering::readWindow(ElementBuilder &builder,
                                                 ValueRange row) {
  Value zero = builder.getIndex(0);
  Value count = builder.emit(scores.back());
  auto readBound = [&](Value tensor, Value otherwise) {
    if (!tensor)
      return otherwise;
    Value bound = builder.make<arith::IndexCastOp>(
        builder.getIndexType(), readForRow(builder, tensor, row));
    return builder.make<arith::MinSIOp>(
        builder.make<arith::MaxSIOp>(bound, zero), count);
  };
  return {readBound(op.getFirst(), zero), readBound(op.getEnd(), count)};
}
