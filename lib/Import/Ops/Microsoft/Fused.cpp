//===- Fused.cpp ----------------------------------------------------------===//
//
// Imports ONNX Runtime's fusions of activations with biases and products.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../OpRegistry.h"
#include "../Formulas.h"
#include "../NamedActivations.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

template <Term (*Formula)(Term)>
static Value importGelu(Node &node) {
  return Formula(addInput(node, getFloatTerm(node, 0), 1))
      .toTypeOf(node.getInput(0));
}

static Value importQuickGelu(Node &node) {
  Term x = getFloatTerm(node, 0);
  float alpha = node.getFloat("alpha", 1.702F);
  return (x * sigmoid(alpha == 1 ? x : x * alpha)).toTypeOf(node.getInput(0));
}

/// Applies the attribute `activation`. Its parameters are those of the op of
/// that name, in the order alpha, then beta or gamma.
static Value activate(Node &node, Term x, std::optional<float> first,
                      std::optional<float> second) {
  StringRef name = node.getString("activation", "");
  if (name.empty())
    return x;
  if (name == "Clip")
    return clamp(x, first.value_or(-INFINITY), second.value_or(INFINITY));
  if (name == "HardSwish")
    return node.importAs(name, 14, x).front();
  if (name == "Selu")
    return where(x > 0, x, (exp(x) - 1) * first.value_or(1.6732632F)) *
           second.value_or(1.050701F);
  const Activation *known = Activation::find(name);
  if (!known)
    node.refuse("the activation '" + name + "' is not supported");
  return Activation{name, known->formula, first ? first : known->alpha,
                    second ? second : known->beta}(x);
}

static Value importFusedConv(Node &node) {
  SmallVector<float> parameters =
      node.getFloats("activation_params", ArrayRef<float>());
  auto getParameter = [&](size_t position) {
    return position < parameters.size() ? std::optional(parameters[position])
                                        : std::nullopt;
  };
  Term sums(node, node.importAs("Conv", 11, node.getOptionalInputs(3)).front());
  return activate(node, addInput(node, sums, 3), getParameter(0),
                  getParameter(1));
}

static Value importFusedGemm(Node &node) {
  auto getParameter = [&](StringRef name) {
    return node.hasAttribute(name) ? std::optional(node.getFloat(name))
                                   : std::nullopt;
  };
  bool isSelu = node.getString("activation", "") == "Selu";
  Term sums(node, node.importAs("Gemm", 13, node.getOptionalInputs(3)).front());
  return activate(
      node, sums, getParameter("activation_alpha"),
      getParameter(isSelu ? "activation_gamma" : "activation_beta"));
}

static Value importFusedMatMul(Node &node) {
  auto getOperand = [&](size_t position, StringRef batchName, StringRef name) {
    Term operand = getTerm(node, position);
    // The rows then come first, in front of the batch.
    SmallVector<int64_t> order = getAxisRange(0, getRank(operand));
    if (node.getInt(batchName, 0) && order.size() > 2)
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    return transposeIf(node, name, operand.transpose(order));
  };
  Term lhs = getOperand(0, "transBatchA", "transA");
  Term product = matmul(lhs, getOperand(1, "transBatchB", "transB"));
  float alpha = node.getFloat("alpha", 1);
  return alpha == 1 ? product : product * alpha;
}

void microsoft::registerFusedOps(OpRegistry &registry) {
  registry.add({"com.microsoft.BiasGelu", 1, {2, 2}, {1, 1}, ""},
               importGelu<exactGelu>);
  registry.add({"com.microsoft.FastGelu", 1, {1, 2}, {1, 1}, ""},
               importGelu<tanhGelu>);
  registry.add({"com.microsoft.FusedConv",
                1,
                {2, 4},
                {1, 1},
                "activation, activation_params, auto_pad, dilations, group, "
                "kernel_shape, pads, strides"},
               importFusedConv);
  registry.add({"com.microsoft.FusedGemm",
                1,
                {2, 3},
                {1, 1},
                "activation, activation_alpha, activation_beta, "
                "activation_gamma, alpha, beta, transA, transB"},
               importFusedGemm);
  registry.add({"com.microsoft.FusedMatMul",
                1,
                {2, 2},
                {1, 1},
                "alpha, transA, transB, transBatchA, transBatchB"},
               importFusedMatMul);
  registry.add({"com.microsoft.Gelu", 1, {1, 1}, {1, 1}, ""},
               importGelu<exactGelu>);
  registry.add({"com.microsoft.QuickGelu", 1, {1, 1}, {1, 1}, "alpha"},
               importQuickGelu);
  registry.add({"com.microsoft.TransposeMatMul",
                1,
                {2, 2},
                {1, 1},
                "alpha, transA, transB"},
               importFusedMatMul);
}
