//===- Layout.cpp ---------------------------------------------------------===//
//
// Imports ops that rearrange all elements.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value importReshape(Node &node) {
  Value input = node.getInput(0);
  SmallVector<Value> sizes = node.unpackSizes(node.getInput(1));
  if (node.getInt("allowzero", 0))
    return node.reshape(input, sizes);
  for (auto [size, original] : llvm::zip(sizes, node.getSizes(input))) {
    Value copies = node.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                                    size, node.index(0));
    size = node.createOrFold<arith::SelectOp>(copies, original, size);
  }
  return node.reshape(input, sizes);
}

static Value importFlatten(Node &node) {
  Value input = node.getInput(0);
  int64_t rank = getRank(input);
  int64_t axis = node.getInt("axis", 1) == rank ? rank : node.getAxis(rank, 1);
  SmallVector<Value> sizes = node.getSizes(input);
  return node.reshape(input,
                      {node.getProduct(ArrayRef(sizes).take_front(axis)),
                       node.getProduct(ArrayRef(sizes).drop_front(axis))});
}

static Value importSqueeze(Node &node) {
  Value input = node.getInput(0);
  RankedTensorType type = getTensorType(input);
  auto axes = node.getConstantList("axes", 1, /*since=*/13);
  if (axes && !axes->empty())
    return node.squeeze(input, node.normalizeAxes(*axes, type.getRank()));
  if (!type.hasStaticShape())
    node.fail("without axes, the rank of the result depends on the sizes of " +
              toString(type));
  return node.squeeze(input, llvm::filter_to_vector(
                                 llvm::seq(type.getRank()), [&](int64_t axis) {
                                   return type.getDimSize(axis) == 1;
                                 }));
}

static Value importUnsqueeze(Node &node) {
  Value input = node.getInput(0);
  SmallVector<int64_t> axes =
      node.getOpset() >= 13 ? node.getConstantInts(1) : node.getInts("axes");
  return node.unsqueeze(
      input, node.normalizeAxes(axes, getRank(input) +
                                          static_cast<int64_t>(axes.size())));
}

static Value importTranspose(Node &node) {
  Value input = node.getInput(0);
  auto reversed = llvm::to_vector(llvm::reverse(llvm::seq(getRank(input))));
  return node.make<TransposeOp>(input, node.getInts("perm", reversed));
}

static Value importConcat(Node &node) {
  SmallVector<Value> inputs = node.getInputs();
  return node.concat(inputs, node.getAxis(getRank(inputs.front())));
}

void onnx::registerLayoutOps(OpRegistry &registry) {
  registry.add("Concat", importConcat);
  registry.add("Flatten", importFlatten);
  registry.add("Reshape", importReshape);
  registry.add("Squeeze", importSqueeze);
  registry.add("Transpose", importTranspose);
  registry.add("Unsqueeze", importUnsqueeze);
}
