//===- Loss.cpp -----------------------------------------------------------===//
//
// Imports loss functions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Formulas.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// Classes run along axis 1. Input 1 holds the targets, and input 2 a weight
/// per class.
static Value buildLoss(Node &node, Term logProbabilities) {
  Term targets = getTermOfRank(node, 1, getRank(logProbabilities) - 1)
                     .to(node.getI64Type());
  std::optional<Term> isIgnored;
  if (node.hasAttribute("ignore_index"))
    isIgnored = isEqual(
        targets, node.packSizes(node.index(node.getInt("ignore_index")), {}));
  auto clearIgnored = [&](Term term) {
    return isIgnored ? where(*isIgnored, 0, term) : term;
  };
  targets = clearIgnored(targets);

  Term weights =
      node.hasInput(2)
          ? getTermOfRank(node, 2, 1)
                .toTypeOf(logProbabilities)
                .gather(targets, 0)
          : logProbabilities.constant(1).fill(node.getSizes(targets));
  Term picked =
      logProbabilities.apply<GatherElementsOp>(targets.unsqueeze(1), 1);
  Term loss = clearIgnored(-picked.squeeze(1) * weights);

  StringRef reduction = node.getString("reduction", "mean");
  if (!llvm::is_contained({"none", "sum", "mean"}, reduction))
    node.refuse("reduction cannot be '" + reduction + "'");
  if (reduction != "none")
    loss = loss.reduceAll(Reduction::Sum);
  if (reduction == "mean")
    loss = loss / clearIgnored(weights).reduceAll(Reduction::Sum);
  return loss.toTypeOf(node.getInput(0));
}

static Value importNegativeLogLikelihoodLoss(Node &node) {
  return buildLoss(node, getChannels(node));
}

static SmallVector<Value> importSoftmaxCrossEntropyLoss(Node &node) {
  Term logProbabilities = logSoftmax(getChannels(node), 1);
  return {buildLoss(node, logProbabilities),
          logProbabilities.toTypeOf(node.getInput(0))};
}

void onnx::registerLossOps(OpRegistry &registry) {
  registry.add("NegativeLogLikelihoodLoss", importNegativeLogLikelihoodLoss);
  registry.add("SoftmaxCrossEntropyLoss", importSoftmaxCrossEntropyLoss);
}
