//===- Quantized.cpp ------------------------------------------------------===//
//
// Imports ONNX Runtime's ops on 8-bit tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../OpRegistry.h"
#include "../Quantization.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

//===----------------------------------------------------------------------===//
// The QLinear family: a float op between a dequantisation and a quantisation
//===----------------------------------------------------------------------===//

/// Takes the positions of an input, its scale and its zero point.
static Term getDequantized(Node &node, size_t position, size_t scale,
                           size_t zero) {
  Term centred = getCentred(node, position, zero, kPerTensor);
  Term factor = getParameter(node, scale, centred, kPerTensor).toFloat();
  return centred.toTypeOf(factor) * factor;
}

/// Dequantises an input by the scale and the zero point that follow it.
static Term getDequantized(Node &node, size_t position) {
  return getDequantized(node, position, position + 1, position + 2);
}

/// Quantises by the input `scale` and the zero point after it. Without one, the
/// result has the type of input 0.
static Value quantizeBy(Node &node, Value floats, size_t scale) {
  Term result(node, floats);
  Term scaled =
      result / getParameter(node, scale, result, kPerTensor).toTypeOf(result);
  return quantize(node, scaled,
                  node.hasInput(scale + 1)
                      ? getParameter(node, scale + 1, result, kPerTensor)
                      : getTerm(node, 0).constant(0));
}

/// Imports the standard `op`, whose input 0 and output have their channels last
/// if the node says so.
static Value importInLayout(Node &node, StringRef op,
                            SmallVector<Value> operands, bool isChannelsLast) {
  constexpr int64_t kOpset = 19;
  if (!isChannelsLast || getRank(operands.front()) < 3)
    return node.importAs(op, kOpset, operands).front();
  SmallVector<int64_t> order = getAxisRange(0, getRank(operands.front()));
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  operands.front() = node.transpose(operands.front(), order);
  return node.transpose(node.importAs(op, kOpset, operands).front(),
                        invertPermutationVector(order));
}

/// The name of the node's op is "QLinear" and that of the standard one.
static Value importUnary(Node &node) {
  StringRef op = node.getOpType().drop_front(StringRef("QLinear").size());
  return quantizeBy(node,
                    importInLayout(node, op, {getDequantized(node, 0)},
                                   node.getInt("channels_last", 0)),
                    3);
}

template <typename OpT>
static Value importBinary(Node &node) {
  Term lhs = getDequantized(node, 0);
  return quantizeBy(node, lhs.apply<OpT>(getDequantized(node, 3)), 6);
}

static Value importQLinearSoftmax(Node &node) {
  Term x = getDequantized(node, 0);
  int64_t axis = node.getAxis(getRank(x), -1);
  bool flattens = node.getInt("opset") < 13;
  return quantizeBy(
      node, softmax(x, getAxisRange(axis, flattens ? getRank(x) : axis + 1)),
      3);
}

static Value importQLinearConcat(Node &node) {
  if (node.getNumInputs() % 3 != 2)
    node.refuse("needs a scale and a zero point for each tensor");
  SmallVector<Value> parts;
  for (size_t position = 2; position < node.getNumInputs(); position += 3)
    parts.push_back(getDequantized(node, position));
  return quantizeBy(
      node, node.concat(parts, node.getAxis(getRank(parts.front()))), 0);
}

static Value importQLinearWhere(Node &node) {
  Term onTrue = getDequantized(node, 1);
  Term onFalse = getDequantized(node, 4);
  return quantizeBy(node, where(getTerm(node, 0), onTrue, onFalse), 7);
}

static Value importQLinearConv(Node &node) {
  return importInLayout(node, "QLinearConv", node.getOptionalInputs(9),
                        node.getInt("channels_last", 0));
}

static Value importNhwcMaxPool(Node &node) {
  return importInLayout(node, "MaxPool", {node.getInput(0)},
                        /*isChannelsLast=*/true);
}

/// Five tables follow the ids. After the mask come their scales, and then their
/// zero points.
static SmallVector<Value> importQEmbedLayerNormalization(Node &node) {
  SmallVector<Value> operands = node.getOptionalInputs(8);
  for (size_t table : llvm::seq(2, 7))
    if (operands[table])
      operands[table] = getDequantized(node, table, table + 6, table + 11);
  return node.importAs("com.microsoft.EmbedLayerNormalization", 1, operands);
}

/// Imports QuantizeLinear or DequantizeLinear.
static Value importAsStandard(Node &node) {
  return node.importAs(node.getOpType(), 21, node.getOptionalInputs(3)).front();
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

static Value importQGemm(Node &node) {
  enum Input : uint8_t { A, AScale, AZero, B, BScale, BZero, C, YScale };
  getTermOfRank(node, A, 2);
  getTermOfRank(node, B, 2);
  Term lhs =
      transposeIf(node, "transA", getCentred(node, A, AZero, kPerTensor));
  Term rhs =
      transposeIf(node, "transB",
                  getCentred(node, B, BZero, node.getInt("transB", 0) ? 0 : 1));
  Term sums = addInput(node, matmul(lhs, rhs), C).to(node.getF32Type());
  Term scale =
      getParameter(node, AScale, sums, kPerTensor) * node.getFloat("alpha", 1);
  Term result = sums * (scale * getParameter(node, BScale, sums, 1));
  return node.hasInput(YScale) ? quantizeBy(node, result, YScale) : result;
}

/// Multiplies `lhs` by input 1, and scales the sums. The other positions are
/// those of input 1's scale and zero point, and of the bias.
static Value multiplyToFloat(Node &node, Value lhs, Term lhsScale,
                             Value lhsZero, size_t scale, size_t zero,
                             size_t bias) {
  Term sums(node, node.importAs("MatMulInteger", 10,
                                {lhs, node.getInput(1), lhsZero,
                                 node.getOptionalInput(zero)})
                      .front());
  Term factors = broadcastOnto(lhsScale.toFloat(), sums);
  factors =
      factors * getParameter(node, scale, sums, getRank(sums) - 1).toFloat();
  return addInput(node, sums.toTypeOf(factors) * factors, bias)
      .toTypeOf(node.getInput(scale));
}

static Value importMatMulIntegerToFloat(Node &node) {
  return multiplyToFloat(node, node.getInput(0), getTerm(node, 2),
                         node.getOptionalInput(4), /*scale=*/3, /*zero=*/5,
                         /*bias=*/6);
}

static Value importDynamicQuantizeMatMul(Node &node) {
  SmallVector<Value> lhs =
      node.importAs("DynamicQuantizeLinear", 11, node.getInput(0));
  return multiplyToFloat(node, lhs[0], {node, lhs[1]}, lhs[2], /*scale=*/2,
                         /*zero=*/3, /*bias=*/4);
}

/// The weights are transposed, and have a scale per direction or per column.
static SmallVector<Value> importDynamicQuantizeLSTM(Node &node) {
  auto getWeights = [&](size_t position, size_t scalePosition) {
    Term codes = getTermOfRank(node, position, 3).to(node.getF32Type());
    auto getAligned = [&](size_t parameter) {
      Term given = getTerm(node, parameter).toTypeOf(codes);
      return broadcastOnto(getRank(given) == 2 ? given.unsqueeze(1)
                                               : given.alignWithAxis(0, 3),
                           codes);
    };
    Term centred = codes - getAligned(scalePosition + 1);
    return (centred * getAligned(scalePosition)).transpose({0, 2, 1});
  };
  SmallVector<Value> operands = node.getOptionalInputs(8);
  operands[1] = getWeights(1, 8);
  operands[2] = getWeights(2, 10);
  return node.importAs("LSTM", 14, operands);
}

void microsoft::registerQuantizedOps(OpRegistry &registry) {
  registry.add({"com.microsoft.DequantizeLinear", 1, {2, 3}, {1, 1}, "axis"},
               importAsStandard);
  registry.add({"com.microsoft.DynamicQuantizeLSTM",
                1,
                {12, 12},
                {0, 3},
                "activation_alpha, activation_beta, activations, clip, "
                "direction, hidden_size, input_forget"},
               importDynamicQuantizeLSTM, "Activations are not quantised");
  registry.add({"com.microsoft.DynamicQuantizeMatMul", 1, {3, 5}, {1, 1}, ""},
               importDynamicQuantizeMatMul);
  registry.add({"com.microsoft.MatMulIntegerToFloat", 1, {4, 7}, {1, 1}, ""},
               importMatMulIntegerToFloat);
  registry.add({"com.microsoft.NhwcMaxPool",
                1,
                {1, 1},
                {1, 1},
                "auto_pad, ceil_mode, dilations, kernel_shape, pads, strides"},
               importNhwcMaxPool);
  registry.add(
      {"com.microsoft.QGemm", 1, {6, 9}, {1, 1}, "alpha, transA, transB"},
      importQGemm);
  registry.add({"com.microsoft.QEmbedLayerNormalization",
                1,
                {18, 18},
                {2, 2},
                "epsilon"},
               importQEmbedLayerNormalization);
  registry.add({"com.microsoft.QLinearAdd", 1, {7, 8}, {1, 1}, ""},
               importBinary<AddOp>);
  registry.add({"com.microsoft.QLinearAveragePool",
                1,
                {4, 5},
                {1, 1},
                "auto_pad, ceil_mode, channels_last, count_include_pad, "
                "kernel_shape, pads, strides"},
               importUnary);
  registry.add({"com.microsoft.QLinearConcat", 1, {5, INT_MAX}, {1, 1}, "axis"},
               importQLinearConcat);
  registry.add({"com.microsoft.QLinearConv",
                1,
                {8, 9},
                {1, 1},
                "auto_pad, channels_last, dilations, group, kernel_shape, "
                "pads, strides"},
               importQLinearConv);
  registry.add({"com.microsoft.QLinearGlobalAveragePool",
                1,
                {5, 5},
                {1, 1},
                "channels_last"},
               importUnary);
  registry.add({"com.microsoft.QLinearLeakyRelu", 1, {4, 5}, {1, 1}, "alpha"},
               importUnary);
  registry.add({"com.microsoft.QLinearMul", 1, {7, 8}, {1, 1}, ""},
               importBinary<MulOp>);
  registry.add({"com.microsoft.QLinearSigmoid", 1, {4, 5}, {1, 1}, ""},
               importUnary);
  registry.add(
      {"com.microsoft.QLinearSoftmax", 1, {5, 5}, {1, 1}, "axis, opset"},
      importQLinearSoftmax);
  registry.add({"com.microsoft.QLinearWhere", 1, {9, 9}, {1, 1}, ""},
               importQLinearWhere);
  registry.add({"com.microsoft.QuantizeLinear", 1, {2, 3}, {1, 1}, "axis"},
               importAsStandard);
}
