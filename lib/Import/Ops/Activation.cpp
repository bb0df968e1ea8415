//===- Activation.cpp -----------------------------------------------------===//
//
// Imports activation functions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Activations.h"
#include "Formulas.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

template <Term (*Formula)(Node &, Term)>
static Value importActivation(Node &node) {
  return Formula(node, getFloatTerm(node, 0)).toTypeOf(node.getInput(0));
}

template <Term (*Formula)(Term)>
static Term withoutAttributes(Node &, Term x) {
  return Formula(x);
}

/// Multiplies the activation of input 0 by input 1.
template <Term (*Formula)(Node &, Term)>
static Value importGated(Node &node) {
  Term gate = getFloatTerm(node, 0);
  Term value = getFloatTerm(node, 1);
  SizeBuilder sizes(node);
  value = requireShape(sizes, value, sizes.getShape(gate), "input 1");
  return (Formula(node, gate) * value).toTypeOf(node.getInput(0));
}

static Term celu(Node &node, Term x) {
  float alpha = node.getFloat("alpha", 1);
  return elu(x, alpha, 1.0 / alpha);
}

static Term eluOfNode(Node &node, Term x) {
  return elu(x, node.getFloat("alpha", 1));
}

static Term gelu(Node &node, Term x) {
  StringRef approximation = node.getString("approximate", "none");
  if (approximation == "none")
    return exactGelu(x);
  if (approximation != "tanh")
    node.refuse("approximate cannot be '" + approximation + "'");
  return tanhGelu(x);
}

static Term leakyReluOfNode(Node &node, Term x) {
  return leakyRelu(x, node.getFloat("alpha", 0.01F));
}

static Term selu(Node &node, Term x) {
  return elu(x, node.getFloat("alpha", 1.6732632F)) *
         node.getFloat("gamma", 1.050701F);
}

static Term softsign(Node &, Term x) { return x / (abs(x) + 1); }

static Term swish(Node &node, Term x) {
  return x * sigmoid(x * node.getFloat("alpha", 1));
}

static Term thresholdedRelu(Node &node, Term x) {
  return where(x > node.getFloat("alpha", 1), x, 0);
}

static Value importPRelu(Node &node) {
  Term x = getTerm(node, 0);
  return where(x < 0, x * node.getInput(1), x);
}

static Value importShrink(Node &node) {
  Term input = getTerm(node, 0);
  Term x = input.toFloat();
  float bias = node.getFloat("bias", 0);
  float limit = node.getFloat("lambd", 0.5F);
  Term upper = where(x > limit, x - bias, 0);
  return where(x < -limit, x + bias, upper).toTypeOf(input);
}

void onnx::registerActivationOps(OpRegistry &registry) {
  registry.add("Celu", importActivation<celu>);
  registry.add("Elu", importActivation<eluOfNode>);
  registry.add("Expm1", importActivation<withoutAttributes<expMinusOne>>);
  registry.add("GeGLU", importGated<gelu>);
  registry.add("Gelu", importActivation<gelu>);
  registry.add("HardSwish", importActivation<withoutAttributes<hardSwish>>);
  registry.add("LeakyRelu", importActivation<leakyReluOfNode>);
  registry.add("Mish", importActivation<withoutAttributes<mish>>);
  registry.add("PRelu", importPRelu);
  registry.add("Selu", importActivation<selu>);
  registry.add("Shrink", importShrink);
  registry.add("Softplus", importActivation<withoutAttributes<softplus>>);
  registry.add("Softsign", importActivation<softsign>);
  registry.add("SwiGLU", importGated<swish>);
  registry.add("Swish", importActivation<swish>);
  registry.add("ThresholdedRelu", importActivation<thresholdedRelu>);
}
