//===- Formulas.cpp -------------------------------------------------------===//
//
// Reads a node's inputs and attributes for the formulas of lib/Builder.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formulas.h"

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

Term onnx::getChannels(Node &node) {
  Term x = getFloatTerm(node, 0);
  if (getRank(x) < 2)
    node.fail("needs an input of rank 2 or more, but has " +
              toString(node.getInput(0).getType()));
  return x;
}

int64_t onnx::getCount(Node &node, StringRef name) {
  int64_t count = node.getInt(name);
  if (count < 1 || count > kMaxSize)
    node.refuse(name + " cannot be " + Twine(count));
  return count;
}

void onnx::requireDefault(Node &node, StringRef name, int64_t value) {
  if (int64_t given = node.getInt(name, value); given != value)
    node.refuse("the attribute '" + name + "' is " + Twine(given) +
                ", but only " + Twine(value) + " is supported");
}

void onnx::requireAbsent(Node &node, size_t position, StringRef name) {
  if (node.hasInput(position))
    node.refuse("the input '" + name + "' is not supported");
}

Term onnx::addInput(Node &node, Term tensor, size_t position) {
  if (!node.hasInput(position))
    return tensor;
  return tensor +
         broadcastOnto(getTerm(node, position).toTypeOf(tensor), tensor);
}

Term onnx::transposeIf(Node &node, StringRef name, Term matrices) {
  SmallVector<int64_t> order = getAxisRange(0, getRank(matrices));
  if (node.getInt(name, 0) && order.size() >= 2)
    std::swap(order.back(), order.end()[-2]);
  return matrices.transpose(order);
}

Type onnx::getTypeAttribute(Node &node, StringRef name, Type fallback) {
  int64_t dataType = node.getInt(name, proto::TensorProto::UNDEFINED);
  return dataType == proto::TensorProto::UNDEFINED
             ? fallback
             : importElementType(node.getLoc(), dataType);
}
