//===- DerivedFunctions.cpp -----------------------------------------------===//
//
// Spells rare f32 functions in terms of those that have polynomials.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DerivedFunctions.h"
#include "VectorBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;

namespace {

/// A float or a vector of them with operators, so that formulas read as they do
/// on paper.
struct Number {
  operator Value() const { return value; }

  Type withElement(Type element) const {
    auto vector = dyn_cast<VectorType>(value.getType());
    return vector ? vector.clone(element) : element;
  }

  Number like(Number other) const { return other; }
  Number like(double constant) const {
    auto scalar = builder->getFloatAttr(getElementTypeOrSelf(value), constant);
    return {builder,
            createScalarOrSplatConstant(*builder, builder->getLoc(),
                                        value.getType(), scalar.getValue())};
  }

  template <typename OpT, typename... Args>
  Number apply(Args... others) const {
    return {builder, OpT::create(*builder, value, like(others).value...)};
  }

  template <typename OpT>
  Number convert(Type element) const {
    return {builder, OpT::create(*builder, withElement(element), value)};
  }

  template <typename T>
  Number operator+(T rhs) const {
    return apply<arith::AddFOp>(rhs);
  }
  template <typename T>
  Number operator-(T rhs) const {
    return apply<arith::SubFOp>(rhs);
  }
  template <typename T>
  Number operator*(T rhs) const {
    return apply<arith::MulFOp>(rhs);
  }
  template <typename T>
  Number operator/(T rhs) const {
    return apply<arith::DivFOp>(rhs);
  }

  template <typename T>
  Value compare(CmpFPredicate predicate, T rhs) const {
    return arith::CmpFOp::create(*builder, predicate, value, like(rhs));
  }

  /// Returns `other` where `condition` holds.
  template <typename T>
  Number unless(Value condition, T other) const {
    return {builder,
            arith::SelectOp::create(*builder, condition, like(other), value)};
  }

  /// Takes the highest coefficient first.
  Number polynomial(ArrayRef<double> coefficients) const {
    constexpr auto kContract = arith::FastMathFlags::contract;
    Number sum = like(coefficients.front());
    for (double coefficient : coefficients.drop_front()) {
      Value product = arith::MulFOp::create(*builder, sum, value, kContract);
      sum.value = arith::AddFOp::create(*builder, product, like(coefficient),
                                        kContract);
    }
    return sum;
  }

  /// Applies an op on integers to the bits of an f64.
  template <typename OpT>
  Number onBits(int64_t operand) const {
    Number bits = convert<arith::BitcastOp>(builder->getI64Type());
    bits.value =
        OpT::create(*builder, bits,
                    createScalarOrSplatConstant(*builder, builder->getLoc(),
                                                bits.value.getType(), operand));
    return bits.convert<arith::BitcastOp>(builder->getF64Type());
  }

  ImplicitLocOpBuilder *builder;
  Value value;
};

} // namespace

static Number tangent(Number x) {
  return x.apply<math::SinOp>() / x.apply<math::CosOp>();
}

static Number arcsine(Number x) {
  Number cosine = ((x.like(1) - x) * (x + 1)).apply<math::SqrtOp>();
  return (x / cosine).apply<math::AtanOp>();
}

static Number arccosine(Number x) {
  return ((x.like(1) - x) / (x + 1))
             .apply<math::SqrtOp>()
             .apply<math::AtanOp>() *
         2;
}

/// Returns half of `exp(|x|)`, which overflows later than the whole.
static Number getHalfPower(Number x) {
  Number root = (x.apply<math::AbsFOp>() * 0.5).apply<math::ExpOp>();
  return root * 0.5 * root;
}

static Number hyperbolicSine(Number x) {
  Number half = getHalfPower(x);
  Number large = (half - half.like(0.25) / half).apply<math::CopySignOp>(x);
  Number square = x * x;
  return large.unless(
      square.compare(CmpFPredicate::OLT, 1),
      x * square.polynomial({1.0 / 362880, 1.0 / 5040, 1.0 / 120, 1.0 / 6, 1}));
}

static Number hyperbolicCosine(Number x) {
  Number half = getHalfPower(x);
  return half + half.like(0.25) / half;
}

/// Returns `base ^ exponent` for a finite base of 0 or more. It works in f64,
/// so that a result which f32 can hold is exact.
static Number raise(Number base, Number exponent) {
  constexpr int64_t kFractionBits = 52;
  // Adding this rounds to an integer, and leaves that in the low bits.
  constexpr double kRounder = 0x1.8p52;
  constexpr int64_t kBias = 1023;
  Type wide = base.builder->getF64Type();
  Number x = base.convert<arith::ExtFOp>(wide);

  // x is 2^binade * mantissa, with the mantissa from sqrt(0.5) on.
  auto least = llvm::bit_cast<int64_t>(llvm::numbers::inv_sqrt2);
  Number shifted = x.onBits<arith::SubIOp>(least);
  Number binade =
      shifted.onBits<arith::ShRSIOp>(kFractionBits)
          .onBits<arith::AddIOp>(llvm::bit_cast<int64_t>(kRounder)) -
      kRounder;
  Number mantissa =
      shifted.onBits<arith::AndIOp>((int64_t(1) << kFractionBits) - 1)
          .onBits<arith::AddIOp>(least);
  Number ratio = (mantissa - 1) / (mantissa + 1);
  Number logarithm =
      binade + ratio * (2 * llvm::numbers::log2e) *
                   (ratio * ratio)
                       .polynomial({1.0 / 15, 1.0 / 13, 1.0 / 11, 1.0 / 9,
                                    1.0 / 7, 1.0 / 5, 1.0 / 3, 1});
  logarithm = logarithm.unless(x.compare(CmpFPredicate::OEQ, 0), -INFINITY);

  // Beyond this, the result is 0 or infinite in f32.
  constexpr double kMaxBinade = 200;
  Number power = logarithm * exponent.convert<arith::ExtFOp>(wide);
  power =
      power.unless(power.compare(CmpFPredicate::OGT, kMaxBinade), kMaxBinade);
  power =
      power.unless(power.compare(CmpFPredicate::OLT, -kMaxBinade), -kMaxBinade);
  Number rounded = power + kRounder;
  Number rest = (power - (rounded - kRounder)) * llvm::numbers::ln2;
  Number scale =
      rounded.onBits<arith::AddIOp>(kBias).onBits<arith::ShLIOp>(kFractionBits);
  return (rest.polynomial({1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720,
                           1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1, 1}) *
          scale)
      .convert<arith::TruncFOp>(base.builder->getF32Type());
}

static LogicalResult expandPower(math::PowFOp op, PatternRewriter &rewriter) {
  if (!wantsApproximation(op) || !isa<VectorType>(op.getType()))
    return rewriter.notifyMatchFailure(op, "the C library is as quick");
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  Number base{&builder, op.getLhs()};
  Number exponent{&builder, op.getRhs()};
  Number magnitude = base.apply<math::AbsFOp>();
  auto hasFraction = [](Number x) {
    return x.apply<math::FloorOp>().compare(CmpFPredicate::ONE, x);
  };

  Number result = raise(magnitude, exponent);
  Number signedResult = result.apply<math::CopySignOp>(base);
  Value isOdd = arith::XOrIOp::create(builder, hasFraction(exponent * 0.5),
                                      hasFraction(exponent));
  result = result.unless(isOdd, signedResult);
  result =
      result.unless(arith::AndIOp::create(builder, hasFraction(exponent),
                                          base.compare(CmpFPredicate::OLT, 0)),
                    NAN);
  result = result.unless(exponent.compare(CmpFPredicate::OEQ, 0), 1);

  // The C library knows the rules for infinities and NaN.
  Value isSpecial = (magnitude + exponent.apply<math::AbsFOp>())
                        .compare(CmpFPredicate::UGE, INFINITY);
  auto callLibrary = [&] {
    Number exact = base.apply<math::PowFOp>(exponent);
    exact.value.getDefiningOp()->setAttr(kExactAttrName, builder.getUnitAttr());
    return SmallVector<Value>{result.unless(isSpecial, exact)};
  };
  rewriter.replaceOp(op, buildIf(builder, buildAny(builder, isSpecial),
                                 op.getType(), callLibrary,
                                 [&] { return SmallVector<Value>{result}; }));
  return success();
}

template <typename OpT, Number (*Formula)(Number)>
static LogicalResult derive(OpT op, PatternRewriter &rewriter) {
  if (!wantsApproximation(op))
    return rewriter.notifyMatchFailure(op, "no f32 approximation is wanted");
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  rewriter.replaceOp(op, Formula({&builder, op.getOperand()}).value);
  return success();
}

bool dyn::wantsApproximation(Operation *op) {
  Type type = op->getResult(0).getType();
  return getElementTypeOrSelf(type).isF32() && !isa<TensorType>(type) &&
         !op->hasAttr(kExactAttrName);
}

void dyn::populateDerivedFunctionPatterns(RewritePatternSet &patterns) {
  patterns.add(derive<math::TanOp, tangent>)
      .add(derive<math::AsinOp, arcsine>)
      .add(derive<math::AcosOp, arccosine>)
      .add(derive<math::SinhOp, hyperbolicSine>)
      .add(derive<math::CoshOp, hyperbolicCosine>)
      .add(expandPower);
}
