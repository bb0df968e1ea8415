//===- Loops.cpp ----------------------------------------------------------===//
//
// Builds the loops of Loop, Scan, SequenceMap and the recurrent ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loops.h"

#include "../GraphImporter.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

LoopResults onnx::buildLoop(Node &node, Value count, ValueRange initial,
                            StepBuilder buildStep) {
  return frontend::buildLoop(node, count, initial,
                             node.getGraphImporter().getCarriedTypes(
                                 node.getProto(), getValueTypes(initial)),
                             buildStep);
}

LoopStep onnx::splitOutputs(Node &node, ValueRange outputs,
                            size_t carriedCount) {
  if (outputs.size() < carriedCount)
    node.refuse("the body must give " + Twine(carriedCount) +
                " carried values, but gives " + Twine(outputs.size()));
  return {outputs.take_front(carriedCount), outputs.drop_front(carriedCount)};
}
