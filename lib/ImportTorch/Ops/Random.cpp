//===- Random.cpp -------------------------------------------------------===//
//
// Imports the draws of random numbers that cannot be left to PyTorch.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Random.h"
#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static Value importUniform(Node &node) {
  Term draws =
      drawUniform(node, node.getRequestedSizes(), node.getElementType());
  if (!node["from"])
    return draws;
  Term low = node["from"].getAs(draws.getElementType());
  return draws * (node["to"].getAs(draws.getElementType()) - low) + low;
}

static Value importStandardNormal(Node &node) {
  return drawNormal(node, node.getRequestedSizes(), node.getElementType());
}

static Value importNormal(Node &node) {
  Term mean = node["mean"].getOperand().widen();
  Term deviation = node["std"].getOperand().widen();
  SmallVector<Value> sizes = node["size"] || node["self"]
                                 ? node.getRequestedSizes()
                                 : node.getSizes(mean + deviation);
  return drawNormal(node, sizes, mean.getElementType()) * deviation + mean;
}

static Value importIntegers(Node &node) {
  Term low = node["low"] ? node["low"].getAs(node.getI64Type())
                         : toTerm(node, int64_t{0});
  Term count = node["high"].getAs(node.getI64Type()) - low;
  Term draws = drawUniform(node, node.getRequestedSizes(), node.getF64Type());
  return (draws * count.toFloat()).toTypeOf(low) + low;
}

static Value findLargest(Node &node, Term scores, Value count) {
  return node
      .makeResults<DynamicTopKOp>({scores.getElementType(), node.getI64Type()},
                                  scores, count, getRank(scores) - 1,
                                  /*smallest=*/false)
      .back();
}

static Value importPermutation(Node &node) {
  Value count = node[0].getSize();
  return findLargest(node, drawUniform(node, count, node.getF64Type()), count);
}

static Term drawBelow(Node &node, Term chances) {
  chances = chances.toFloat();
  return drawUniform(node, node[0].getShape(), chances.getElementType()) <
         chances;
}

static Value importBernoulli(Node &node) {
  return drawBelow(node, (node["p"] ? node["p"] : node[0]).getTerm());
}

static Value importMultinomial(Node &node) {
  Term chances = node[0].getTerm().widen();
  Value count = node["num_samples"].getSize();
  if (node["replacement"].getBool()) {
    SmallVector<int64_t> added = getAxisRange(0, 2 - getRank(chances));
    return drawClasses(chances.unsqueeze(added), count, node.getI64Type())
        .squeeze(added);
  }
  // The classes race, each with an exponential waiting time.
  Term draws =
      drawUniform(node, node.getSizes(chances), chances.getElementType());
  return findLargest(node, chances / -log(draws), count);
}

static SmallVector<Value> importDropout(Node &node) {
  Term x = node[0].getOperand();
  if (node["train"] && !node["train"].getBool())
    return {x, node.fill(node.getI1Type(), 1, node.getSizes(x))};
  Term kept = -node["p"].getTerm().toFloat() + 1;
  Term mask = drawBelow(node, kept);
  return {where(mask, x / kept.toTypeOf(x), 0), mask};
}

void torch::registerRandomOps(OpRegistry &registry) {
  registry.add("bernoulli", importBernoulli);
  registry.add("multinomial", importMultinomial);
  registry.add("native_dropout", importDropout);
  registry.add("normal normal_functional", importNormal);
  registry.add("rand rand_like uniform", importUniform);
  registry.add("randint randint_like", importIntegers);
  registry.add("randn randn_like", importStandardNormal);
  registry.add("randperm", importPermutation);
}
