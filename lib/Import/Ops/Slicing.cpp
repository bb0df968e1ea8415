//===- Slicing.cpp --------------------------------------------------------===//
//
// Imports ops that take ranges of a tensor.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Dialect/Dyn/Folding.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static Value importSlice(Node &node) {
  Value input = node.getInput(0);
  auto starts = node.getSizeList("starts", 1, /*since=*/10);
  auto ends = node.getSizeList("ends", 2, /*since=*/10);
  if (!starts || !ends)
    node.fail("needs starts and ends");
  auto axes =
      node.getConstantList("axes", 3, /*since=*/10)
          .value_or(llvm::to_vector(llvm::seq<int64_t>(starts->size())));
  auto steps = node.getSizeList("steps", 4, /*since=*/10)
                   .value_or(SmallVector<Value>(starts->size(), node.index(1)));
  if (!llvm::all_equal(
          {axes.size(), starts->size(), ends->size(), steps.size()}))
    node.fail("needs as many starts, ends, axes and steps");
  return node.make<DynamicSliceOp>(
      input, node.normalizeAxes(axes, getRank(input)), *starts, *ends, steps);
}

static SmallVector<Value> importSplit(Node &node) {
  Value input = node.getInput(0);
  int64_t axis = node.getAxis(getRank(input), 0);
  auto given = node.getConstantList("split", 1, /*since=*/13);
  if (!given || given->size() != node.getNumOutputs() ||
      llvm::any_of(*given,
                   [](int64_t size) { return size < 0 || size > kMaxSize; }))
    node.fail("needs a valid size for each output");
  // The cast checks that the sizes add up.
  SmallVector<int64_t> shape(getTensorType(input).getShape());
  if (ShapedType::isStatic(shape[axis]) && shape[axis] != llvm::sum_of(*given))
    node.fail("the sizes do not add up to " + Twine(shape[axis]));
  shape[axis] = llvm::sum_of(*given);
  input = castTo(node, node.getLoc(), input, getTensorType(input).clone(shape));
  int64_t start = 0;
  return llvm::map_to_vector(*given, [&](int64_t size) {
    start += size;
    return node.slice(input, axis, node.index(start - size), node.index(start));
  });
}

void onnx::registerSlicingOps(OpRegistry &registry) {
  registry.add("Slice", importSlice);
  registry.add("Split", importSplit);
}
