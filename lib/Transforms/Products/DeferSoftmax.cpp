//===- DeferSoftmax.cpp ---------------------------------------------------===//
//
// Rewrites `softmax(x) @ v` as `(exp(x - max) @ v) / sum`.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/Passes.h"
#include "InferringBuilder.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_DEFERSOFTMAXPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Returns true if `value` reduces each row of `input`, and keeps the axis.
static bool reducesRows(Value value, Reduction kind, Value input) {
  int64_t last = InferringBuilder::getRank(input) - 1;
  auto kept = value.getDefiningOp<UnsqueezeOp>();
  auto reduce = kept ? kept.getInput().getDefiningOp<ReduceOp>() : nullptr;
  return reduce && reduce.getKind() == kind && reduce.getInput() == input &&
         reduce.getAxes() == ArrayRef(last) && kept.getAxes() == ArrayRef(last);
}

/// Returns `x` for `isnan(x) ? 0 : x`, as PyTorch guards rows without keys.
static Value matchZeroForNaN(Value value) {
  auto select = value.getDefiningOp<SelectOp>();
  auto test =
      select ? select.getCondition().getDefiningOp<CompareOp>() : nullptr;
  if (!test || test.getPredicate() != Predicate::NotEqual ||
      !llvm::all_equal({test.getLhs(), test.getRhs(), select.getOnFalse()}) ||
      !matchPattern(select.getOnTrue(), m_PosZeroFloat()) ||
      select.getOnTrue().getType().getRank() != 0 || !test->hasOneUse())
    return {};
  return select.getOnFalse();
}

static void deferSoftmax(MatMulOp product) {
  Value weights = product.getLhs();
  Value unguarded = matchZeroForNaN(weights);
  auto quotient = (unguarded ? unguarded : weights).getDefiningOp<DivOp>();
  auto powers = quotient ? quotient.getLhs().getDefiningOp<ExpOp>() : nullptr;
  auto shifted = powers ? powers.getOperand().getDefiningOp<SubOp>() : nullptr;
  // The guard reads the quotient three times.
  if (!shifted || !weights.hasOneUse() ||
      (unguarded && !unguarded.hasNUses(3)) ||
      getElementTypeOrSelf(weights).getIntOrFloatBitWidth() < 32 ||
      !reducesRows(quotient.getRhs(), Reduction::Sum, powers) ||
      !reducesRows(shifted.getRhs(), Reduction::Max, shifted.getLhs()))
    return;

  InferringBuilder builder(product);
  Type type = getElementTypeOrSelf(weights);
  int64_t rank = InferringBuilder::getRank(weights);
  Value terms = powers;
  if (unguarded) {
    // A row is NaN as a whole, exactly if its maximum is not finite.
    Value probe = builder.map<SubOp>(shifted.getRhs(), shifted.getRhs());
    Value isLost = builder.make<CompareOp>(rank, builder.getI1Type(),
                                           Predicate::NotEqual, probe, probe);
    terms = builder.map<SelectOp>(
        isLost, builder.getScalar(builder.getZeroAttr(type)), terms);
  }
  // The largest term is 1, so only a row without any has a smaller sum.
  Value sums = builder.map<MaxOp>(builder.sumAlong(terms, rank - 1),
                                  builder.getScalar(builder.getOneAttr(type)));
  Value totals =
      MatMulOp::create(builder, product.getType(), terms, product.getRhs());
  builder.replace(product, builder.map<DivOp>(totals, sums));
}

namespace {

struct DeferSoftmaxPass final
    : dyn::impl::DeferSoftmaxPassBase<DeferSoftmaxPass> {
  void runOnOperation() override { getOperation()->walk(deferSoftmax); }
};

} // namespace
