//===- Window.cpp ---------------------------------------------------------===//
//
// Imports convolution and pooling.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static int64_t getSpatialRank(Node &node) {
  Value input = node.getInput(0);
  if (getRank(input) < 3)
    node.fail("needs an input of rank 3 or more, but has " +
              toString(input.getType()));
  return getRank(input) - 2;
}

namespace {
struct WindowAttributes {
  explicit WindowAttributes(Node &node) {
    SmallVector<int64_t> ones(getSpatialRank(node), 1);
    strides = node.getInts("strides", ones);
    dilations = node.getInts("dilations", ones);
    pads.assign(2 * ones.size(), 0);
    StringRef mode = node.getString("auto_pad", "NOTSET");
    if (mode == "NOTSET" || mode.empty())
      pads = node.getInts("pads", pads);
    else if (mode == "SAME_UPPER")
      padding = Padding::SameUpper;
    else if (mode == "SAME_LOWER")
      padding = Padding::SameLower;
    else if (mode != "VALID")
      node.fail("auto_pad cannot be '" + mode + "'");
  }

  SmallVector<int64_t> strides;
  SmallVector<int64_t> dilations;
  SmallVector<int64_t> pads;
  Padding padding = Padding::Explicit;
};
} // namespace

static Value importConv(Node &node) {
  WindowAttributes window(node);
  Value result = node.make<ConvOp>(
      node.getInput(0), node.getInput(1), window.strides, window.dilations,
      window.pads, window.padding, node.getInt("group", 1));
  if (!node.hasInput(2))
    return result;
  return node.make<AddOp>(
      result, node.alignWithAxis(node.getInput(2), 1, getRank(result)));
}

template <Reduction Kind>
static Value importPool(Node &node) {
  WindowAttributes window(node);
  Value input = node.getInput(0);
  return node.makeOf<PoolOp>(getElementTypeOrSelf(input), Kind, input,
                             node.getInts("kernel_shape"), window.strides,
                             window.dilations, window.pads, window.padding,
                             node.getInt("ceil_mode", 0) != 0,
                             node.getInt("count_include_pad", 0) != 0);
}

template <Reduction Kind>
static Value importGlobalPool(Node &node) {
  auto axes = llvm::to_vector(llvm::seq<int64_t>(2, 2 + getSpatialRank(node)));
  return node.reduce(Kind, node.getInput(0), axes, /*keepAxes=*/true);
}

void onnx::registerWindowOps(OpRegistry &registry) {
  registry.add("AveragePool", importPool<Reduction::Mean>);
  registry.add("Conv", importConv);
  registry.add("GlobalAveragePool", importGlobalPool<Reduction::Mean>);
  registry.add("GlobalMaxPool", importGlobalPool<Reduction::Max>);
  registry.add("MaxPool", importPool<Reduction::Max>);
}
