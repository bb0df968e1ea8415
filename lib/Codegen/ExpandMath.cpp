//===- ExpandMath.cpp -----------------------------------------------------===//
//
// Replaces f32 transcendental functions by polynomials, and the extremes in
// reductions by comparisons.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Codegen/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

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

  /// The relative error is below 3e-7. Results below 2e-38 become 0.
  Value exp() {
    // Adding this rounds to an integer, and leaves one less than that integer's
    // biased exponent in the low bits.
    constexpr float kRounder = 0x1.8p23F + 126;
    Value argument = clamp(x, -87.5F, 89.2F);
    Value rounded =
        multiplyAdd(argument, constant(1.44269504F), constant(kRounder));
    Value power = arith::SubFOp::create(builder, rounded, constant(kRounder));
    Value rest = multiplyAdd(power, constant(-0.693359375F), argument);
    rest = multiplyAdd(power, constant(2.12194440e-4F), rest);
    Value twice = polynomial(rest, {0.0165805686F, 0.0837962032F, 0.333352744F,
                                    0.999982954F, 1.99999940F, 2});

    Type integer = builder.getI32Type();
    if (auto vector = dyn_cast<VectorType>(x.getType()))
      integer = vector.clone(integer);
    Value bits = arith::ShLIOp::create(
        builder, arith::BitcastOp::create(builder, integer, rounded),
        createScalarOrSplatConstant(builder, builder.getLoc(), integer, 23));
    return arith::MulFOp::create(
        builder, twice, arith::BitcastOp::create(builder, x.getType(), bits));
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

private:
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
  if (!getElementTypeOrSelf(op.getType()).isF32() ||
      isa<TensorType>(op.getType()))
    return rewriter.notifyMatchFailure(op, "not an f32 scalar or vector");
  rewriter.replaceOp(op, (Approximation(rewriter, op.getOperand()).*Build)());
  return success();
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

namespace {
struct ExpandMathPass final : dyn::impl::ExpandMathPassBase<ExpandMathPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    set.add(approximate<math::ExpOp, &Approximation::exp>);
    set.add(approximate<math::ErfOp, &Approximation::erf>);
    set.add(expandExtreme<arith::MaximumFOp, CmpFPredicate::OLT>);
    set.add(expandExtreme<arith::MinimumFOp, CmpFPredicate::OGT>);
    populateMathPolynomialApproximationPatterns(set, [](StringRef name) {
      return name == math::LogOp::getOperationName() ||
             name == math::TanhOp::getOperationName();
    });

    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    if (failed(applyPatternsGreedily(getOperation(), patterns)))
      signalPassFailure();
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
