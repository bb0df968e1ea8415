//===- Normalization.cpp ------------------------------------------------===//
//
// Imports normalisations.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Statistics.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

/// Applies the arguments `weight` and `bias`, of which either may be None.
static Term scaleAndShift(Node &node, Term x, bool isPerChannel) {
  auto getParameter = [&](Argument argument) {
    Term parameter = argument.getAs(x.getElementType());
    return isPerChannel ? parameter.alignWithAxis(1, getRank(x)) : parameter;
  };
  if (node["weight"])
    x = x * getParameter(node["weight"]);
  return node["bias"] ? x + getParameter(node["bias"]) : x;
}

static SmallVector<Value> importLayerNorm(Node &node) {
  Term x = node[0].getOperand().widen();
  auto count = static_cast<int64_t>(node["normalized_shape"].getItems().size());
  Moments moments(x, getAxisRange(getRank(x) - count, getRank(x)));
  Term inverse = invertDeviation(moments.variance, node["eps"].getFloat());
  return {
      scaleAndShift(node, moments.centred * inverse, /*isPerChannel=*/false),
      moments.mean, inverse};
}

static SmallVector<Value> importGroupNorm(Node &node) {
  Term x = node[0].getOperand().widen();
  Argument groups = node["group"] ? node["group"] : node["num_groups"];
  SmallVector<int64_t> axes = getAxisRange(2, getRank(x) + 1);
  Moments moments(splitAxis(x, 1, groups.getSize()), axes);
  Term inverse = invertDeviation(moments.variance, node["eps"].getFloat());
  Term y = (moments.centred * inverse).reshape(node.getSizes(x));
  return {scaleAndShift(node, y, /*isPerChannel=*/true),
          moments.mean.squeeze(axes), inverse.squeeze(axes)};
}

static SmallVector<Value> importBatchNorm(Node &node) {
  Term x = node[0].getOperand().widen();
  auto getParameter = [&](StringRef name, double fallback) {
    return node[name] ? node[name].getAs(x.getElementType())
                      : x.constant(fallback);
  };
  Term mean = getParameter("running_mean", 0);
  Term variance = getParameter("running_var", 1);
  Term weight = getParameter("weight", 1);
  auto [scale, shift] = getNormalizingMap(
      mean, variance, weight, getParameter("bias", 0), node["eps"].getFloat());
  Term scaled = x * scale.alignWithAxis(1, getRank(x));
  Term none = x.constant(0).fill(node.index(0));
  return {scaled + shift.alignWithAxis(1, getRank(x)), none, none};
}

void torch::registerNormalizationOps(OpRegistry &registry) {
  registry.add("_native_batch_norm_legit_no_training", importBatchNorm);
  registry.add("group_norm native_group_norm", importGroupNorm);
  registry.add("layer_norm native_layer_norm", importLayerNorm);
}
