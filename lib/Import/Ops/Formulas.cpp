//===- Formulas.cpp -------------------------------------------------------===//
//
// Steps that several families of composed ops share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formulas.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

Term onnx::getTermOfRank(Node &node, size_t position, int64_t rank) {
  Term input = getTerm(node, position);
  if (getRank(input) != rank)
    node.fail("input " + Twine(position) + " must have rank " + Twine(rank) +
              ", but is " + toString(input.getType()));
  return input;
}

Term onnx::getFloatTerm(Node &node, size_t position) {
  Term input = getTerm(node, position);
  if (!input.isFloat())
    node.fail("input " + Twine(position) + " must hold floats, but is " +
              toString(input.getType()));
  return input.widen();
}

Term onnx::splitAxis(Term tensor, int64_t axis, Value groups) {
  TensorBuilder &builder = tensor.getBuilder();
  SmallVector<Value> sizes = builder.getSizes(tensor);
  Value divisor =
      builder.createOrFold<arith::MaxSIOp>(groups, builder.index(1));
  sizes[axis] = builder.createOrFold<arith::FloorDivSIOp>(sizes[axis], divisor);
  sizes.insert(sizes.begin() + axis, groups);
  return tensor.reshape(sizes);
}

Term onnx::softmax(Term scores, ArrayRef<int64_t> axes) {
  Term powers = exp(scores - scores.reduce(Reduction::Max, axes));
  return powers / powers.sum(axes);
}

Term onnx::logSoftmax(Term scores, ArrayRef<int64_t> axes) {
  Term shifted = scores - scores.reduce(Reduction::Max, axes);
  return shifted - log(exp(shifted).sum(axes));
}
