//===- Linear.cpp ---------------------------------------------------------===//
//
// Imports matrix products.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// A vector counts as a matrix of one row on the left, or one column on the
/// right.
static Value importMatMul(Node &node) {
  Value lhs = node.getInput(0);
  Value rhs = node.getInput(1);
  bool isRow = getRank(lhs) == 1;
  bool isColumn = getRank(rhs) == 1;
  lhs = isRow ? node.unsqueeze(lhs, 0) : lhs;
  rhs = isColumn ? node.unsqueeze(rhs, 1) : rhs;
  Value product = node.make<MatMulOp>(lhs, rhs);
  SmallVector<int64_t> added;
  if (isRow)
    added.push_back(getRank(product) - 2);
  if (isColumn)
    added.push_back(getRank(product) - 1);
  return node.squeeze(product, added);
}

static Value importGemm(Node &node) {
  auto getMatrix = [&](size_t position, StringRef transposeName) {
    Value matrix = node.getInput(position);
    if (getRank(matrix) != 2)
      node.fail("input " + Twine(position) + " must be a matrix, but is " +
                toString(matrix.getType()));
    return node.getInt(transposeName, 0)
               ? node.make<TransposeOp>(matrix, ArrayRef<int64_t>{1, 0})
               : matrix;
  };
  auto scale = [&](Value tensor, float factor) {
    if (isa<IntegerType>(getElementTypeOrSelf(tensor)) &&
        factor != std::trunc(factor))
      node.fail("cannot scale integers by a fraction");
    return factor == 1
               ? tensor
               : node.make<MulOp>(tensor, node.scalarLike(tensor, factor));
  };
  Value lhs = getMatrix(0, "transA");
  Value product = scale(node.make<MatMulOp>(lhs, getMatrix(1, "transB")),
                        node.getFloat("alpha", 1));
  float beta = node.getFloat("beta", 1);
  if (!node.hasInput(2) || beta == 0)
    return product;
  return node.make<AddOp>(product, scale(node.getInput(2), beta));
}

void onnx::registerLinearOps(OpRegistry &registry) {
  registry.add("Gemm", importGemm);
  registry.add("MatMul", importMatMul);
}
