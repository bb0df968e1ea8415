//===- Random.cpp ---------------------------------------------------------===//
//
// Imports ops that draw random numbers. Each time that a node runs, it gets a
// key from the runtime. Its elements are hashes of that key and their
// positions, so they are computed in parallel and fuse like any others.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random.h"

#include "../OpRegistry.h"
#include "Formulas.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// Takes a seed, or -1 for none. See lib/Runtime/Support/Random.cpp.
static constexpr StringLiteral kRandomSource = "dynrt_random_key";

void onnx::declareRandomSource(ModuleOp module) {
  module.walk([&](func::CallOp call) {
    if (call.getCallee() != kRandomSource)
      return WalkResult::advance();
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    func::FuncOp::create(builder, module.getLoc(), kRandomSource,
                         call.getCalleeType())
        .setPrivate();
    return WalkResult::interrupt();
  });
}

static Term drawKey(Node &node) {
  int64_t seed = -1;
  if (node.hasAttribute("seed"))
    seed = node.getOpType() == "Dropout"
               ? node.getInt("seed") & INT64_MAX
               : llvm::bit_cast<uint32_t>(node.getFloat("seed"));
  Type word = node.getI64Type();
  Value argument = arith::ConstantIntOp::create(node, word, seed);
  Value key =
      func::CallOp::create(node, kRandomSource, word, argument).getResult(0);
  return {node, tensor::FromElementsOp::create(
                    node, RankedTensorType::get({}, word), key)};
}

/// Returns floats in `[0, 1)`, wide enough for `type`.
static Term drawUniform(Node &node, ArrayRef<Value> sizes, Type type) {
  if (!isa<FloatType>(type))
    node.refuse("needs floats, but has " + toString(type));
  Type word = node.getIntegerType(64, /*isSigned=*/false);
  auto constant = [&](uint64_t value) {
    return node.constant(
        DenseElementsAttr::get(RankedTensorType::get({}, word), value));
  };

  // SplitMix64, by Steele, Lea and Flood.
  Term positions = countUpTo(node, node.getProduct(sizes)).reshape(sizes);
  Term bits = positions.to(word) * constant(0x9e3779b97f4a7c15);
  bits = bits + drawKey(node).to(word);
  bits = (bits ^ (bits >> 30)) * constant(0xbf58476d1ce4e5b9);
  bits = (bits ^ (bits >> 27)) * constant(0x94d049bb133111eb);
  bits = bits ^ (bits >> 31);

  FloatType wide = type.isF64() ? node.getF64Type() : node.getF32Type();
  unsigned precision = wide.getFPMantissaWidth();
  return (bits >> (64 - precision)).to(wide) *
         std::ldexp(1.0, -static_cast<int>(precision));
}

static Term uniform(Node &node, ArrayRef<Value> sizes, Type type) {
  double low = node.getFloat("low", 0);
  return drawUniform(node, sizes, type) * (node.getFloat("high", 1) - low) +
         low;
}

/// The Box-Muller transform.
static Term normal(Node &node, ArrayRef<Value> sizes, Type type) {
  Term radius = sqrt(log(-drawUniform(node, sizes, type) + 1) * -2);
  Term angle = drawUniform(node, sizes, type) * (2 * llvm::numbers::pi);
  return radius * cos(angle) * node.getFloat("scale", 1) +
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
  return drawUniform(node, node.getSizes(like), like.getElementType());
}

static Value importBernoulli(Node &node) {
  Term chances = getTerm(node, 0);
  Term draws = drawUniformLike(node, chances);
  return (draws < chances.widen())
      .to(getTypeAttribute(node, "dtype", chances.getElementType()));
}

/// The class is the number of cumulative probabilities up to a uniform draw.
static Value importMultinomial(Node &node) {
  Term chances = softmax(getTermOfRank(node, 0, 2).toFloat(), 1);
  Term bounds(node,
              node.makeOf<ScanOp>(chances.getElementType(), Reduction::Sum,
                                  chances, /*axis=*/1,
                                  /*exclusive=*/false, /*reverse=*/false));
  int64_t samples =
      node.hasAttribute("sample_size") ? getCount(node, "sample_size") : 1;
  // The last bound may have been rounded to less than 1.
  Term draws = drawUniform(node, {chances.getSize(0), node.index(samples)},
                           chances.getElementType());
  draws = draws * bounds.reduce(Reduction::Max, 1);
  Term isPassed = bounds.unsqueeze(1) <= draws.unsqueeze(2);
  return isPassed.to(getTypeAttribute(node, "dtype", node.getI32Type()))
      .sum(2, /*keepAxes=*/false);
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
