//===- Indexing.cpp -------------------------------------------------------===//
//
// Imports ops that pick elements by position.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value importGather(Node &node) {
  Value input = node.getInput(0);
  return node.make<GatherOp>(input, node.getInput(1),
                             node.getAxis(getRank(input), 0));
}

void onnx::registerIndexingOps(OpRegistry &registry) {
  registry.add("Gather", importGather);
}
