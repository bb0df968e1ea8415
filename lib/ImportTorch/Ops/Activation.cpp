//===- Activation.cpp ---------------------------------------------------===//
//
// Imports activation functions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Activations.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

template <Term (*Formula)(Term)>
static Value importPlain(Node &node) {
  return Formula(node[0].getOperand().widen());
}

static Term relu(Term x) { return maximum(x, 0); }
static Term silu(Term x) { return x * sigmoid(x); }
static Term logSigmoid(Term x) { return -softplus(-x); }
static Term standardHardSigmoid(Term x) { return hardSigmoid(x, 1.0 / 6, 0.5); }

static Value importElu(Node &node) {
  Term y = elu(node[0].getOperand(), node["alpha"].getFloat(),
               node["input_scale"].getFloat());
  return node["scale"].is(1) ? y : y * node["scale"].getFloat();
}

static Value importGelu(Node &node) {
  Term x = node[0].getOperand();
  return node["approximate"].getString() == "tanh" ? tanhGelu(x) : exactGelu(x);
}

static Value importLeakyRelu(Node &node) {
  return leakyRelu(node[0].getOperand(), node["negative_slope"].getFloat());
}

static Value importSoftplus(Node &node) {
  Term x = node[0].getOperand();
  Term beta = node["beta"].getOperand();
  Term scaled = x * beta;
  return where(scaled > node["threshold"].getOperand(), x,
               softplus(scaled) / beta);
}

void torch::registerActivationOps(OpRegistry &registry) {
  registry.add("elu", importElu);
  registry.add("gelu", importGelu);
  registry.add("hardsigmoid", importPlain<standardHardSigmoid>);
  registry.add("hardswish", importPlain<hardSwish>);
  registry.add("leaky_relu", importLeakyRelu);
  registry.add("log_sigmoid", importPlain<logSigmoid>);
  registry.add("mish", importPlain<mish>);
  registry.add("relu", importPlain<relu>);
  registry.add("silu", importPlain<silu>);
  registry.add("softplus", importSoftplus);
}
