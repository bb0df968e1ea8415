//===- Normalization.cpp --------------------------------------------------===//
//
// Imports normalisations, as compositions that fusion turns into one kernel.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Statistics.h"
#include "DynTensor/Runtime/ABI.h"
#include "Formulas.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Term getInverseDeviation(Node &node, Term variance) {
  return invertDeviation(variance, node.getFloat("epsilon", 1e-5F));
}

static Term standardize(Node &node, Term x, ArrayRef<int64_t> axes) {
  Moments moments(x, axes);
  return moments.centred * getInverseDeviation(node, moments.variance);
}

/// Multiplies by input 1 and adds input 2, which run along axis 1.
static Term scaleChannels(Node &node, Term x) {
  auto getParameter = [&](size_t position) {
    Term vector = getTerm(node, position).toTypeOf(x);
    return broadcastOnto(vector.alignWithAxis(1, getRank(x)), x);
  };
  Term scaled = x * getParameter(1);
  return scaled + getParameter(2);
}

static SmallVector<int64_t> getTrailingAxes(Node &node, Term x) {
  return getAxisRange(node.getAxis(getRank(x), -1), getRank(x));
}

template <Term (*Formula)(Term, ArrayRef<int64_t>)>
static Value importSoftmax(Node &node) {
  Term x = getFloatTerm(node, 0);
  // Before opset 13, all axes from `axis` on count as one.
  bool flattens = node.getOpset() < 13;
  int64_t axis = node.getAxis(getRank(x), flattens ? 1 : -1);
  return Formula(x, getAxisRange(axis, flattens ? getRank(x) : axis + 1))
      .toTypeOf(node.getInput(0));
}

static SmallVector<Value> importBatchNormalizationInTraining(Node &node) {
  Term x = getChannels(node);
  SmallVector<int64_t> axes = getAxisRange(2, getRank(x));
  axes.insert(axes.begin(), 0);
  Moments moments(x, axes);
  Term y = scaleChannels(node, moments.centred *
                                   getInverseDeviation(node, moments.variance));
  float momentum = node.getFloat("momentum", 0.9F);
  auto update = [&](size_t position, Term current) {
    Term running = getTerm(node, position);
    Term kept = running.toTypeOf(x) * momentum;
    return (kept + current.squeeze(axes) * (1 - momentum)).toTypeOf(running);
  };
  return {y.toTypeOf(node.getInput(0)), update(3, moments.mean),
          update(4, moments.variance)};
}

static SmallVector<Value> importBatchNormalization(Node &node) {
  bool isSpatial = node.getInt("spatial", 1);
  if (node.getOpset() >= 14 ? node.getInt("training_mode", 0)
                            : node.hasOutput(1) || node.hasOutput(2)) {
    if (!isSpatial)
      node.refuse("training with spatial = 0 is not supported");
    return importBatchNormalizationInTraining(node);
  }

  Term x = getFloatTerm(node, 0);
  auto getParameter = [&](size_t position) {
    return getTerm(node, position).toTypeOf(x);
  };
  auto align = [&](Term parameter) {
    return isSpatial || getRank(parameter) == 1
               ? parameter.alignWithAxis(getRank(x) > 1 ? 1 : 0, getRank(x))
               : parameter;
  };
  auto [scale, shift] =
      getNormalizingMap(getParameter(3), getParameter(4), getParameter(1),
                        getParameter(2), node.getFloat("epsilon", 1e-5F));
  Term scaled = x * align(scale);
  return {(scaled + align(shift)).toTypeOf(node.getInput(0))};
}

static Value importInstanceNormalization(Node &node) {
  Term x = getChannels(node);
  return scaleChannels(node, standardize(node, x, getAxisRange(2, getRank(x))))
      .toTypeOf(node.getInput(0));
}

/// Imports an op that treats all positions alike, and whose formula adds an
/// axis. At the limit on ranks, merging the last two makes room for that.
template <Term (*Formula)(Node &, Term)>
static Value importWithSpareAxis(Node &node) {
  Term x = getChannels(node);
  Term y = getRank(x) < dyntensor::kMaxRank
               ? Formula(node, x)
               : Formula(node, mergeAxes(x, getRank(x) - 2))
                     .reshape(node.getSizes(x));
  return y.toTypeOf(node.getInput(0));
}

static Term normalizeGroups(Node &node, Term x) {
  int64_t groups = getCount(node, "num_groups");
  Term y = standardize(node, splitAxis(x, 1, node.index(groups)),
                       getAxisRange(2, getRank(x) + 1));
  // Before opset 21, there is one scale and bias per group.
  SmallVector<Value> sizes = node.getSizes(x);
  return node.getOpset() < 21 ? scaleChannels(node, y).reshape(sizes)
                              : scaleChannels(node, y.reshape(sizes));
}

static SmallVector<Value> importLayerNormalization(Node &node) {
  Term x = getFloatTerm(node, 0);
  Moments moments(x, getTrailingAxes(node, x));
  Term inverse = getInverseDeviation(node, moments.variance);
  Term y = moments.centred * inverse;
  y = y * broadcastOnto(getTerm(node, 1).toTypeOf(x), x);
  if (node.hasInput(2))
    y = y + broadcastOnto(getTerm(node, 2).toTypeOf(x), x);
  Type stashType = getTypeAttribute(node, "stash_type", node.getF32Type());
  return {y.toTypeOf(node.getInput(0)), moments.mean.to(stashType),
          inverse.to(stashType)};
}

static Value importRMSNormalization(Node &node) {
  Term x = getFloatTerm(node, 0);
  Term y =
      x * getInverseDeviation(node, square(x).mean(getTrailingAxes(node, x)));
  Term scale = getTerm(node, 1);
  return (y * broadcastOnto(scale.toTypeOf(x), x)).toTypeOf(scale);
}

static Value importLpNormalization(Node &node) {
  Term x = getFloatTerm(node, 0);
  int64_t axis = node.getAxis(getRank(x), -1);
  int64_t order = node.getInt("p", 2);
  if (order != 1 && order != 2)
    node.refuse("p must be 1 or 2, but is " + Twine(order));
  Term norm = order == 1 ? abs(x).sum(axis) : sqrt(square(x).sum(axis));
  return where(isEqual(norm, 0), 0, x / norm).toTypeOf(node.getInput(0));
}

static Value importMeanVarianceNormalization(Node &node) {
  Term x = getFloatTerm(node, 0);
  SmallVector<int64_t> axes = node.getInts("axes", ArrayRef<int64_t>{0, 2, 3});
  Moments moments(x, axes.empty() ? getAxisRange(0, getRank(x))
                                  : node.normalizeAxes(axes, getRank(x)));
  Term deviation = sqrt(moments.variance) + node.getFloat("epsilon", 1e-9F);
  return (moments.centred / deviation).toTypeOf(node.getInput(0));
}

/// The sum over neighbouring channels is a pool, once channels are spatial.
static Term normalizeLocally(Node &node, Term x) {
  int64_t size = getCount(node, "size");
  int64_t axes = getRank(x) - 1;
  SmallVector<int64_t> ones(axes, 1);
  SmallVector<int64_t> window = ones;
  window[0] = size;
  SmallVector<int64_t> pads(2 * axes, 0);
  pads[0] = (size - 1) / 2;
  pads[axes] = size / 2;
  Term means(node, node.makeOf<PoolOp>(x.getElementType(), Reduction::Mean,
                                       square(x).unsqueeze(1), window, ones,
                                       ones, pads, Padding::Explicit,
                                       /*ceil_mode=*/false,
                                       /*count_padding=*/true));
  Term base = means.squeeze(1) * node.getFloat("alpha", 1e-4F) +
              node.getFloat("bias", 1);
  return x / pow(base, node.getFloat("beta", 0.75F));
}

void onnx::registerNormalizationOps(OpRegistry &registry) {
  registry.add("BatchNormalization", importBatchNormalization,
               "Training before opset 14 gives no `saved_mean` or `saved_var`");
  registry.add("GroupNormalization", importWithSpareAxis<normalizeGroups>);
  registry.add("InstanceNormalization", importInstanceNormalization);
  registry.add("LayerNormalization", importLayerNormalization);
  registry.add("LogSoftmax", importSoftmax<logSoftmax>);
  registry.add("LpNormalization", importLpNormalization);
  registry.add("LRN", importWithSpareAxis<normalizeLocally>);
  registry.add("MeanVarianceNormalization", importMeanVarianceNormalization);
  registry.add("RMSNormalization", importRMSNormalization);
  registry.add("Softmax", importSoftmax<softmax>);
}
