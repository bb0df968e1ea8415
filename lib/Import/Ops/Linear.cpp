//===- Linear.cpp ---------------------------------------------------------===//
//
// Imports matrix products.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Formulas.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value importMatMul(Node &node) {
  Term lhs = getTerm(node, 0);
  return matmul(lhs, getTerm(node, 1));
}

static Value importGemm(Node &node) {
  auto getMatrix = [&](size_t position, StringRef transposeName) {
    Term matrix = getTermOfRank(node, position, 2);
    return node.getInt(transposeName, 0) ? matrix.transpose({1, 0}) : matrix;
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

void onnx::registerLinearOps(OpRegistry &registry) {
  registry.add("Gemm", importGemm);
  registry.add("MatMul", importMatMul);
}
