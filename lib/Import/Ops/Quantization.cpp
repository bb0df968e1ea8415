//===- Quantization.cpp ---------------------------------------------------===//
//
// Imports quantised ops. Their sums of products are exact, in 32-bit integers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Quantization.h"

#include "../NarrowTypes.h"
#include "../OpRegistry.h"
#include "Window.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

Term onnx::getParameter(Node &node, size_t position, Value tensor,
                        int64_t axis) {
  Term parameter = getTerm(node, position);
  RankedTensorType type = getTensorType(parameter);
  if (axis < 0 || (type.hasStaticShape() && type.getNumElements() == 1))
    return {node, node.getOnlyElement(parameter)};
  if (type.getRank() == 1)
    parameter = parameter.alignWithAxis(axis, getRank(tensor));
  return broadcastOnto(parameter, tensor);
}

Term onnx::spreadOverBlocks(Term parameters, Value tensor, int64_t axis,
                            int64_t block) {
  TensorBuilder &builder = parameters.getBuilder();
  SizeBuilder sizes(builder);
  Size size = sizes.getDim(tensor, axis);
  Size blocks = sizes.getDim(parameters, axis);
  parameters = guard(sizes, parameters, eq(ceilDiv(size, block), blocks),
                     {"a size of {} does not make {} blocks of " + Twine(block),
                      {size, blocks}});
  Term places =
      countUpTo(builder, sizes.emit(size)) / static_cast<double>(block);
  return broadcastOnto(parameters.gather(places, axis), tensor);
}

/// Returns a parameter of QuantizeLinear or DequantizeLinear, which may have a
/// value for each block along an axis.
static Term getBlockParameter(Node &node, size_t position) {
  Value x = node.getInput(0);
  int64_t rank = getRank(x);
  if (node.getInt("block_size", 0) == 0) {
    // The default axis does not exist in a vector.
    int64_t axis = node.getInt("axis", 1);
    bool exists = axis >= -rank && axis < rank;
    return getParameter(node, position, x,
                        exists ? node.normalizeAxis(axis, rank) : kPerTensor);
  }
  int64_t axis = node.getAxis(rank, 1);
  int64_t block = getCount(node, "block_size");
  return spreadOverBlocks(getTermOfRank(node, position, rank), x, axis, block);
}

/// Rounds, shifts by `zeroPoint` and saturates to `bits`.
static Term quantizeToBits(Term scaled, Term zeroPoint, int64_t bits) {
  double levels = std::ldexp(1.0, static_cast<int>(bits));
  double least =
      zeroPoint.getElementType().isUnsignedInteger() ? 0 : -levels / 2;
  return quantizeToRange(scaled, zeroPoint, least, least + levels - 1)
      .toTypeOf(zeroPoint);
}

Term onnx::quantize(Node &node, Term scaled, Term zeroPoint) {
  auto type = dyn_cast<IntegerType>(zeroPoint.getElementType());
  if (!type || (type.getWidth() != 8 && type.getWidth() != 16))
    node.refuse("cannot quantise to " + toString(zeroPoint.getElementType()));
  return quantizeToBits(scaled, zeroPoint, type.getWidth());
}

static Term getIntegers(Node &node, size_t position) {
  Term input = getTerm(node, position);
  if (input.isFloat())
    node.refuse("input " + Twine(position) + " must hold integers, but is " +
                toString(input.getType()));
  return input.to(node.getI32Type());
}

Term onnx::getCentred(Node &node, size_t position, size_t zeroPosition,
                      int64_t axis) {
  Term input = getIntegers(node, position);
  return node.hasInput(zeroPosition)
             ? input -
                   getParameter(node, zeroPosition, input, axis).toTypeOf(input)
             : input;
}

static Value importQuantizeLinear(Node &node) {
  Term scale = getBlockParameter(node, 1);
  Type precision =
      getTypeAttribute(node, "precision", scale.toFloat().getElementType());
  auto round = [&](Term term) {
    return Term(node, node.roundTo(term, precision));
  };
  scale = round(scale);
  const NarrowType *narrow = NarrowType::of(node.getProto());
  Type type =
      narrow ? narrow->getWideType(node)
             : getTypeAttribute(node, "output_dtype",
                                node.getIntegerType(8, /*isSigned=*/false));
  Term zeroPoint = node.hasInput(2) ? getBlockParameter(node, 2)
                                    : Term(node, node.scalar(type, 0));
  Term scaled = round(round(getTerm(node, 0)) / scale);
  if (!narrow)
    return quantize(node, scaled, zeroPoint);
  if (!narrow->isFloat())
    return quantizeToBits(scaled, zeroPoint, narrow->bits);
  if (!narrow->isSigned)
    node.refuse("cannot quantise to FLOAT8E8M0");
  return narrow->round(scaled.toTypeOf(zeroPoint) + zeroPoint,
                       node.getInt("saturate", 1));
}

static Value importDequantizeLinear(Node &node) {
  const NarrowType *narrow = NarrowType::of(node.getProto());
  Term x =
      narrow && narrow->isFloat() ? getTerm(node, 0) : getIntegers(node, 0);
  if (node.hasInput(2))
    x = x - getBlockParameter(node, 2).toTypeOf(x);
  Term scale = getBlockParameter(node, 1);
  Term wideScale = scale.toFloat();
  return (x.toTypeOf(wideScale) * wideScale)
      .to(getTypeAttribute(node, "output_dtype", scale.getElementType()));
}

static SmallVector<Value> importDynamicQuantizeLinear(Node &node) {
  Term x = getFloatTerm(node, 0);
  Term least = minimum(x.reduceAll(Reduction::Min), 0);
  Term range = maximum(x.reduceAll(Reduction::Max), 0) - least;
  Term scale = where(isEqual(range, 0), 1, range / 255);
  Term zero(node, node.scalar(node.getIntegerType(8, /*isSigned=*/false), 0));
  Term zeroPoint = quantize(node, -least / scale, zero);
  return {quantize(node, x / scale, zeroPoint), scale, zeroPoint};
}

/// Zero points are per row on the left, and per column on the right.
static Term multiplyCentred(Node &node, size_t lhsZero, size_t rhs,
                            size_t rhsZero) {
  int64_t rhsRank = getRank(node.getInput(rhs));
  Term left = getCentred(node, 0, lhsZero, getRank(node.getInput(0)) - 2);
  return matmul(left, getCentred(node, rhs, rhsZero,
                                 rhsRank > 1 ? rhsRank - 1 : kPerTensor));
}

/// The filter's zero point is per feature. Padding adds real zeros, since the
/// input is centred first.
static Term convolveCentred(Node &node, size_t inputZero, size_t filter,
                            size_t filterZero) {
  Term input = getCentred(node, 0, inputZero, kPerTensor);
  return {node, importConvolution(node, input,
                                  getCentred(node, filter, filterZero, 0))};
}

/// Quantises the sums of a QLinear op. The scales of its two operands run along
/// these axes of `sums`.
static Value requantize(Node &node, Term sums, int64_t lhsAxis,
                        int64_t rhsAxis) {
  sums = sums.to(node.getF32Type());
  auto getScale = [&](size_t position, int64_t axis) {
    return getParameter(node, position, sums, axis).toTypeOf(sums);
  };
  Term scale = getScale(1, lhsAxis);
  scale = scale * getScale(4, rhsAxis);
  Term scaled = sums * (scale / getScale(6, kPerTensor));
  return quantize(node, scaled, getParameter(node, 7, sums, kPerTensor));
}

static Value importMatMulInteger(Node &node) {
  return multiplyCentred(node, /*lhsZero=*/2, /*rhs=*/1, /*rhsZero=*/3);
}

static Value importQLinearMatMul(Node &node) {
  Term sums = multiplyCentred(node, /*lhsZero=*/2, /*rhs=*/3, /*rhsZero=*/5);
  bool hasRows = getRank(node.getInput(0)) > 1;
  bool hasColumns = getRank(node.getInput(3)) > 1;
  int64_t last = getRank(sums) - 1;
  return requantize(node, sums, hasRows ? last - hasColumns : kPerTensor,
                    hasColumns ? last : kPerTensor);
}

static Value importConvInteger(Node &node) {
  return convolveCentred(node, /*inputZero=*/2, /*filter=*/1, /*filterZero=*/3);
}

static Value importQLinearConv(Node &node) {
  Term sums =
      convolveCentred(node, /*inputZero=*/2, /*filter=*/3, /*filterZero=*/5);
  if (node.hasInput(8))
    sums = sums + getParameter(node, 8, sums, 1);
  return requantize(node, sums, kPerTensor, 1);
}

void onnx::registerQuantizationOps(OpRegistry &registry) {
  registry.add("ConvInteger", importConvInteger);
  registry.add("DequantizeLinear", importDequantizeLinear);
  registry.add("DynamicQuantizeLinear", importDynamicQuantizeLinear);
  registry.add("MatMulInteger", importMatMulInteger);
  registry.add("QLinearConv", importQLinearConv);
  registry.add("QLinearMatMul", importQLinearMatMul, "No float8 types");
  registry.add("QuantizeLinear", importQuantizeLinear);
}
