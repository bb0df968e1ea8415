//===- DeferSoftmax.cpp ---------------------------------------------------===//
//
// Rewrites `softmax(x) @ v` as `(exp(x - max) @ v) / sum`.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/Passes.h"
#include "InferringBuilder.h"
#include "Softmax.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_DEFERSOFTMAXPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static void deferSoftmax(MatMulOp product) {
  Value weights = product.getLhs();
  std::optional<Softmax> softmax = Softmax::match(weights);
  if (!softmax || !weights.hasOneUse() ||
      getElementTypeOrSelf(weights).getIntOrFloatBitWidth() < 32)
    return;

  InferringBuilder builder(product);
  Type type = getElementTypeOrSelf(weights);
  int64_t rank = InferringBuilder::getRank(weights);
  Value terms = softmax->powers;
  if (softmax->zeroesNaN) {
    // A row is NaN as a whole, exactly if its maximum is not finite.
    Value probe = builder.map<SubOp>(softmax->maxima, softmax->maxima);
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
