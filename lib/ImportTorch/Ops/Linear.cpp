//===- Linear.cpp -------------------------------------------------------===//
//
// Imports matrix products, attention, distances and determinants.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Loops.h"
#include "Elementwise.h"
#include "Indexing.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static Term transposeMatrices(Term x) {
  return getRank(x) < 2 ? x : moveAxes(x, getRank(x) - 1, getRank(x) - 2);
}

static Value importMatMul(Node &node) {
  Term lhs = node[0].getOperand();
  return matmul(lhs, node[1].getOperand());
}

static Value importLinear(Node &node) {
  Term x = node[0].getOperand();
  Term product = matmul(x, transposeMatrices(node[1].getOperand()));
  return node["bias"] ? product + node["bias"].getOperand() : product;
}

/// With fewer axes in the result, the products are summed over their batch.
static Value importAddProduct(Node &node) {
  auto scale = [&](Term x, Argument factor) {
    return factor.is(1) ? x : x * factor.getOperand();
  };
  Term lhs = node[1].getOperand();
  Term product = matmul(lhs, node[2].getOperand());
  if (getRank(product) > node.getResultType().getRank())
    product = product.sum(0, /*keepAxes=*/false);
  product = scale(product, node["alpha"]);
  // A factor of 0 also drops NaN.
  if (node["beta"].is(0))
    return product;
  return product + scale(node[0].getOperand(), node["beta"]);
}

static Value importEinsum(Node &node) {
  auto inputs = llvm::map_to_vector(
      node[1].getItems(), [](Argument x) -> Value { return x.getOperand(); });
  return einsum(node, node[0].getString().str(), inputs);
}

/// The rows up to each of `offs` are multiplied by that group's matrix.
static Value importGroupedProduct(Node &node) {
  Term rows = node[0].getOperand();
  Term matrices = node[1].getOperand();
  if (getRank(matrices) != 3 || node["bias"])
    node.refuse("needs a matrix for each group, and no bias");
  if (!node["offs"])
    return matmul(rows, matrices);
  Term ends = node["offs"].getAs(node.getI64Type());
  auto multiplyGroup = [&](Value group, ValueRange carried) {
    Value start = node.unpackSize(carried.back());
    Value end = readStep(node, ends, 0, group);
    Value limit = node.unpackSize(end);
    Term positions =
        node.wrap(node.arange(node.getI64Type(), start, limit, node.index(1)));
    Term own = rows.gather(positions, 0);
    Term product = matmul(own, node.wrap(readStep(node, matrices, 0, group)));
    Term results = node.wrap(carried.front());
    return LoopStep{
        {Coordinates{{0}, {positions}, 0}.write(results, product), end}, {}};
  };
  SmallVector<Value> initial = {
      rows.constant(0).fill({rows.getSize(0), matrices.getSize(2)}),
      ends.constant(0)};
  return buildLoop(node, ends.getSize(0), initial, multiplyGroup)
      .carried.front();
}

/// Repeats each head for its group of the `heads` of the queries.
static Term repeatHeads(Term x, Value heads) {
  TensorBuilder &builder = x.getBuilder();
  int64_t axis = builder.normalizeAxis(-3, getRank(x));
  SizeBuilder sizes(builder);
  Size repeats = floorDiv(sizes.getValue(heads), max(sizes.getDim(x, axis), 1));
  if (repeats.is(1))
    return x;
  SmallVector<Value> shape = builder.getSizes(x);
  shape.insert(shape.begin() + axis + 1, sizes.emit(repeats));
  return mergeAxes(x.unsqueeze(axis + 1).apply<DynamicBroadcastOp>(shape),
                   axis);
}

static Value importAttention(Node &node) {
  if (!node["dropout_p"].is(0))
    node.refuse("dropout in attention is not supported");
  Term queries = node["query"].getOperand().widen();
  Term keys = node["key"].getOperand().widen();
  Term values = node["value"].getOperand().widen();
  if (node["enable_gqa"].getBool()) {
    keys = repeatHeads(keys, queries.getSize(-3));
    values = repeatHeads(values, queries.getSize(-3));
  }
  Term scale = node["scale"]
                   ? node["scale"].getTerm()
                   : pow(toTerm(node, queries.getSize(-1)).toFloat(), -0.5);
  Term scores = matmul(queries, transposeMatrices(keys));
  scores = scores * scale.toTypeOf(scores);
  if (node["is_causal"].getBool()) {
    Term rows = countUpTo(node, queries.getSize(-2)).unsqueeze(1);
    scores =
        where(countUpTo(node, keys.getSize(-2)) <= rows, scores, -INFINITY);
  }
  Argument mask = node["attn_mask"];
  if (mask)
    scores = mask.getTerm().isFloat()
                 ? scores + mask.getAs(scores.getElementType())
                 : where(mask.getTerm(), scores, -INFINITY);
  Term weights = softmax(scores, getRank(scores) - 1);
  // A query that sees no key gives zeros.
  return matmul(mask ? where(isNaN(weights), 0, weights) : weights, values);
}

/// Returns the norms along the last axis.
static Term measure(Term differences, double order) {
  Term x = abs(differences);
  int64_t axis = getRank(x) - 1;
  auto sum = [&](Term terms) { return terms.sum(axis, /*keepAxes=*/false); };
  if (order == 0)
    return sum(x.apply<CeilOp>().apply<MinOp>(x.constant(1)));
  if (order == 1)
    return sum(x);
  if (order == 2)
    return sqrt(sum(square(x)));
  if (std::isinf(order))
    return maximum(x.reduce(Reduction::Max, axis, /*keepAxes=*/false), 0);
  return pow(sum(pow(x, order)), 1 / order);
}

static Value importDistances(Node &node) {
  Term lhs = node[0].getOperand();
  Term rhs = node[1].getOperand();
  lhs = lhs.unsqueeze(getRank(lhs) - 1);
  return measure(lhs - rhs.unsqueeze(getRank(rhs) - 2), node["p"].getFloat());
}

static Value importPairDistances(Node &node) {
  Term x = node[0].getOperand();
  Term rows = countUpTo(node, x.getSize(0));
  Value pairs =
      node.makeOf<NonZeroOp>(node.getI64Type(), rows.unsqueeze(1) < rows);
  Term first = x.gather(readStep(node, pairs, 0, node.index(0)), 0);
  return measure(first - x.gather(readStep(node, pairs, 0, node.index(1)), 0),
                 node["p"].getFloat());
}

static Value importDeterminant(Node &node) {
  return node.make<DetOp>(node[0].getOperand());
}

static Value importLogDeterminant(Node &node) {
  return log(node[0].getAs(node.getF64Type()).apply<DetOp>());
}

void torch::registerLinearOps(OpRegistry &registry) {
  registry.add("_cdist_forward", importDistances);
  registry.add("_grouped_mm transformers::grouped_mm_fallback",
               importGroupedProduct);
  registry.add("_pdist_forward", importPairDistances);
  registry.add("addbmm addmm addmv baddbmm", importAddProduct);
  registry.add("bmm matmul mm", importMatMul);
  registry.add("einsum", importEinsum);
  registry.add("linalg_det _linalg_det", importDeterminant);
  registry.add("linear", importLinear);
  registry.add("logdet", importLogDeterminant);
  registry.add("scaled_dot_product_attention", importAttention);
}
