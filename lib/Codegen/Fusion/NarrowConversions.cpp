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

/// Knows `x < bound ? bound : x`, and its mirror image.
Interval Interval::get(Value value, int depth) {
  auto choice = value.getDefiningOp<arith::SelectOp>();
  auto test =
      choice ? choice.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  if (depth == 0 || !test || test.getLhs() != choice.getFalseValue())
    return {};
  std::optional<double> bound = getConstantFloat(test.getRhs());
  if (!bound || bound != getConstantFloat(choice.getTrueValue()))
    return {};
  Interval range = get(test.getLhs(), depth - 1);
  if (test.getPredicate() == CmpFPredicate::OLT)
    return {std::max(range.least, *bound), std::max(range.most, *bound)};
  if (test.getPredicate() == CmpFPredicate::OGT)
    return {std::min(range.least, *bound), std::min(range.most, *bound)};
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

namespace {
struct NarrowConversionsPass final
    : dyn::impl::NarrowConversionsPassBase<NarrowConversionsPass> {
  void runOnOperation() override { getOperation().walk(narrow); }
};
} // namespace
