//===- Normalization.cpp --------------------------------------------------===//
//
// Imports normalisations, as compositions that fusion turns into one kernel.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value importSoftmax(Node &node) {
  Value input = node.getInput(0);
  int64_t rank = getRank(input);
  // Before opset 13, all axes from `axis` on count as one.
  bool flattens = node.getOpset() < 13;
  int64_t axis = node.getAxis(rank, flattens ? 1 : -1);
  auto axes = llvm::to_vector(llvm::seq(axis, flattens ? rank : axis + 1));
  Value shifted = node.make<SubOp>(
      input, node.reduce(Reduction::Max, input, axes, /*keepAxes=*/true));
  Value powers = node.make<ExpOp>(shifted);
  return node.make<DivOp>(
      powers, node.reduce(Reduction::Sum, powers, axes, /*keepAxes=*/true));
}

static Value importBatchNormalization(Node &node) {
  if (node.getInt("training_mode", 0) || !node.getInt("spatial", 1))
    node.fail(
        "only the inference form, with statistics per channel, is supported");
  Value input = node.getInput(0);
  auto getParameter = [&](size_t position) {
    return node.convert(node.getInput(position), getElementTypeOrSelf(input));
  };
  auto perChannel = [&](Value vector) {
    return node.alignWithAxis(vector, getRank(input) > 1 ? 1 : 0,
                              getRank(input));
  };
  Value variance = node.make<AddOp>(
      getParameter(4), node.scalarLike(input, node.getFloat("epsilon", 1e-5F)));
  Value scale = node.make<DivOp>(getParameter(1), node.make<SqrtOp>(variance));
  Value shift = node.make<SubOp>(getParameter(2),
                                 node.make<MulOp>(getParameter(3), scale));
  Value scaled = node.make<MulOp>(input, perChannel(scale));
  return node.make<AddOp>(scaled, perChannel(shift));
}

void onnx::registerNormalizationOps(OpRegistry &registry) {
  registry.add("BatchNormalization", importBatchNormalization);
  registry.add("Softmax", importSoftmax);
}
