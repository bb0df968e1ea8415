//===- Reduction.cpp ------------------------------------------------------===//
//
// Imports reductions along axes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// `AxesSince` is the opset from which the axes are an input.
template <Reduction Kind, int64_t AxesSince = 18>
static Value importReduction(Node &node) {
  Value input = node.getInput(0);
  int64_t rank = getRank(input);
  SmallVector<int64_t> axes = node.getConstantList("axes", 1, AxesSince)
                                  .value_or(SmallVector<int64_t>());
  if (axes.empty() && node.getInt("noop_with_empty_axes", 0))
    return input;
  if (axes.empty())
    axes = llvm::to_vector(llvm::seq(rank));
  return node.reduce(Kind, input, node.normalizeAxes(axes, rank),
                     node.getInt("keepdims", 1));
}

void onnx::registerReductionOps(OpRegistry &registry) {
  registry.add("ReduceMax", importReduction<Reduction::Max>);
  registry.add("ReduceMean", importReduction<Reduction::Mean>);
  registry.add("ReduceMin", importReduction<Reduction::Min>);
  registry.add("ReduceProd", importReduction<Reduction::Product>);
  registry.add("ReduceSum", importReduction<Reduction::Sum, 13>);
}
