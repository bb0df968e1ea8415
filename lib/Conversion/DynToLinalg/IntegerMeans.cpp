//===- IntegerMeans.cpp ---------------------------------------------------===//
//
// Lowers means of integers, whose sums need more bits than their terms.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;

static constexpr int kHalfWidth = 32;

/// Returns `(high * 2^32 + low) / count`, by long division. `low` is unsigned.
static Value divideHalves(ElementBuilder &builder, Value high, Value low,
                          Value count, bool isSigned) {
  Value halfWidth = builder.getScalar(high.getType(), kHalfWidth);
  Value upper = builder.make<arith::FloorDivSIOp>(high, count);
  Value carry = builder.make<arith::SubIOp>(
      high, builder.make<arith::MulIOp>(upper, count));
  Value rest = builder.make<arith::AddIOp>(
      builder.make<arith::ShLIOp>(carry, halfWidth), low);
  Value lower = builder.make<arith::DivUIOp>(rest, count);
  Value floor = builder.make<arith::AddIOp>(
      builder.make<arith::ShLIOp>(upper, halfWidth), lower);
  if (!isSigned)
    return floor;
  Value isNegative = builder.make<arith::CmpIOp>(
      arith::CmpIPredicate::slt, floor, builder.getScalar(high.getType(), 0));
  Value isInexact = builder.make<arith::CmpIOp>(
      arith::CmpIPredicate::ne, builder.make<arith::MulIOp>(lower, count),
      rest);
  Value roundsUp = builder.make<arith::AndIOp>(isNegative, isInexact);
  return builder.make<arith::AddIOp>(
      floor, builder.make<arith::ExtUIOp>(high.getType(), roundsUp));
}

Value dyn::buildIntegerMean(Lowering &lowering, Value input,
                            function_ref<Value(Value)> buildSums,
                            Lowering::Formula count) {
  Type type = getElementTypeOrSelf(input);
  Type wide = lowering.getI64Type();
  bool isSigned = !type.isUnsignedInteger();
  // Elements of 64 bits are summed in two halves.
  bool isSplit = type.getIntOrFloatBitWidth() > kHalfWidth;
  auto sumPart = [&](bool isHigh) {
    return buildSums(lowering.buildParallel(
        lowering.getShapes().getShape(input), wide,
        [&](ElementBuilder &builder, ValueRange indices) {
          Value element =
              builder.convert(builder.read(input, indices), type, wide);
          if (!isSplit)
            return element;
          if (!isHigh)
            return builder.make<arith::AndIOp>(
                element, builder.getScalar(wide, UINT32_MAX));
          Value halfWidth = builder.getScalar(wide, kHalfWidth);
          return isSigned ? builder.make<arith::ShRSIOp>(element, halfWidth)
                          : builder.make<arith::ShRUIOp>(element, halfWidth);
        }));
  };
  Value low = sumPart(/*isHigh=*/false);
  Value high = isSplit ? sumPart(/*isHigh=*/true) : Value();
  return lowering.buildParallel(
      lowering.getShapes().getShape(low), type,
      [&](ElementBuilder &builder, ValueRange indices) {
        Value terms =
            builder.make<arith::IndexCastOp>(wide, count(builder, indices));
        terms = builder.make<arith::MaxSIOp>(terms, builder.getScalar(wide, 1));
        Value sum = builder.read(low, indices);
        if (isSplit)
          return divideHalves(builder, builder.read(high, indices), sum, terms,
                              isSigned);
        return builder.convert(builder.make<arith::DivSIOp>(sum, terms), wide,
                               type);
      });
}
