//===- Random.cpp ---------------------------------------------------------===//
//
// Draws random numbers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Random.h"
#include "DynTensor/Builder/Formulas.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

/// Takes a seed, or `kNoSeed`. See lib/Runtime/Support/Random.cpp.
static constexpr StringLiteral kRandomSource = "dynrt_random_key";

void frontend::declareRandomSource(ModuleOp module) {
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

static Term drawKey(TensorBuilder &builder, int64_t seed) {
  Type word = builder.getI64Type();
  Value argument = arith::ConstantIntOp::create(builder, word, seed);
  Value key =
      func::CallOp::create(builder, kRandomSource, word, argument).getResult(0);
  return {builder, tensor::FromElementsOp::create(
                       builder, RankedTensorType::get({}, word), key)};
}

Term frontend::drawUniform(TensorBuilder &builder, ArrayRef<Value> sizes,
                           Type type, int64_t seed) {
  if (!isa<FloatType>(type))
    builder.refuse("needs floats, but has " + toString(type));
  Type word = builder.getIntegerType(64, /*isSigned=*/false);
  auto constant = [&](uint64_t value) {
    return builder.constant(
        DenseElementsAttr::get(RankedTensorType::get({}, word), value));
  };

  // SplitMix64, by Steele, Lea and Flood.
  Term positions = countUpTo(builder, builder.getProduct(sizes)).reshape(sizes);
  Term bits = positions.to(word) * constant(0x9e3779b97f4a7c15);
  bits = bits + drawKey(builder, seed).to(word);
  bits = (bits ^ (bits >> 30)) * constant(0xbf58476d1ce4e5b9);
  bits = (bits ^ (bits >> 27)) * constant(0x94d049bb133111eb);
  bits = bits ^ (bits >> 31);

  FloatType wide = type.isF64() ? builder.getF64Type() : builder.getF32Type();
  unsigned precision = wide.getFPMantissaWidth();
  return (bits >> (64 - precision)).to(wide) *
         std::ldexp(1.0, -static_cast<int>(precision));
}

/// The Box-Muller transform.
Term frontend::drawNormal(TensorBuilder &builder, ArrayRef<Value> sizes,
                          Type type, int64_t seed) {
  Term radius = sqrt(log(-drawUniform(builder, sizes, type, seed) + 1) * -2);
  Term angle =
      drawUniform(builder, sizes, type, seed) * (2 * llvm::numbers::pi);
  return radius * cos(angle);
}

/// The class is the number of cumulative probabilities up to a uniform draw.
Term frontend::drawClasses(Term chances, Value samples, Type type,
                           int64_t seed) {
  TensorBuilder &builder = chances.getBuilder();
  Term bounds(builder,
              builder.makeOf<ScanOp>(chances.getElementType(), Reduction::Sum,
                                     chances, /*axis=*/1,
                                     /*exclusive=*/false, /*reverse=*/false));
  // The last bound may have been rounded to less than 1.
  Term draws = drawUniform(builder, {chances.getSize(0), samples},
                           chances.getElementType(), seed);
  draws = draws * bounds.reduce(Reduction::Max, 1);
  Term isPassed = bounds.unsqueeze(1) <= draws.unsqueeze(2);
  return isPassed.to(type).sum(2, /*keepAxes=*/false);
}
