//===- Random.cpp ---------------------------------------------------------===//
//
// Imports ops that draw random numbers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Random.h"
#include "../OpRegistry.h"
#include "Formulas.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static int64_t getSeed(Node &node) {
  int64_t seed = kNoSeed;
  if (node.hasAttribute("seed"))
    seed = node.getOpType() == "Dropout"
               ? node.getInt("seed") & INT64_MAX
               : llvm::bit_cast<uint32_t>(node.getFloat("seed"));
  return seed;
}

static Term uniform(Node &node, ArrayRef<Value> sizes, Type type) {
  double low = node.getFloat("low", 0);
  return drawUniform(node, sizes, type, getSeed(node)) *
             (node.getFloat("high", 1) - low) +
         low;
}

static Term normal(Node &node, ArrayRef<Value> sizes, Type type) {
  return drawNormal(node, sizes, type, getSeed(node)) *
             node.getFloat("scale", 1) +
         node.getFloat("mean", 0);
}

using Distribution = Term (*)(Node &, ArrayRef<Value> sizes, Type type);

template <Distribution Draw>
static Value importRandom(Node &node) {
  SmallVector<int64_t> shape = node.getInts("shape");
  for (int64_t size : shape)
    if (size < 0 || size > kMaxSize)
      node.refuse("a size cannot be " + Twine(size));
  Type type = getTypeAttribute(node, "dtype", node.getF32Type());
  return Draw(node, node.indices(shape), type).to(type);
}

template <Distribution Draw>
static Value importRandomLike(Node &node) {
  Term like = getTerm(node, 0);
  Type type = getTypeAttribute(node, "dtype", like.getElementType());
  return Draw(node, node.getSizes(like), type).to(type);
}

static Term drawUniformLike(Node &node, Term like) {
  return drawUniform(node, node.getSizes(like), like.getElementType(),
                     getSeed(node));
}

static Value importBernoulli(Node &node) {
  Term chances = getTerm(node, 0);
  Term draws = drawUniformLike(node, chances);
  return (draws < chances.widen())
      .to(getTypeAttribute(node, "dtype", chances.getElementType()));
}

static Value importMultinomial(Node &node) {
  Term chances = softmax(getTermOfRank(node, 0, 2).toFloat(), 1);
  int64_t samples =
      node.hasAttribute("sample_size") ? getCount(node, "sample_size") : 1;
  return drawClasses(chances, node.index(samples),
                     getTypeAttribute(node, "dtype", node.getI32Type()),
                     getSeed(node));
}

static SmallVector<Value> importDropout(Node &node) {
  Term input = getTerm(node, 0);
  if (!node.hasInput(2) ||
      !node.decide(node.unpackScalar(node.getInput(2), node.getI1Type()))) {
    Type maskType =
        node.getOpset() < 10 ? input.getElementType() : node.getI1Type();
    return {input, node.fill(maskType, 1, node.getSizes(input))};
  }
  Term x = getFloatTerm(node, 0);
  Term ratio =
      node.hasInput(1)
          ? Term(node, node.getOnlyElement(node.getInput(1))).toTypeOf(x)
          : x.constant(0.5);
  Term mask = drawUniformLike(node, x) >= ratio;
  return {where(mask, x / (-ratio + 1), 0).toTypeOf(input), mask};
}

void onnx::registerRandomOps(OpRegistry &registry) {
  constexpr StringLiteral kOwnNumbers =
      "A seed gives other numbers than in other engines";
  registry.add("Bernoulli", importBernoulli, kOwnNumbers);
  registry.add("Dropout", importDropout, kOwnNumbers);
  registry.add("Multinomial", importMultinomial, kOwnNumbers);
  registry.add("RandomNormal", importRandom<normal>, kOwnNumbers);
  registry.add("RandomNormalLike", importRandomLike<normal>, kOwnNumbers);
  registry.add("RandomUniform", importRandom<uniform>, kOwnNumbers);
  registry.add("RandomUniformLike", importRandomLike<uniform>, kOwnNumbers);
}
