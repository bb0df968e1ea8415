//===- Quantization.cpp -------------------------------------------------===//
//
// Imports the ops that quantise and dequantise, per tensor or per channel.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

/// Returns a scale or a zero point, which may be None, ready to broadcast.
static Term getParameter(Node &node, size_t position, Type type) {
  if (!node[position])
    return node.wrap(node.scalar(type, 0));
  Term parameter = node[position].getAs(type);
  if (!node["axis"])
    return node.wrap(node.getOnlyElement(parameter));
  int64_t rank = node[0].getTyped().type.getRank();
  return parameter.alignWithAxis(node["axis"].getAxis(rank), rank);
}

/// PyTorch multiplies by the inverse of the scale.
static Term quantize(Node &node) {
  Term x = node[0].getTerm().widen();
  Term scale = getParameter(node, 1, node.getF64Type());
  Term scaled = x * (scale.constant(1) / scale).toTypeOf(x);
  return quantizeToRange(scaled, getParameter(node, 2, x.getElementType()),
                         node["quant_min"].getFloat(),
                         node["quant_max"].getFloat());
}

static Term dequantize(Node &node, Term levels) {
  Term centred = levels - getParameter(node, 2, levels.getElementType());
  Type type = getComputeType(node.getElementType());
  centred = centred.to(type);
  return centred * getParameter(node, 1, type);
}

static Value importQuantize(Node &node) { return quantize(node); }

static Value importDequantize(Node &node) {
  return dequantize(node, node[0].getAs(node.getI32Type()));
}

static Value importFakeQuantize(Node &node) {
  return dequantize(node, quantize(node));
}

void torch::registerQuantizationOps(OpRegistry &registry) {
  registry.add(
      "fake_quantize_per_channel_affine fake_quantize_per_tensor_affine",
      importFakeQuantize);
  registry.add("quantized_decomposed::dequantize_per_channel "
               "quantized_decomposed::dequantize_per_tensor",
               importDequantize);
  registry.add("quantized_decomposed::quantize_per_channel "
               "quantized_decomposed::quantize_per_tensor",
               importQuantize);
}
