//===- NarrowConversions.cpp ----------------------------------------------===//
//
// Converts clamped floats, as quantisation has them, in lanes of 32 bits.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Codegen/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_NARROWCONVERSIONSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;
using arith::CmpFPredicate;

static std::optional<double> getConstantFloat(Value value) {
  APFloat constant(0.0);
  if (!matchPattern(value, m_ConstantFloat(&constant)) || constant.isNaN())
    return std::nullopt;
  return constant.convertToDouble();
}

namespace {
/// The bounds of a float, unless it is NaN.
struct Interval {
  static Interval get(Value value, int depth = 2);

  double least = -INFINITY;
  double most = INFINITY;
};
} // namespace

/// Returns `x` of `x < bound ? bound : x`, or with `OGT` of its mirror image.
static Value matchLimit(Value value, CmpFPredicate exceeds) {
  auto choice = value.getDefiningOp<arith::SelectOp>();
  auto test =
      choice ? choice.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  return test && test.getPredicate() == exceeds &&
                 test.getLhs() == choice.getFalseValue() &&
                 getConstantFloat(test.getRhs()) &&
                 getConstantFloat(test.getRhs()) ==
                     getConstantFloat(choice.getTrueValue())
             ? test.getLhs()
             : Value();
}

Interval Interval::get(Value value, int depth) {
  for (CmpFPredicate exceeds : {CmpFPredicate::OLT, CmpFPredicate::OGT}) {
    Value unlimited = depth > 0 ? matchLimit(value, exceeds) : Value();
    if (!unlimited)
      continue;
    double bound =
        getConstantFloat(value.getDefiningOp<arith::SelectOp>().getTrueValue())
            .value_or(NAN);
    Interval range = get(unlimited, depth - 1);
    if (exceeds == CmpFPredicate::OLT)
      return {std::max(range.least, bound), std::max(range.most, bound)};
    return {std::min(range.least, bound), std::min(range.most, bound)};
  }
  return {};
}

static bool neverHolds(Value condition) {
  auto test = condition.getDefiningOp<arith::CmpFOp>();
  std::optional<double> bound =
      test ? getConstantFloat(test.getRhs()) : std::nullopt;
  if (!bound)
    return false;
  Interval range = Interval::get(test.getLhs());
  return (test.getPredicate() == CmpFPredicate::OGE && range.most < *bound) ||
         (test.getPredicate() == CmpFPredicate::OLE && range.least > *bound);
}

/// Narrows a conversion, and the choices behind it that saturate its result.
static void narrow(arith::FPToSIOp conversion) {
  Interval range = Interval::get(conversion.getIn());
  if (!conversion.getType().isInteger(64) || range.least < INT32_MIN ||
      range.most > INT32_MAX)
    return;
  ImplicitLocOpBuilder builder(conversion.getLoc(), conversion);
  Type word = builder.getI32Type();
  Value narrowed = arith::FPToSIOp::create(builder, word, conversion.getIn());
  Value wide = conversion;
  while (wide.hasOneUse()) {
    auto choice = dyn_cast<arith::SelectOp>(*wide.user_begin());
    if (!choice || choice.getFalseValue() != wide)
      break;
    if (!neverHolds(choice.getCondition())) {
      if (!matchPattern(choice.getTrueValue(), m_Zero()))
        break;
      builder.setInsertionPoint(choice);
      Value zero = arith::ConstantIntOp::create(builder, word, 0);
      narrowed = arith::SelectOp::create(builder, choice.getCondition(), zero,
                                         narrowed);
    }
    wide = choice;
  }
  wide.replaceAllUsesWith(
      arith::ExtSIOp::create(builder, wide.getType(), narrowed));
}

/// Passes over additions of 0, which change only the sign of a zero.
static Value skipZeroTerms(Value value) {
  while (auto sum = value.getDefiningOp<arith::AddFOp>()) {
    if (!matchPattern(sum.getRhs(), m_AnyZeroFloat()))
      break;
    value = sum.getLhs();
  }
  return value;
}

/// Has the floats that are made of `integer` again take `whole`, which is the
/// same number and from 0 to `most`.
static void skipRoundTrips(Value integer, Value whole, double most) {
  for (Operation *user : integer.getUsers()) {
    if (!isa<CastOpInterface, UnrealizedConversionCastOp>(user) ||
        user->getNumResults() != 1)
      continue;
    Value result = user->getResult(0);
    bool isSigned = isa<arith::SIToFPOp, arith::ExtSIOp>(user);
    if (isSigned && most > static_cast<double>(llvm::maxIntN(
                               integer.getType().getIntOrFloatBitWidth())))
      continue;
    if (isa<arith::SIToFPOp, arith::UIToFPOp>(user) &&
        result.getType() == whole.getType())
      result.replaceAllUsesWith(whole);
    else if (auto type = dyn_cast<IntegerType>(result.getType());
             type && type.getWidth() <= 64 &&
             most <= static_cast<double>(llvm::maxUIntN(type.getWidth())))
      skipRoundTrips(result, whole, most);
  }
}

/// Where a float is clamped from 0 on and NaN gives 0 too, one comparison does
/// both. This is how activations are quantised.
static void mergeNaNIntoClamp(arith::SelectOp choice) {
  auto isNaN = choice.getCondition().getDefiningOp<arith::CmpFOp>();
  auto conversion = choice.getFalseValue().getDefiningOp<arith::FPToSIOp>();
  if (!isNaN || !conversion || isNaN.getPredicate() != CmpFPredicate::UNO ||
      !choice.getType().isInteger(32) || isNaN.getLhs() != conversion.getIn() ||
      !matchPattern(choice.getTrueValue(), m_Zero()) ||
      (isNaN.getRhs() != isNaN.getLhs() && !getConstantFloat(isNaN.getRhs())))
    return;
  Interval range = Interval::get(conversion.getIn());
  Value raised = matchLimit(conversion.getIn(), CmpFPredicate::OGT);
  Value real = raised ? matchLimit(raised, CmpFPredicate::OLT) : Value();
  if (!real || range.least != 0 || range.most <= 0 || range.most > INT32_MAX)
    return;

  ImplicitLocOpBuilder builder(choice.getLoc(), choice);
  real = skipZeroTerms(real);
  // Rounding comes last, where the conversion can do it.
  auto rounding = real.getDefiningOp<math::RoundEvenOp>();
  bool isWhole = rounding && range.most == std::floor(range.most);
  if (isWhole)
    real = rounding.getOperand();
  for (auto [isWithin, limit] : {std::pair(CmpFPredicate::OGT, 0.0),
                                 std::pair(CmpFPredicate::OLT, range.most)}) {
    Value bound = arith::ConstantOp::create(
        builder, builder.getFloatAttr(real.getType(), limit));
    real = arith::SelectOp::create(
        builder, arith::CmpFOp::create(builder, isWithin, real, bound), real,
        bound);
  }
  if (isWhole) {
    real = math::RoundEvenOp::create(builder, real);
    skipRoundTrips(choice, real, range.most);
  }
  choice.replaceAllUsesWith(
      arith::FPToSIOp::create(builder, choice.getType(), real).getResult());
}

namespace {
struct NarrowConversionsPass final
    : dyn::impl::NarrowConversionsPassBase<NarrowConversionsPass> {
  void runOnOperation() override {
    getOperation().walk(narrow);
    // The conversions to 64 bits and back must go first.
    getOperation().walk([](arith::TruncIOp truncation) {
      if (auto extension = truncation.getIn().getDefiningOp<arith::ExtSIOp>();
          extension && extension.getIn().getType().isInteger(32) &&
          truncation.getType().isSignlessInteger() &&
          truncation.getType().getIntOrFloatBitWidth() < 32)
        truncation.getInMutable().set(extension.getIn());
    });
    getOperation().walk(mergeNaNIntoClamp);
  }
};
} // namespace
