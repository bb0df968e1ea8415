//===- NamedActivations.cpp -----------------------------------------------===//
//
// The activations that an attribute may name.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NamedActivations.h"
#include "DynTensor/Builder/Activations.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// With the defaults of their parameters.
static constexpr Activation kActivations[] = {
    {"Sigmoid", [](Term x, float, float) { return sigmoid(x); }},
    {"Tanh", [](Term x, float, float) { return tanh(x); }},
    {"Relu", [](Term x, float, float) { return maximum(x, 0); }},
    {"Softsign", [](Term x, float, float) { return x / (abs(x) + 1); }},
    {"Softplus", [](Term x, float,
                    float) { return log(exp(-abs(x)) + 1) + maximum(x, 0); }},
    {"LeakyRelu", [](Term x, float a, float) { return leakyRelu(x, a); },
     0.01F},
    {"ThresholdedRelu",
     [](Term x, float a, float) { return where(x > a, x, 0); }, 1},
    {"Elu", [](Term x, float a, float) { return elu(x, a); }, 1},
    {"Affine", [](Term x, float a, float b) { return x * a + b; }, 1, 0},
    {"ScaledTanh", [](Term x, float a, float b) { return tanh(x * b) * a; }, 1,
     1},
    {"HardSigmoid",
     [](Term x, float a, float b) { return hardSigmoid(x, a, b); }, 0.2F, 0.5F},
};

const Activation *Activation::find(StringRef name) {
  const Activation *known =
      llvm::find_if(kActivations, [&](const Activation &activation) {
        return activation.name.equals_insensitive(name);
      });
  return known == std::end(kActivations) ? nullptr : known;
}
