//===- ElementwiseOps.cpp -------------------------------------------------===//
//
// Shape function and formulas of the elementwise ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

static Shape inferBroadcast(Operation *op, ShapeInference &shapes) {
  Shape shape = shapes.getShape(op->getOperand(0));
  for (Value operand : op->getOperands().drop_front())
    shape = shapes.requireBroadcast(shape, shapes.getShape(operand));
  return shape;
}

LogicalResult dyn::detail::inferElementwiseShape(Operation *op,
                                                 ShapeInference &shapes) {
  auto getWidth = [](Value tensor) {
    return getElementTypeOrSelf(tensor).getIntOrFloatBitWidth();
  };
  if (isa<BitcastOp>(op) &&
      getWidth(op->getOperand(0)) != getWidth(op->getResult(0)))
    return shapes.reject("cannot read " + Twine(getWidth(op->getOperand(0))) +
                         " bits as " + Twine(getWidth(op->getResult(0))));
  Shape shape = inferBroadcast(op, shapes);
  if (isa<DivOp, RemOp, ModOp>(op) &&
      isa<IntegerType>(getElementTypeOrSelf(op->getResult(0)))) {
    Condition hasElements = shapes.getContext().getTruth(true);
    for (Size size : shape)
      hasElements = hasElements && ge(size, 1);
    Size zero = shapes.getConstant(0);
    shapes.require({op->getOperand(1),
                    zero,
                    zero,
                    /*inside=*/false,
                    hasElements,
                    {"integer division by {}"}});
  }
  return shapes.addResult(shape);
}

namespace {
/// The scalar operations on one element type.
class ScalarOps {
public:
  ScalarOps(ElementBuilder &builder, Type type)
      : builder(builder), type(getSignlessType(type)),
        isFloat(isa<FloatType>(type)),
        isUnsigned(type.isUnsignedInteger() || type.isInteger(1)) {}

  Value build(Operation *op, ArrayRef<Value> operands) {
    if (auto compareOp = dyn_cast<CompareOp>(op))
      return compare(compareOp.getPredicate(), operands[0], operands[1]);
    return operands.size() == 1 ? buildUnary(op, operands[0])
                                : buildBinary(op, operands[0], operands[1]);
  }

private:
  template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
  Value make(Value lhs, Value rhs) {
    if (isFloat)
      return builder.make<FloatOp>(lhs, rhs);
    return isUnsigned ? builder.make<UnsignedOp>(lhs, rhs)
                      : builder.make<SignedOp>(lhs, rhs);
  }

  Value constant(double value) { return builder.getScalar(type, value); }
  Value add(Value lhs, Value rhs) {
    return make<arith::AddFOp, arith::AddIOp>(lhs, rhs);
  }
  Value subtract(Value lhs, Value rhs) {
    return make<arith::SubFOp, arith::SubIOp>(lhs, rhs);
  }
  Value multiply(Value lhs, Value rhs) {
    return make<arith::MulFOp, arith::MulIOp>(lhs, rhs);
  }
  Value choose(Value condition, Value onTrue, Value onFalse) {
    return builder.make<arith::SelectOp>(condition, onTrue, onFalse);
  }
  Value negate(Value x) {
    return isFloat ? builder.make<arith::NegFOp>(x)
                   : builder.make<arith::SubIOp>(constant(0), x);
  }

  Value compare(Predicate predicate, Value lhs, Value rhs) {
    // In the order of Predicate.
    static constexpr CmpFPredicate kFloat[] = {
        CmpFPredicate::OEQ, CmpFPredicate::UNE, CmpFPredicate::OLT,
        CmpFPredicate::OLE, CmpFPredicate::OGT, CmpFPredicate::OGE};
    static constexpr CmpIPredicate kSigned[] = {
        CmpIPredicate::eq,  CmpIPredicate::ne,  CmpIPredicate::slt,
        CmpIPredicate::sle, CmpIPredicate::sgt, CmpIPredicate::sge};
    static constexpr CmpIPredicate kUnsigned[] = {
        CmpIPredicate::eq,  CmpIPredicate::ne,  CmpIPredicate::ult,
        CmpIPredicate::ule, CmpIPredicate::ugt, CmpIPredicate::uge};
    auto index = static_cast<unsigned>(predicate);
    if (isFloat)
      return builder.make<arith::CmpFOp>(kFloat[index], lhs, rhs);
    return builder.make<arith::CmpIOp>(
        isUnsigned ? kUnsigned[index] : kSigned[index], lhs, rhs);
  }

  /// Dividing the least integer by -1 traps, so that divisor is replaced by 1.
  Value isMinusOne(Value divisor) {
    return isFloat || isUnsigned
               ? builder.getScalar(builder.getI1Type(), 0)
               : compare(Predicate::Equal, divisor, constant(-1));
  }

  Value divide(Value lhs, Value rhs) {
    Value negates = isMinusOne(rhs);
    Value divisor = choose(negates, constant(1), rhs);
    Value quotient =
        make<arith::DivFOp, arith::DivSIOp, arith::DivUIOp>(lhs, divisor);
    return choose(negates, negate(lhs), quotient);
  }

  Value remainder(Value lhs, Value rhs) {
    Value negates = isMinusOne(rhs);
    return make<arith::RemFOp, arith::RemSIOp, arith::RemUIOp>(
        lhs, choose(negates, constant(1), rhs));
  }

  Value modulo(Value lhs, Value rhs) {
    Value rest = remainder(lhs, rhs);
    Value zero = constant(0);
    Value isRestNegative = compare(Predicate::Less, rest, zero);
    Value signsDiffer = builder.make<arith::XOrIOp>(
        isRestNegative, compare(Predicate::Less, rhs, zero));
    Value wraps = builder.make<arith::AndIOp>(
        signsDiffer, compare(Predicate::NotEqual, rest, zero));
    Value result = choose(wraps, add(rest, rhs), rest);
    // A zero has the divisor's sign too.
    return isFloat ? builder.make<math::CopySignOp>(result, rhs) : result;
  }

  /// Squares and multiplies. A constant exponent folds the unused steps away.
  Value integerPower(Value base, Value exponent) {
    Value zero = constant(0);
    Value one = constant(1);
    APInt known;
    unsigned bits = matchPattern(exponent, m_ConstantInt(&known))
                        ? known.getActiveBits()
                        : type.getIntOrFloatBitWidth();
    Value result = one;
    Value square = base;
    Value rest = exponent;
    for (unsigned bit = 0; bit < bits; ++bit) {
      Value isOdd = compare(Predicate::NotEqual,
                            builder.make<arith::AndIOp>(rest, one), zero);
      result = multiply(result, choose(isOdd, square, one));
      square = multiply(square, square);
      rest = builder.make<arith::ShRUIOp>(rest, one);
    }
    // Only 1 and -1 have an inverse, which is the number itself.
    Value isUnit = builder.make<arith::OrIOp>(
        compare(Predicate::Equal, base, one), isMinusOne(base));
    Value inverse = choose(isUnit, result, zero);
    return choose(compare(Predicate::Less, exponent, zero), inverse, result);
  }

  Value power(Value base, Value exponent) {
    if (!isFloat)
      return integerPower(base, exponent);
    APFloat value(0.0);
    if (matchPattern(exponent, m_ConstantFloat(&value))) {
      if (value.isExactlyValue(2))
        return multiply(base, base);
      if (value.isExactlyValue(3))
        return multiply(multiply(base, base), base);
    }
    return builder.make<math::PowFOp>(base, exponent);
  }

  /// Against a constant this is one instruction, unlike `arith.maximumf`, which
  /// must also order the two zeros.
  Value pickFloat(CmpFPredicate prefersRhs, Value lhs, Value rhs) {
    if (matchPattern(lhs, m_Constant()))
      std::swap(lhs, rhs);
    Value picked =
        choose(builder.make<arith::CmpFOp>(prefersRhs, lhs, rhs), rhs, lhs);
    return choose(builder.make<arith::CmpFOp>(CmpFPredicate::UNO, rhs, rhs),
                  rhs, picked);
  }

  Value sigmoid(Value x) {
    Value one = constant(1);
    return builder.make<arith::DivFOp>(
        one, add(one, builder.make<math::ExpOp>(negate(x))));
  }

  /// A shift by the width or more is poison in `arith`.
  template <typename ShiftOp>
  Value shift(Value x, Value distance) {
    Value farthest = constant(type.getIntOrFloatBitWidth() - 1);
    Value shifted = builder.make<ShiftOp>(
        x, builder.make<arith::MinUIOp>(distance, farthest));
    if (std::is_same_v<ShiftOp, arith::ShRSIOp>)
      return shifted;
    return choose(
        builder.make<arith::CmpIOp>(CmpIPredicate::ugt, distance, farthest),
        constant(0), shifted);
  }

  /// Scaling by `x / (sum - 1)` makes up for the rounding of the sum.
  Value log1p(Value x) {
    Value one = constant(1);
    Value sum = add(x, one);
    Value scale = divide(x, subtract(sum, one));
    Value result = multiply(builder.make<math::LogOp>(sum), scale);
    Value isExact = compare(Predicate::Equal, sum, one);
    Value isInfinite = compare(Predicate::Equal, x, constant(HUGE_VAL));
    return choose(builder.make<arith::OrIOp>(isExact, isInfinite), x, result);
  }

  /// Returns `log1p(excess)`, which is asinh or acosh of `x`. Where squares may
  /// overflow, both are `log(2 * x)`.
  Value inverseHyperbolic(Value x, Value excess) {
    Value isLarge = compare(Predicate::Greater, x, constant(0x1p28));
    Value logarithm = log1p(choose(isLarge, subtract(x, constant(1)), excess));
    return choose(isLarge, add(logarithm, constant(llvm::numbers::ln2)),
                  logarithm);
  }

  Value asinh(Value x) {
    Value one = constant(1);
    Value size = builder.make<math::AbsFOp>(x);
    Value square = multiply(x, x);
    Value root = builder.make<math::SqrtOp>(add(square, one));
    Value excess = add(size, divide(square, add(root, one)));
    return builder.make<math::CopySignOp>(inverseHyperbolic(size, excess), x);
  }

  Value acosh(Value x) {
    Value below = subtract(x, constant(1));
    Value belowRoot = builder.make<math::SqrtOp>(below);
    Value aboveRoot = builder.make<math::SqrtOp>(add(x, constant(1)));
    return inverseHyperbolic(x, add(below, multiply(belowRoot, aboveRoot)));
  }

  Value atanh(Value x) {
    Value size = builder.make<math::AbsFOp>(x);
    Value twice = add(size, size);
    Value logarithm = log1p(divide(twice, subtract(constant(1), size)));
    return builder.make<math::CopySignOp>(multiply(logarithm, constant(0.5)),
                                          x);
  }

  /// `math.erf` has no lowering for f64. All terms of this series have one
  /// sign, so that nothing cancels: `erf(x) = 2 / sqrt(pi) * exp(-x^2) *
  /// sum(2^n * x^(2n + 1) / (2n + 1)!!)`.
  Value erf(Value x) {
    if (!type.isF64())
      return builder.make<math::ErfOp>(x);
    constexpr double kSaturation = 6;
    constexpr int kTerms = 100;
    Value one = constant(1);
    Value square = multiply(x, x);
    Value series = one;
    for (int term = kTerms; term > 0; --term)
      series = add(
          multiply(series, multiply(square, constant(2.0 / (2 * term + 1)))),
          one);
    Value decay = builder.make<math::ExpOp>(negate(square));
    Value result =
        multiply(multiply(series, decay),
                 multiply(x, constant(2 * llvm::numbers::inv_sqrtpi)));
    return choose(compare(Predicate::Greater, square,
                          constant(kSaturation * kSaturation)),
                  builder.make<math::CopySignOp>(one, x), result);
  }

  Value buildUnary(Operation *op, Value x) {
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](AbsOp) {
          if (isUnsigned)
            return x;
          return isFloat ? builder.make<math::AbsFOp>(x)
                         : builder.make<arith::MaxSIOp>(x, negate(x));
        })
        .Case([&](NegOp) { return negate(x); })
        .Case([&](NotOp) {
          return builder.make<arith::XOrIOp>(
              x, constant(type.isInteger(1) ? 1 : -1));
        })
        .Case([&](CeilOp) { return builder.make<math::CeilOp>(x); })
        .Case([&](FloorOp) { return builder.make<math::FloorOp>(x); })
        .Case([&](RoundOp) { return builder.make<math::RoundEvenOp>(x); })
        .Case([&](SqrtOp) { return builder.make<math::SqrtOp>(x); })
        .Case([&](ExpOp) { return builder.make<math::ExpOp>(x); })
        .Case([&](LogOp) { return builder.make<math::LogOp>(x); })
        .Case([&](SigmoidOp) { return sigmoid(x); })
        .Case([&](TanhOp) { return builder.make<math::TanhOp>(x); })
        .Case([&](ErfOp) { return erf(x); })
        .Case([&](SinOp) { return builder.make<math::SinOp>(x); })
        .Case([&](CosOp) { return builder.make<math::CosOp>(x); })
        .Case([&](TanOp) { return builder.make<math::TanOp>(x); })
        .Case([&](AsinOp) { return builder.make<math::AsinOp>(x); })
        .Case([&](AcosOp) { return builder.make<math::AcosOp>(x); })
        .Case([&](AtanOp) { return builder.make<math::AtanOp>(x); })
        .Case([&](SinhOp) { return builder.make<math::SinhOp>(x); })
        .Case([&](CoshOp) { return builder.make<math::CoshOp>(x); })
        .Case([&](AsinhOp) { return asinh(x); })
        .Case([&](AcoshOp) { return acosh(x); })
        .Case([&](AtanhOp) { return atanh(x); })
        .Case([&](Log1pOp) { return log1p(x); })
        .DefaultUnreachable("unary op without a formula");
  }

  Value buildBinary(Operation *op, Value x, Value y) {
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](AddOp) { return add(x, y); })
        .Case([&](SubOp) { return subtract(x, y); })
        .Case([&](MulOp) { return multiply(x, y); })
        .Case([&](DivOp) { return divide(x, y); })
        .Case([&](RemOp) { return remainder(x, y); })
        .Case([&](ModOp) { return modulo(x, y); })
        .Case([&](PowOp) { return power(x, y); })
        .Case([&](MinOp) {
          return isFloat
                     ? pickFloat(CmpFPredicate::OGT, x, y)
                     : make<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(
                           x, y);
        })
        .Case([&](MaxOp) {
          return isFloat
                     ? pickFloat(CmpFPredicate::OLT, x, y)
                     : make<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(
                           x, y);
        })
        .Case([&](AndOp) { return builder.make<arith::AndIOp>(x, y); })
        .Case([&](OrOp) { return builder.make<arith::OrIOp>(x, y); })
        .Case([&](XorOp) { return builder.make<arith::XOrIOp>(x, y); })
        .Case([&](ShiftLeftOp) { return shift<arith::ShLIOp>(x, y); })
        .Case([&](ShiftRightOp) {
          return isUnsigned ? shift<arith::ShRUIOp>(x, y)
                            : shift<arith::ShRSIOp>(x, y);
        })
        .DefaultUnreachable("binary op without a formula");
  }

  ElementBuilder &builder;
  Type type;
  bool isFloat;
  bool isUnsigned;
};
} // namespace

Value dyn::detail::buildElementwise(Operation *op, ElementBuilder &builder,
                                    ValueRange indices) {
  ShapeInference shapes(builder.getShapes());
  Shape shape = inferBroadcast(op, shapes);
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(
        builder.read(operand, builder.broadcastIndices(shapes.getShape(operand),
                                                       shape, indices)));

  if (isa<SelectOp>(op))
    return builder.make<arith::SelectOp>(operands[0], operands[1], operands[2]);
  Type type = getElementTypeOrSelf(op->getOperand(0));
  Type resultType = getElementTypeOrSelf(op->getResult(0));
  if (isa<CastOp>(op))
    return builder.convert(operands[0], type, resultType);
  if (isa<BitcastOp>(op))
    return builder.make<arith::BitcastOp>(getSignlessType(resultType),
                                          operands[0]);

  Type computeType = getComputeType(type);
  for (Value &operand : operands)
    operand = builder.convert(operand, type, computeType);
  Value result = ScalarOps(builder, computeType).build(op, operands);
  return builder.convert(result, getComputeType(resultType), resultType);
}
