//===- Reduction.cpp ----------------------------------------------------===//
//
// Imports reductions and scans along axes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Statistics.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

/// Returns the axes of argument 1 in order. None at all stand for all.
static SmallVector<int64_t> getAxes(Node &node, Term x) {
  std::vector<Argument> given = node[1].getItems();
  if (given.empty() || getRank(x) == 0)
    return getAxisRange(0, getRank(x));
  SmallVector<int64_t> axes = llvm::map_to_vector(
      given, [&](Argument axis) { return axis.getAxis(getRank(x)); });
  llvm::sort(axes);
  return axes;
}

static Term keepAxesIfAsked(Node &node, Term result, ArrayRef<int64_t> axes) {
  return node["keepdim"].getBool() ? result.unsqueeze(axes) : result;
}

static Term reduce(Node &node, Reduction kind, Term x) {
  SmallVector<int64_t> axes = getAxes(node, x);
  return keepAxesIfAsked(node, x.reduce(kind, axes, /*keepAxes=*/false), axes);
}

/// Booleans become integers that no sum makes wrap.
static Term getSummands(Node &node) {
  Term x = node[0].getOperand();
  return x.getElementType().isInteger(1) ? x.to(node.getI64Type()) : x;
}

template <Reduction Kind>
static Value importReduction(Node &node) {
  return reduce(node, Kind, getSummands(node));
}

template <Reduction Kind>
static Value importTotal(Node &node) {
  return getSummands(node).reduceAll(Kind);
}

template <Reduction Kind>
static Value importExtreme(Node &node) {
  Term x = asNumbers(node[0].getTerm());
  SizeBuilder sizes(node);
  for (int64_t axis : getAxes(node, x))
    node.require(sizes, gt(sizes.getDim(x, axis), 0),
                 SizeMessage("cannot reduce an empty axis"));
  return reduce(node, Kind, x);
}

template <Reduction Kind>
static Value importPosition(Node &node) {
  Term x = asNumbers(node[0].getTerm());
  SmallVector<int64_t> axes = getAxes(node, x);
  bool isAlongAxis = axes.size() == 1;
  Value positions = node.makeOf<ArgReduceOp>(
      node.getI64Type(), Kind, isAlongAxis ? x : flatten(x),
      isAlongAxis ? axes.front() : 0, /*last=*/false);
  return keepAxesIfAsked(node, node.wrap(positions), axes);
}

template <Reduction Kind>
static SmallVector<Value> importExtremeAndPosition(Node &node) {
  return {importExtreme<Kind>(node), importPosition<Kind>(node)};
}

template <Reduction Kind>
static Value importQuantifier(Node &node) {
  Term truths = node[0].getAs(node.getI1Type());
  // Here an empty list does mean no axes.
  if (node[1] && node[1].getItems().empty())
    return truths;
  return reduce(node, Kind, asNumbers(truths)).to(node.getI1Type());
}

static SmallVector<Value> importVarianceAndMean(Node &node) {
  Term x = node[0].getOperand();
  SmallVector<int64_t> axes = getAxes(node, x);
  Moments moments(x, axes);
  Term variance = moments.variance;
  if (Argument correction = node["correction"]; !correction.is(0)) {
    Term count =
        toTerm(node, node.getProduct(llvm::map_to_vector(
                         axes, [&](int64_t axis) { return x.getSize(axis); })))
            .toFloat();
    Term freedom = count - (correction ? correction.getTerm().toFloat()
                                       : count.constant(1));
    variance = variance * (count / maximum(freedom, 0)).toTypeOf(x);
  }
  return {keepAxesIfAsked(node, variance.squeeze(axes), axes),
          keepAxesIfAsked(node, moments.mean.squeeze(axes), axes)};
}

static Value importLogSumExp(Node &node) {
  Term x = node[0].getOperand();
  SmallVector<int64_t> axes = getAxes(node, x);
  return keepAxesIfAsked(node, logSumExp(x, axes), axes);
}

template <Term (*Formula)(Term, ArrayRef<int64_t>)>
static Value importSoftmax(Node &node) {
  Term x = node[0].getOperand().widen();
  return Formula(x, getAxes(node, x));
}

template <Reduction Kind>
static Value importScan(Node &node) {
  Term x = getSummands(node);
  if (getRank(x) == 0)
    return x;
  return node.makeOf<ScanOp>(x.getElementType(), Kind, x,
                             node[1].getAxis(getRank(x)));
}

static Value importLogCumSumExp(Node &node) {
  Term x = node[0].getOperand().widen();
  return getRank(x) ? logCumSumExp(x, node[1].getAxis(getRank(x))) : x;
}

void torch::registerReductionOps(OpRegistry &registry) {
  registry.add("_log_softmax", importSoftmax<logSoftmax>);
  registry.add("_softmax", importSoftmax<softmax>);
  registry.add("all", importQuantifier<Reduction::Min>);
  registry.add("amax max.default", importExtreme<Reduction::Max>);
  registry.add("amin min.default", importExtreme<Reduction::Min>);
  registry.add("any", importQuantifier<Reduction::Max>);
  registry.add("argmax", importPosition<Reduction::Max>);
  registry.add("argmin", importPosition<Reduction::Min>);
  registry.add("cumprod", importScan<Reduction::Product>);
  registry.addLinear("cumsum", importScan<Reduction::Sum>);
  registry.add("logcumsumexp _logcumsumexp", importLogCumSumExp);
  registry.add("logsumexp", importLogSumExp);
  registry.add("max.dim", importExtremeAndPosition<Reduction::Max>);
  registry.addLinear("mean.dim", importReduction<Reduction::Mean>);
  registry.addLinear("mean.default", importTotal<Reduction::Mean>);
  registry.add("min.dim", importExtremeAndPosition<Reduction::Min>);
  registry.add("prod.dim_int", importReduction<Reduction::Product>);
  registry.add("prod.default", importTotal<Reduction::Product>);
  registry.addLinear("sum.dim_IntList prims::sum",
                     importReduction<Reduction::Sum>);
  registry.addLinear("sum.default", importTotal<Reduction::Sum>);
  registry.add("var.correction var_mean.correction prims::var",
               importVarianceAndMean);
}
