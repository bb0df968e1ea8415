//===- BlockProduct.cpp ---------------------------------------------------===//
//
// Multiplies by codes of 4 bits in integers, one block at a time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BlockProduct.h"
#include "Schedule/Schedule.h"
#include "Vectorize/IndexBuilder.h"
#include "Vectorize/VectorBuilder.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numeric>

using namespace mlir;
using namespace mlir::dyn;

/// Half the products of a run this long still fit 16 bits.
static constexpr int64_t kMaxRun = 32;
static constexpr int64_t kCodesPerWord = 8;
static constexpr float kLargestByte = 127;

/// Adds the halves of the sums of a micro-kernel that has such.
static constexpr StringLiteral kJoinHalves = "pmaddwd";

static Value getInteger(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIntOp::create(builder, value, 32);
}

static Value getFloat(ImplicitLocOpBuilder &builder, float value) {
  return arith::ConstantFloatOp::create(builder, builder.getF32Type(),
                                        APFloat(value));
}

static SmallVector<Value> join(ValueRange indices, Value last) {
  SmallVector<Value> all = indices;
  all.push_back(last);
  return all;
}

static Value accumulate(ImplicitLocOpBuilder &builder, int64_t steps,
                        Value initial, function_ref<Value(Value, Value)> body) {
  IndexBuilder math(builder);
  return buildFor(builder, math.constant(0), math.constant(steps),
                  math.constant(1), initial,
                  [&](Value step, ValueRange sum) {
                    return SmallVector<Value>{body(step, sum.front())};
                  })
      .front();
}

std::optional<BlockProduct> BlockProduct::match(tensor::ExtractOp weight,
                                                const Target &target) {
  auto product = cast<ContractOp>(weight->getParentOp());
  auto input = product.getFactors()[0].getDefiningOp<tensor::ExtractOp>();
  if (!product->hasAttr(kernel::kQuantizableAttrName) ||
      product.getFactors()[1] != weight || !input || !input.getType().isF32() ||
      input.getIndices().empty() ||
      input.getIndices().back() != product.getBody()->getArgument(0) ||
      input.getTensor().getType().getShape().back() !=
          getConstantIntValue(product.getSizes().front()) ||
      llvm::any_of(input.getIndices().drop_back(), [&](Value index) {
        return index.getParentBlock() == product.getBody();
      }))
    return std::nullopt;
  for (StringRef name : target.dots)
    if (const kernel::MicroKernel *row = kernel::lookupMicroKernel(name);
        row->lhs.bits == 8)
      return BlockProduct(input, row, target);
  return std::nullopt;
}

/// Products that share an input get equal kernels, which are merged later.
void BlockProduct::quantizeInput(ImplicitLocOpBuilder &builder,
                                 int64_t sumFactor) {
  IndexBuilder math(builder);
  TypedValue<RankedTensorType> source = input.getTensor();
  SmallVector<OpFoldResult> sizes = getSizes(builder, source);
  sizes.back() =
      builder.getIndexAttr(source.getType().getShape().back() / runLength);
  auto buildKernel = [&](ArrayRef<OpFoldResult> shape, Type type,
                         function_ref<Value(ValueRange)> formula) {
    auto kernel = FormulaOp::create(
        builder, shape, type,
        [&](OpBuilder &, ValueRange indices) { return formula(indices); });
    setSchedule(kernel, *target);
    return kernel.getResult();
  };
  auto readInput = [&](ValueRange run, Value place) -> Value {
    Value feature =
        math.add(math.multiply(run.back(), math.constant(runLength)), place);
    return tensor::ExtractOp::create(builder, source,
                                     join(run.drop_back(), feature));
  };

  scales = buildKernel(sizes, builder.getF32Type(), [&](ValueRange run) {
    // Magnitudes are ordered as their bits are, and NaN is the largest.
    Value largest =
        accumulate(builder, runLength, getInteger(builder, 0),
                   [&](Value place, Value before) {
                     Value bits = arith::BitcastOp::create(
                         builder, builder.getI32Type(), readInput(run, place));
                     return arith::MaxSIOp::create(
                         builder, before,
                         arith::AndIOp::create(builder, bits,
                                               getInteger(builder, INT32_MAX)));
                   });
    return arith::MulFOp::create(
        builder,
        arith::BitcastOp::create(builder, builder.getF32Type(), largest),
        getFloat(builder, 1 / kLargestByte));
  });

  SmallVector<OpFoldResult> byteSizes = sizes;
  byteSizes.push_back(builder.getIndexAttr(runLength));
  bytes = buildKernel(byteSizes, builder.getI8Type(), [&](ValueRange indices) {
    ValueRange run = indices.drop_back();
    Value inverse =
        arith::DivFOp::create(builder, getFloat(builder, 1),
                              tensor::ExtractOp::create(builder, scales, run));
    Value scaled =
        arith::MulFOp::create(builder, readInput(run, indices.back()), inverse);
    // Under a scale that is 0 or not finite, any byte will do.
    for (auto [isWithin, limit] :
         {std::pair(arith::CmpFPredicate::OLT, kLargestByte),
          std::pair(arith::CmpFPredicate::OGT, -kLargestByte)}) {
      Value bound = getFloat(builder, limit);
      scaled = arith::SelectOp::create(
          builder, arith::CmpFOp::create(builder, isWithin, scaled, bound),
          scaled, bound);
    }
    return arith::FPToSIOp::create(builder, builder.getI8Type(),
                                   math::RoundEvenOp::create(builder, scaled));
  });

  sums = buildKernel(sizes, builder.getI32Type(), [&](ValueRange run) {
    Value sum = accumulate(
        builder, runLength, getInteger(builder, 0),
        [&](Value place, Value before) {
          Value byte =
              tensor::ExtractOp::create(builder, bytes, join(run, place));
          return arith::AddIOp::create(
              builder, before,
              arith::ExtSIOp::create(builder, builder.getI32Type(), byte));
        });
    return builder.createOrFold<arith::MulIOp>(sum,
                                               getInteger(builder, sumFactor));
  });
}

/// Returns `initial` plus the dot product of a run's bytes and its codes.
Value BlockProduct::buildDots(ImplicitLocOpBuilder &builder, Value initial,
                              ValueRange run,
                              function_ref<Value(Value)> readWord) const {
  IndexBuilder math(builder);
  Value start = dot->sumsHalves ? getInteger(builder, 0) : initial;
  // Only the inner loop is unrolled. LLVM would reorder a longer sum, and
  // spill.
  Value total = accumulate(
      builder, runLength / kCodesPerWord, start, [&](Value step, Value before) {
        Value word = readWord(step);
        return accumulate(builder, 2, before, [&](Value half, Value sum) {
          // A half lies four bits up, and four codes on.
          Value four = math.multiply(half, math.constant(4));
          Value shift =
              arith::IndexCastOp::create(builder, builder.getI32Type(), four);
          Value codes = arith::AndIOp::create(
              builder, arith::ShRUIOp::create(builder, word, shift),
              getInteger(builder, 0x0F0F0F0F));
          Value place =
              math.add(math.multiply(step, math.constant(kCodesPerWord)), four);
          Value inputs = kernel::ReadWordOp::create(
              builder, builder.getI32Type(), bytes, join(run, place));
          return kernel::DotOp::create(builder, dot->name, codes, inputs, sum);
        });
      });
  if (!dot->sumsHalves)
    return total;
  return kernel::DotOp::create(builder, kJoinHalves, total,
                               getInteger(builder, 0x00010001), initial);
}

void BlockProduct::build(const CodedMatrix &matrix, Value column) {
  auto product = cast<ContractOp>(input->getParentOp());
  ImplicitLocOpBuilder builder(product.getLoc(),
                               product->getParentOfType<FormulaOp>());
  IndexBuilder math(builder);
  std::array<int64_t, 3> depth = matrix.getDepthSizes();
  runLength = std::gcd(depth[1] * kCodesPerWord, kMaxRun);
  std::optional<int64_t> commonZero = matrix.getCommonZero();
  quantizeInput(builder, -commonZero.value_or(1));

  builder.setInsertionPoint(product);
  Value wordsPerRun = math.constant(runLength / kCodesPerWord);
  Value runsPerBlock = math.constant(depth[1] * kCodesPerWord / runLength);
  auto toFloat = [&](Value integer) {
    return arith::SIToFPOp::create(builder, builder.getF32Type(), integer);
  };
  auto buildFactors = [&](OpBuilder &,
                          ValueRange steps) -> std::array<Value, 2> {
    Value block = steps[0];
    SmallVector<Value> run =
        join(input.getIndices().drop_back(),
             math.add(math.multiply(block, runsPerBlock), steps[1]));
    Value offset = tensor::ExtractOp::create(builder, sums, run);
    Value dots = toFloat(buildDots(
        builder, commonZero ? offset : getInteger(builder, 0), run,
        [&](Value step) {
          return matrix.readWord(
              builder, block,
              math.add(math.multiply(steps[1], wordsPerRun), step), column);
        }));
    if (!commonZero) {
      constexpr auto kContract = arith::FastMathFlags::contract;
      dots = arith::AddFOp::create(
          builder, dots,
          arith::MulFOp::create(builder, toFloat(offset),
                                matrix.readZero(builder, block, column),
                                kContract),
          kContract);
    }
    return {tensor::ExtractOp::create(builder, scales, run),
            arith::MulFOp::create(builder, dots,
                                  matrix.readScale(builder, block, column))};
  };
  auto blocks = ContractOp::create(
      builder, ValueRange{math.constant(depth[0]), runsPerBlock},
      product.getInit(), buildFactors);
  blocks.setRelaxed(product.getRelaxed());
  IRRewriter(builder).replaceOp(product, blocks);
}
