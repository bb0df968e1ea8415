//===- Window.cpp ---------------------------------------------------------===//
//
// Imports convolution and pooling.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Window.h"

#include "../OpRegistry.h"
#include "DynTensor/Builder/Sampling.h"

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

WindowAttributes::WindowAttributes(Node &node) {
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
    node.refuse("auto_pad cannot be '" + mode + "'");
}

Value onnx::checkFilter(Node &node, Value filter) {
  if (getRank(filter) >= 2 && node.hasAttribute("kernel_shape") &&
      failed(
          verifyCompatibleShape(getTensorType(filter).getShape().drop_front(2),
                                node.getInts("kernel_shape"))))
    node.fail("kernel_shape contradicts the filter " +
              toString(filter.getType()));
  return filter;
}

static Value addBias(Node &node, Value result, size_t position) {
  if (!node.hasInput(position))
    return result;
  return node.make<AddOp>(
      result, node.alignWithAxis(node.getInput(position), 1, getRank(result)));
}

Value onnx::importConvolution(Node &node, Value input, Value filter) {
  WindowAttributes window(node);
  return node.make<ConvOp>(input, checkFilter(node, filter), window.strides,
                           window.dilations, window.pads, window.padding,
                           node.getInt("group", 1));
}

static Value importConv(Node &node) {
  Value input = node.getInput(0);
  return addBias(node, importConvolution(node, input, node.getInput(1)), 2);
}

static Value importConvTranspose(Node &node) {
  WindowAttributes window(node);
  size_t axes = getSpatialRank(node);
  DenseI64ArrayAttr outputSizes;
  SmallVector<int64_t> shape =
      node.getInts("output_shape", ArrayRef<int64_t>());
  if (!shape.empty()) {
    // Some exporters list the batch and the channels too.
    outputSizes = node.getDenseI64ArrayAttr(
        ArrayRef(shape).drop_front(shape.size() == axes + 2 ? 2 : 0));
    if (window.padding == Padding::Explicit)
      window.padding = Padding::SameLower;
  }
  Value result = node.make<ConvTransposeOp>(
      node.getInput(0), checkFilter(node, node.getInput(1)), window.strides,
      window.dilations, window.pads, window.padding,
      node.getInts("output_padding", SmallVector<int64_t>(axes, 0)),
      outputSizes, node.getInt("group", 1));
  return addBias(node, result, 2);
}

static Value importDeformConv(Node &node) {
  Term input(node, node.getInput(0));
  Term filter(node, checkFilter(node, node.getInput(1)));
  Term offsets(node, node.getInput(2));
  Value bias = node.getOptionalInput(3);
  Value mask = node.getOptionalInput(4);
  WindowAttributes window(node);
  return DeformableConvolution{input,
                               filter,
                               offsets,
                               bias,
                               mask,
                               window.strides,
                               window.dilations,
                               window.pads,
                               node.getInt("group", 1),
                               node.getInt("offset_group", 1)}
      .build();
}

static Value pool(Node &node, Reduction kind, Value input) {
  WindowAttributes window(node);
  return node.makeOf<PoolOp>(getElementTypeOrSelf(input), kind, input,
                             node.getInts("kernel_shape"), window.strides,
                             window.dilations, window.pads, window.padding,
                             node.getInt("ceil_mode", 0) != 0,
                             node.getInt("count_include_pad", 0) != 0);
}

static Value poolGlobally(Node &node, Reduction kind, Value input) {
  auto axes = llvm::to_vector(llvm::seq<int64_t>(2, 2 + getSpatialRank(node)));
  return node.reduce(kind, input, axes, /*keepAxes=*/true);
}

using Pooling = Value (*)(Node &, Reduction, Value);

template <Pooling Pool, Reduction Kind>
static Value importPool(Node &node) {
  return Pool(node, Kind, node.getInput(0));
}

template <Pooling Pool>
static Value importLpPool(Node &node) {
  Type type = getElementTypeOrSelf(node.getInput(0));
  auto order = static_cast<double>(node.getInt("p", 2));
  if (order < 1)
    node.refuse("p must be 1 or more");
  Value sizes =
      node.make<AbsOp>(node.convert(node.getInput(0), getComputeType(type)));
  Value sums = Pool(node, Reduction::Sum,
                    node.make<PowOp>(sizes, node.scalarLike(sizes, order)));
  return node.convert(
      order == 2 ? node.make<SqrtOp>(sums)
                 : node.make<PowOp>(sums, node.scalarLike(sums, 1 / order)),
      type);
}

static SmallVector<Value> importMaxPool(Node &node) {
  Value input = node.getInput(0);
  SmallVector<Value> results = {pool(node, Reduction::Max, input)};
  if (!node.hasOutput(1))
    return results;
  WindowAttributes window(node);
  results.push_back(node.makeOf<PoolArgMaxOp>(
      node.getI64Type(), input, node.getInts("kernel_shape"), window.strides,
      window.dilations, window.pads, window.padding,
      node.getInt("ceil_mode", 0) != 0, node.getInt("storage_order", 0) != 0));
  return results;
}

/// The indices count through the whole result.
static Value importMaxUnpool(Node &node) {
  Value input = node.getInput(0);
  Value indices = node.getInput(1);
  SmallVector<Value> shape;
  if (node.hasInput(2)) {
    shape = node.unpackSizes(node.getInput(2), getRank(input));
  } else {
    WindowAttributes window(node);
    SmallVector<int64_t> taps = node.getInts("kernel_shape");
    size_t axes = getSpatialRank(node);
    if (taps.size() != axes || window.strides.size() != axes ||
        window.pads.size() != 2 * axes)
      node.fail("the attributes do not describe " + Twine(axes) +
                " spatial axes");
    SizeBuilder sizes(node);
    Shape unpooled = sizes.getShape(input);
    for (auto [axis, size] :
         llvm::enumerate(MutableArrayRef(unpooled).drop_front(2)))
      size = (size - 1) * window.strides[axis] + taps[axis] -
             window.pads[axis] - window.pads[axes + axis];
    shape = sizes.emit(unpooled);
  }
  auto flatten = [&](Value tensor) {
    return node.reshape(tensor, node.index(-1));
  };
  Value zeros = node.fill(getElementTypeOrSelf(input), 0, shape);
  return node.reshape(
      node.make<ScatterElementsOp>(flatten(zeros), flatten(indices),
                                   flatten(input), 0, ReductionAttr()),
      shape);
}

void onnx::registerWindowOps(OpRegistry &registry) {
  registry.add("AveragePool", importPool<pool, Reduction::Mean>);
  registry.add("Conv", importConv);
  registry.add("ConvTranspose", importConvTranspose);
  registry.add("DeformConv", importDeformConv, "At most 3 spatial axes");
  registry.add("GlobalAveragePool", importPool<poolGlobally, Reduction::Mean>);
  registry.add("GlobalLpPool", importLpPool<poolGlobally>);
  registry.add("GlobalMaxPool", importPool<poolGlobally, Reduction::Max>);
  registry.add("LpPool", importLpPool<pool>);
  registry.add("MaxPool", importMaxPool);
  registry.add("MaxUnpool", importMaxUnpool);
}
