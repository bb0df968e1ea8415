//===- Creation.cpp -----------------------------------------------------===//
//
// Imports ops that make a tensor from numbers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static Value importZeros(Node &node) {
  return node.fill(node.getElementType(), 0, node.getRequestedSizes());
}

static Value importFull(Node &node) {
  Argument value = node["fill_value"] ? node["fill_value"] : node["value"];
  Value element = node.getOnlyElement(value.getOperand());
  return node.fill(element, node.getRequestedSizes());
}

static Value importArange(Node &node) {
  auto getNumber = [&](StringRef name, int64_t fallback) {
    return node[name] ? node[name].getTerm() : toTerm(node, fallback);
  };
  Term start = getNumber("start", 0);
  Term end = node["end"].getTerm();
  Term step = getNumber("step", 1);
  Type type = node.getElementType();
  if (!start.isFloat() && !end.isFloat() && !step.isFloat()) {
    auto range = llvm::map_to_vector(std::array{start, end, step}, [&](Term x) {
      return node.unpackSize(x);
    });
    return node.arange(type, range[0], range[1], range[2]);
  }
  Term numbers = floatRange(start.toFloat(), end.toFloat(), step.toFloat());
  if (isa<FloatType>(type))
    return numbers;
  Term steps = countUpTo(node, numbers.getSize(0));
  steps = steps * step.toTypeOf(steps);
  return steps + start.toTypeOf(steps);
}

static Value importIota(Node &node) {
  Term steps = countUpTo(node, node[0].getSize());
  steps = steps * node["step"].getTerm();
  return steps + node["start"].getTerm();
}

static Value buildWindow(Node &node, double a, double b, double c) {
  Term length = node[0].getTerm().toFloat();
  bool isPeriodic = !node["periodic"] || node["periodic"].getBool();
  Term window = cosineWindow(countUpTo(node, node[0].getSize()).toFloat(),
                             length - (isPeriodic ? 0 : 1), a, b, c);
  return where(isEqual(length, 1), 1, window);
}

static Value importBlackmanWindow(Node &node) {
  return buildWindow(node, 0.42, 0.5, 0.08);
}

static Value importHammingWindow(Node &node) {
  return buildWindow(node, node["alpha"] ? node["alpha"].getFloat() : 0.54,
                     node["beta"] ? node["beta"].getFloat() : 0.46, 0);
}

static Value importHannWindow(Node &node) {
  return buildWindow(node, 0.5, 0.5, 0);
}

void torch::registerCreationOps(OpRegistry &registry) {
  registry.add("arange", importArange);
  registry.add("blackman_window", importBlackmanWindow);
  registry.addLinear("empty empty_like empty_permuted empty_strided new_empty "
                     "new_empty_strided new_zeros zero zeros zeros_like",
                     importZeros);
  registry.addLinear("fill full full_like new_full", importFull);
  registry.add("hamming_window", importHammingWindow);
  registry.add("hann_window", importHannWindow);
  registry.add("prims::iota", importIota);
}
