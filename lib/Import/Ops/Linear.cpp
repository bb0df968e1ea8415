//===- Linear.cpp ---------------------------------------------------------===//
//
// Imports matrix products.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Formulas.h"
#include "Loops.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value importMatMul(Node &node) {
  Term lhs = getTerm(node, 0);
  return matmul(lhs, getTerm(node, 1));
}

static Value importGemm(Node &node) {
  auto getMatrix = [&](size_t position, StringRef transposeName) {
    Term matrix = position == 0 && node.getOpset() >= 29
                      ? getTerm(node, position)
                      : getTermOfRank(node, position, 2);
    return transposeIf(node, transposeName, matrix);
  };
  float alpha = node.getFloat("alpha", 1);
  float beta = node.getFloat("beta", 1);
  bool hasFraction = alpha != std::trunc(alpha) || beta != std::trunc(beta);
  auto scale = [&](Term term, float factor) {
    term = hasFraction ? term.toFloat() : term.widen();
    return factor == 1 ? term : term * factor;
  };

  Term lhs = getMatrix(0, "transA");
  Term result = scale(matmul(lhs, getMatrix(1, "transB")), alpha);
  if (node.hasInput(2) && beta != 0)
    result = result + broadcastOnto(scale(getTerm(node, 2), beta), result);
  return result.toTypeOf(lhs);
}

/// Takes one product for each group that is in use, over the rows that select
/// it. Gathering a matrix for each row would take far more memory.
static Value importGroupedMatMul(Node &node) {
  Term input = getTermOfRank(node, 0, 2);
  Term weights = transposeIf(node, "transB", getTermOfRank(node, 1, 3));
  Term selections = getTermOfRank(node, 2, 2).to(node.getI64Type());
  Value bias = node.getOptionalInput(3);

  SizeBuilder sizes(node);
  Size rows = sizes.getDim(input, 0);
  Size perRow = sizes.getDim(selections, 1);
  Size width = sizes.getDim(weights, 2);
  selections = requireShape(sizes, selections, {rows, perRow}, "group_indices");
  if (bias)
    bias = requireShape(sizes, {node, bias}, {sizes.getDim(weights, 0), width},
                        "bias");
  Term groups = mergeAxes(selections, 0);
  groups = requireAll(groups, groups >= 0.0, "a group's index is negative");
  Type integer = node.getI64Type();
  Term used = groups.gather(
      node.makeResults<UniqueOp>({integer, integer, integer}, groups,
                                 /*sorted=*/true)
          .front(),
      0);
  Term divisor = toTerm(node, sizes.emit(max(perRow, 1)));
  SmallVector<Value> shape = sizes.emit({rows, perRow, width});
  Value zeros = input.constant(0).fill({groups.getSize(0), shape.back()});

  auto multiplyGroup = [&](Value number, ValueRange carried) {
    Value group = readStep(node, used, 0, number);
    Term places =
        Term(node, node.makeOf<NonZeroOp>(integer, isEqual(groups, group)))
            .squeeze(0);
    Term tokens = input.gather(places / divisor, 0);
    Term product = matmul(tokens, weights.gather(group, 0));
    if (bias)
      product = product + Term(node, bias).gather(group, 0);
    return LoopStep{{node.make<ScatterNDOp>(carried.front(), ValueRange(places),
                                            product, ReductionAttr())},
                    {}};
  };
  return node.reshape(
      buildLoop(node, used.getSize(0), zeros, multiplyGroup).carried.front(),
      shape);
}

static Value importEinsum(Node &node) {
  SmallVector<Value> inputs = node.getInputs();
  return einsum(node, node.getString("equation").str(), inputs);
}

void onnx::registerLinearOps(OpRegistry &registry) {
  registry.add("Einsum", importEinsum,
               "Operands are multiplied from left to right");
  registry.add("Gemm", importGemm);
  registry.add("GroupedMatMul", importGroupedMatMul);
  registry.add("MatMul", importMatMul);
}
