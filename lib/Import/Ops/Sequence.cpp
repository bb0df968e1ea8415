//===- Sequence.cpp -------------------------------------------------------===//
//
// Imports ops on sequences, which become tensor arrays.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Merging.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value createUntypedArray(Node &node, Type elementType) {
  return ArrayCreateOp::create(
      node, ArrayType::get(UnrankedTensorType::get(elementType)));
}

static TensorType getItemType(Node &node) {
  ArrayType type = node.getArray(0).getType();
  if (isUntypedArray(type))
    node.fail("the sequence is always empty");
  return type.getItemType();
}

static Value importSequenceEmpty(Node &node) {
  return createUntypedArray(
      node, importElementType(node.getLoc(),
                              node.getInt("dtype", proto::TensorProto::FLOAT)));
}

static Value importSequenceConstruct(Node &node) {
  return llvm::accumulate(
      node.getInputs(),
      createUntypedArray(node, getElementTypeOrSelf(node.getInput(0))),
      [&](Value array, Value item) { return appendItem(node, array, item); });
}

static Value importSequenceInsert(Node &node) {
  if (node.hasInput(2))
    node.fail("inserting at a position is not supported");
  return appendItem(node, node.getArray(0), node.getInput(1));
}

static Value importSequenceAt(Node &node) {
  return ArrayReadOp::create(node, getItemType(node), node.getArray(0),
                             node.unpackSize(node.getInput(1)));
}

static Value importSequenceLength(Node &node) {
  return node.packSizes(
      ArraySizeOp::create(node, node.getIndexType(), node.getArray(0))
          .getResult(),
      {});
}

static Value importConcatFromSequence(Node &node) {
  TensorType item = getItemType(node);
  if (node.getInt("new_axis", 0))
    return node.makeOf<ArrayStackOp>(item.getElementType(), node.getArray(0),
                                     node.getAxis(item.getRank() + 1));
  return node.makeOf<ArrayConcatOp>(item.getElementType(), node.getArray(0),
                                    node.getAxis(item.getRank()));
}

void onnx::registerSequenceOps(OpRegistry &registry) {
  registry.add("ConcatFromSequence", importConcatFromSequence);
  registry.add("SequenceAt", importSequenceAt);
  registry.add("SequenceConstruct", importSequenceConstruct);
  registry.add("SequenceEmpty", importSequenceEmpty);
  registry.add("SequenceInsert", importSequenceInsert);
  registry.add("SequenceLength", importSequenceLength);
}
