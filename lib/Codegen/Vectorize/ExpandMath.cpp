//===- ExpandMath.cpp -----------------------------------------------------===//
//
// Replaces f32 transcendental functions by polynomials, and the extremes in
// reductions by comparisons.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DerivedFunctions.h"
#include "DynTensor/Codegen/Passes.h"
#include "Schedule/TargetAttr.h"
#include "VectorBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <cmath>

namespace mlir::dyn {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;

namespace {
/// Builds arithmetic on f32 scalars or vectors.
class Approximation {
public:
  Approximation(OpBuilder &builder, Value x)
      : builder(x.getLoc(), builder), x(x) {}

  /// The relative error is below 3e-7.
  Value exp() {
    // A subnormal result is computed this many binades higher, and scaled back.
    constexpr float kBinades = 64;
    Value isTiny = compare(CmpFPredicate::OLT, x, -80);
    Value raised = scaledExp(clamp(x, -131.9F, 89.2F),
                             choose(isTiny, constant(kExpRounder + kBinades),
                                    constant(kExpRounder)));
    return choose(isTiny, multiply(raised, constant(std::exp2(-kBinades))),
                  raised);
  }

  /// Like `exp`, by AVX-512's instruction that scales by any power of two.
  Value scaleExp() {
    constexpr int32_t kCurrentRounding = 4;
    Value argument = clamp(x, -104.5F, 89.2F);
    Value rounder = constant(0x1.8p23F);
    Value power = arith::SubFOp::create(
        builder,
        multiplyAdd(argument, constant(llvm::numbers::log2ef), rounder),
        rounder);
    SmallVector<Value> operands = {
        expOfRest(argument, power, /*factor=*/1), power, x,
        arith::ConstantIntOp::create(builder, -1, 16),
        arith::ConstantIntOp::create(builder, kCurrentRounding, 32)};
    return LLVM::CallIntrinsicOp::create(
               builder, x.getType(),
               builder.getStringAttr("llvm.x86.avx512.mask.scalef.ps.512"),
               operands)
        .getResult(0);
  }

  /// Like `exp`, but results below 2e-38 become 0.
  Value normalExp() {
    return scaledExp(clamp(x, -87.5F, 89.2F), constant(kExpRounder));
  }

  /// The relative error is below 3e-7.
  Value log() {
    constexpr float kBinades = 32;
    Value isTiny =
        compare(CmpFPredicate::OLT, x, std::numeric_limits<float>::min());
    Value normal =
        choose(isTiny, multiply(x, constant(std::exp2(kBinades))), x);

    // The argument is 2^power * (1 + rest), with 1 + rest from sqrt(0.5) on.
    Value least = toBits(constant(llvm::numbers::inv_sqrt2f));
    Value bits = arith::SubIOp::create(builder, toBits(normal), least);
    Value power = arith::SIToFPOp::create(
        builder, x.getType(),
        arith::ShRSIOp::create(builder, bits, integer(23)));
    power = choose(isTiny,
                   arith::SubFOp::create(builder, power, constant(kBinades)),
                   power);
    Value mantissa = arith::AddIOp::create(
        builder, arith::AndIOp::create(builder, bits, integer((1 << 23) - 1)),
        least);
    Value rest = arith::SubFOp::create(
        builder, arith::BitcastOp::create(builder, x.getType(), mantissa),
        constant(1));

    Value series = polynomial(rest, {0.0870037377F, -0.142675102F, 0.149147928F,
                                     -0.165775806F, 0.199630618F, -0.250013381F,
                                     0.333339095F, -0.5F});
    Value result = multiplyAdd(power, constant(llvm::numbers::ln2f),
                               multiplyAdd(multiply(rest, rest), series, rest));
    result = choose(compare(CmpFPredicate::OLT, x, INFINITY), result, x);
    result =
        choose(compare(CmpFPredicate::OEQ, x, 0), constant(-INFINITY), result);
    return choose(compare(CmpFPredicate::OLT, x, 0), constant(NAN), result);
  }

  /// The relative error is below 5e-7.
  Value erf() {
    // From here on the result rounds to 1.
    constexpr float kLimit = 3.92F;
    Value square = arith::MulFOp::create(builder, x, x);
    Value numerator =
        polynomial(square, {2.05008405e-6F, 2.84883514e-4F, 3.76564614e-3F,
                            0.0527488142F, 0.190407127F, 1.12837911F});
    Value denominator =
        polynomial(square, {3.80917227e-5F, 1.16254285e-3F, 0.0149692753F,
                            0.114109389F, 0.502076685F, 1});
    Value ratio = arith::DivFOp::create(
        builder, arith::MulFOp::create(builder, x, numerator), denominator);
    Value saturates = arith::CmpFOp::create(builder, CmpFPredicate::OGT, square,
                                            constant(kLimit * kLimit));
    return clamp(arith::SelectOp::create(builder, saturates, x, ratio), -1, 1);
  }

  /// The relative error is below 3e-7.
  Value atan() {
    // atan(t) = pi / 2 - atan(1 / t) brings every argument into [0, 1].
    Value magnitude = math::AbsFOp::create(builder, x);
    Value isLarge = arith::CmpFOp::create(builder, CmpFPredicate::OGT,
                                          magnitude, constant(1));
    Value reduced = arith::SelectOp::create(
        builder, isLarge,
        arith::DivFOp::create(builder, constant(1), magnitude), magnitude);
    Value angle = arith::MulFOp::create(
        builder, reduced,
        polynomial(arith::MulFOp::create(builder, reduced, reduced),
                   {0.00292068453F, -0.0163678984F, 0.0432118147F,
                    -0.0755221056F, 0.10666003F, -0.142110549F, 0.199937728F,
                    -0.333331527F, 1}));
    Value complement =
        arith::SubFOp::create(builder, constant(llvm::numbers::pif / 2), angle);
    return math::CopySignOp::create(
        builder, arith::SelectOp::create(builder, isLarge, complement, angle),
        x);
  }

  Value sin() { return sine(/*isCosine=*/false); }
  Value cos() { return sine(/*isCosine=*/true); }

private:
  /// Adding this rounds to an integer, and leaves one less than that integer's
  /// biased exponent in the low bits.
  static constexpr float kExpRounder = 0x1.8p23F + 126;

  /// Returns `exp(argument) * 2^(rounder - kExpRounder)`.
  Value scaledExp(Value argument, Value rounder) {
    Value rounded =
        multiplyAdd(argument, constant(llvm::numbers::log2ef), rounder);
    Value power = arith::SubFOp::create(builder, rounded, rounder);
    return multiply(expOfRest(argument, power, /*factor=*/2),
                    shiftBits(rounded, 23));
  }

  /// Returns `factor * exp(argument) / 2^power`, for the nearest power.
  Value expOfRest(Value argument, Value power, float factor) {
    Value rest = multiplyAdd(power, constant(-0.693359375F), argument);
    rest = multiplyAdd(power, constant(2.12194440e-4F), rest);
    SmallVector<float> coefficients = {0.0165805686F, 0.0837962032F,
                                       0.333352744F,  0.999982954F,
                                       1.99999940F,   2};
    for (float &coefficient : coefficients)
      coefficient *= factor / 2;
    return polynomial(rest, coefficients);
  }

  /// The relative error is below 3e-7. Huge arguments go to the C library.
  Value sine(bool isCosine) {
    constexpr float kLimit = 1e6F;
    Value isHuge = arith::CmpFOp::create(builder, CmpFPredicate::OGT,
                                         math::AbsFOp::create(builder, x),
                                         constant(kLimit));
    Value hasHuge =
        isa<VectorType>(x.getType()) ? buildAny(builder, isHuge) : isHuge;
    Value result = reducedSine(isCosine);
    auto callLibrary = [&] {
      Operation *exact = isCosine
                             ? math::CosOp::create(builder, x).getOperation()
                             : math::SinOp::create(builder, x);
      exact->setAttr(kExactAttrName, builder.getUnitAttr());
      return SmallVector<Value>{arith::SelectOp::create(
          builder, isHuge, exact->getResult(0), result)};
    };
    return buildIf(builder, hasHuge, x.getType(), callLibrary,
                   [&] { return SmallVector<Value>{result}; })
        .front();
  }

  Value reducedSine(bool isCosine) {
    // Adding this rounds to an integer, whose parity is then the lowest bit.
    constexpr float kRounder = 0x1.8p23F;
    constexpr double kPiHigh = 0x1.921fb544p1;
    constexpr double kPiLow = 0x1.0b4611a626331p-33;
    Value phase = constant(isCosine ? 0.5F : 0);
    Value turns = multiplyAdd(x, constant(llvm::numbers::inv_pif), phase);
    Value rounded = arith::AddFOp::create(builder, turns, constant(kRounder));
    turns = arith::SubFOp::create(
        builder, arith::SubFOp::create(builder, rounded, constant(kRounder)),
        phase);

    Type wide = getShapedLike(builder.getF64Type());
    Value rest = arith::ExtFOp::create(builder, wide, x);
    turns = arith::ExtFOp::create(builder, wide, turns);
    for (double part : {kPiHigh, kPiLow})
      rest = multiplyAdd(turns,
                         createScalarOrSplatConstant(builder, builder.getLoc(),
                                                     wide, APFloat(-part)),
                         rest);
    rest = arith::TruncFOp::create(builder, x.getType(), rest);
    Value series =
        polynomial(arith::MulFOp::create(builder, rest, rest),
                   {1 / 6227020800.0F, -1 / 39916800.0F, 1.0F / 362880,
                    -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1});
    Value sign =
        math::CopySignOp::create(builder, constant(1), shiftBits(rounded, 31));
    return arith::MulFOp::create(
        builder, arith::MulFOp::create(builder, rest, sign), series);
  }

  Type getShapedLike(Type element) const {
    auto vector = dyn_cast<VectorType>(x.getType());
    return vector ? vector.clone(element) : element;
  }

  Value toBits(Value value) {
    return builder.createOrFold<arith::BitcastOp>(
        getShapedLike(builder.getI32Type()), value);
  }

  Value shiftBits(Value value, int64_t count) {
    Value bits = arith::ShLIOp::create(builder, toBits(value), integer(count));
    return arith::BitcastOp::create(builder, x.getType(), bits);
  }

  Value integer(int64_t value) {
    return createScalarOrSplatConstant(
        builder, builder.getLoc(), getShapedLike(builder.getI32Type()), value);
  }

  Value compare(CmpFPredicate predicate, Value value, float bound) {
    return arith::CmpFOp::create(builder, predicate, value, constant(bound));
  }

  Value choose(Value condition, Value onTrue, Value onFalse) {
    return arith::SelectOp::create(builder, condition, onTrue, onFalse);
  }

  Value multiply(Value lhs, Value rhs) {
    return arith::MulFOp::create(builder, lhs, rhs);
  }

  Value constant(float value) {
    return createScalarOrSplatConstant(builder, builder.getLoc(), x.getType(),
                                       APFloat(value));
  }

  /// Unlike `math.fma`, this is no library call on a CPU without the
  /// instruction.
  Value multiplyAdd(Value lhs, Value rhs, Value addend) {
    constexpr auto kContract = arith::FastMathFlags::contract;
    return arith::AddFOp::create(
        builder, arith::MulFOp::create(builder, lhs, rhs, kContract), addend,
        kContract);
  }

  /// Takes the highest coefficient first.
  Value polynomial(Value argument, ArrayRef<float> coefficients) {
    Value sum = constant(coefficients.front());
    for (float coefficient : coefficients.drop_front())
      sum = multiplyAdd(sum, argument, constant(coefficient));
    return sum;
  }

  /// Keeps NaN.
  Value clamp(Value value, float min, float max) {
    for (auto [exceeds, limit] :
         {std::pair(CmpFPredicate::OLT, min), {CmpFPredicate::OGT, max}}) {
      Value bound = constant(limit);
      value = arith::SelectOp::create(
          builder, arith::CmpFOp::create(builder, exceeds, value, bound), bound,
          value);
    }
    return value;
  }

  ImplicitLocOpBuilder builder;
  Value x;
};
} // namespace

template <typename OpT, Value (Approximation::*Build)()>
static LogicalResult approximate(OpT op, PatternRewriter &rewriter) {
  if (!wantsApproximation(op))
    return rewriter.notifyMatchFailure(op, "no f32 approximation is wanted");
  rewriter.replaceOp(op, (Approximation(rewriter, op.getOperand()).*Build)());
  return success();
}

/// In `1 + exp(x)`, as in a sigmoid, a subnormal power is lost anyway.
static LogicalResult approximateExp(math::ExpOp op, PatternRewriter &rewriter) {
  if (op.getType() == VectorType::get(16, rewriter.getF32Type()) &&
      getTarget(op, /*features=*/"").value_or(Target()).vectorBits == 512)
    return approximate<math::ExpOp, &Approximation::scaleExp>(op, rewriter);
  bool isAbsorbed = llvm::all_of(op->getUsers(), [](Operation *user) {
    return isa<arith::AddFOp>(user) &&
           matchPattern(user->getOperand(1), m_OneFloat());
  });
  return isAbsorbed ||
                 bitEnumContainsAll(op.getFastmath(), arith::FastMathFlags::afn)
             ? approximate<math::ExpOp, &Approximation::normalExp>(op, rewriter)
             : approximate<math::ExpOp, &Approximation::exp>(op, rewriter);
}

/// A reduction need not order the two zeros, which takes twice the
/// instructions.
template <typename OpT, CmpFPredicate PrefersRhs>
static LogicalResult expandExtreme(OpT op, PatternRewriter &rewriter) {
  if (!bitEnumContainsAll(op.getFastmath(), arith::FastMathFlags::reassoc))
    return rewriter.notifyMatchFailure(op, "not part of a reduction");
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  Value lhs = op.getLhs();
  Value rhs = op.getRhs();
  Value picked = arith::SelectOp::create(
      builder, arith::CmpFOp::create(builder, PrefersRhs, lhs, rhs), rhs, lhs);
  rewriter.replaceOpWithNewOp<arith::SelectOp>(
      op, arith::CmpFOp::create(builder, CmpFPredicate::UNO, rhs, rhs), rhs,
      picked);
  return success();
}

/// Looks for NaN once, instead of at each step across the lanes.
static LogicalResult expandExtremeOfLanes(vector::ReductionOp op,
                                          PatternRewriter &rewriter) {
  using arith::FastMathFlags;
  using vector::CombiningKind;
  bool isMaximum = op.getKind() == CombiningKind::MAXIMUMF;
  if ((!isMaximum && op.getKind() != CombiningKind::MINIMUMF) ||
      !bitEnumContainsAll(op.getFastmath(), FastMathFlags::reassoc))
    return rewriter.notifyMatchFailure(op, "not an extreme in any order");

  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  Value lanes = op.getVector();
  auto type = cast<FloatType>(op.getType());
  Value hasNaN =
      buildAny(builder, arith::CmpFOp::create(builder, CmpFPredicate::UNO,
                                              lanes, lanes));
  Value nan = arith::ConstantFloatOp::create(
      builder, type, APFloat::getQNaN(type.getFloatSemantics()));
  // This is poison only where it is not selected.
  Value ofNumbers = vector::ReductionOp::create(
      builder, isMaximum ? CombiningKind::MAXNUMF : CombiningKind::MINNUMF,
      lanes, op.getFastmath() | FastMathFlags::nnan | FastMathFlags::nsz);
  Value extreme = arith::SelectOp::create(builder, hasNaN, nan, ofNumbers);
  if (Value initial = op.getAcc())
    extreme =
        vector::makeArithReduction(builder, op.getLoc(), op.getKind(), extreme,
                                   initial, op.getFastmathAttr());
  rewriter.replaceOp(op, extreme);
  return success();
}

/// x86 rounds as it converts, but LLVM uses that only for the current rounding
/// mode. The runtime sets that to the nearest.
static LogicalResult roundInConversion(math::RoundEvenOp op,
                                       PatternRewriter &rewriter) {
  if (!isa<VectorType>(op.getType()) || !getElementTypeOrSelf(op).isF32() ||
      !llvm::all_of(op->getUsers(), llvm::IsaPred<arith::FPToSIOp>))
    return rewriter.notifyMatchFailure(op, "the float is needed");
  rewriter.replaceOpWithNewOp<LLVM::RintOp>(op, op.getOperand());
  return success();
}

static bool callsLibrary(Operation *op) {
  return isa<math::AcosOp, math::AcoshOp, math::AsinOp, math::AsinhOp,
             math::AtanOp, math::AtanhOp, math::CosOp, math::CoshOp,
             math::ErfOp, math::ExpOp, math::LogOp, math::Log1pOp, math::PowFOp,
             math::SinOp, math::SinhOp, math::TanOp, math::TanhOp>(op);
}

namespace {
struct ExpandMathPass final : dyn::impl::ExpandMathPassBase<ExpandMathPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    set.add(approximateExp);
    set.add(approximate<math::LogOp, &Approximation::log>);
    set.add(approximate<math::ErfOp, &Approximation::erf>);
    set.add(approximate<math::AtanOp, &Approximation::atan>);
    set.add(approximate<math::SinOp, &Approximation::sin>);
    set.add(approximate<math::CosOp, &Approximation::cos>);
    set.add(expandExtreme<arith::MaximumFOp, CmpFPredicate::OLT>);
    set.add(expandExtreme<arith::MinimumFOp, CmpFPredicate::OGT>);
    set.add(expandExtremeOfLanes);
    set.add(roundInConversion);
    populateDerivedFunctionPatterns(set);
    populateMathPolynomialApproximationPatterns(set, [](StringRef name) {
      return name == math::Log1pOp::getOperationName() ||
             name == math::TanhOp::getOperationName();
    });

    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    if (failed(applyPatternsGreedily(getOperation(), patterns)))
      return signalPassFailure();
    getOperation().walk([](Operation *op) {
      if (callsLibrary(op) && isa<VectorType>(op->getResult(0).getType()) &&
          !op->hasAttr(kExactAttrName))
        emitRemark(op->getLoc(),
                   "the C library is called for each element, since ")
            << op->getName() << " of " << getElementTypeOrSelf(op->getResult(0))
            << " has no polynomial";
    });
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
