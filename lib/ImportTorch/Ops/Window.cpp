//===- Window.cpp -------------------------------------------------------===//
//
// Imports convolutions and pools.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

/// PyTorch pads both sides alike.
static SmallVector<int64_t> getPads(Node &node, size_t axes) {
  SmallVector<int64_t> pads = node["padding"].getInts(axes);
  pads.append(SmallVector<int64_t>(pads));
  return pads;
}

static Value importConvolution(Node &node) {
  Term x = node[0].getOperand();
  Term filter = node["weight"].getOperand();
  size_t axes = std::max<int64_t>(getRank(filter) - 2, 0);
  SmallVector<int64_t> strides = node["stride"].getInts(axes);
  SmallVector<int64_t> dilations = node["dilation"].getInts(axes);
  SmallVector<int64_t> pads = getPads(node, axes);
  int64_t groups = node["groups"].getInt();
  Term y = node["transposed"].getBool()
               ? x.apply<ConvTransposeOp>(filter, strides, dilations, pads,
                                          Padding::Explicit,
                                          node["output_padding"].getInts(axes),
                                          DenseI64ArrayAttr(), groups)
               : x.apply<ConvOp>(filter, strides, dilations, pads,
                                 Padding::Explicit, groups);
  if (!node["bias"])
    return y;
  return y + node["bias"].getOperand().alignWithAxis(1, getRank(y));
}

namespace {
/// A pool over the last `axes` of an input that may lack its batch.
class Pool {
public:
  Pool(Node &node, int64_t axes)
      : node(node), input(node[0].getOperand()),
        added(getAxisRange(0, axes + 2 - getRank(input))),
        window(node["kernel_size"].getInts(axes)),
        strides(node["stride"].getItems().empty()
                    ? window
                    : node["stride"].getInts(axes)),
        dilations(node["dilation"] ? node["dilation"].getInts(axes)
                                   : SmallVector<int64_t>(axes, 1)),
        pads(getPads(node, axes)), isCeiled(node["ceil_mode"].getBool()) {}

  Term reduce(Reduction kind, bool countsPadding = false) const {
    Value pooled = node.makeOf<PoolOp>(
        input.getElementType(), kind, input.unsqueeze(added), window, strides,
        dilations, pads, Padding::Explicit, isCeiled, countsPadding);
    return node.wrap(pooled).squeeze(added);
  }

  /// The positions count within one channel.
  Term findMaxima() const {
    Value positions = node.makeOf<PoolArgMaxOp>(
        node.getI64Type(), input.unsqueeze(added), window, strides, dilations,
        pads, Padding::Explicit, isCeiled, /*column_major=*/false);
    Value plane = node.getProduct(
        ArrayRef<Value>(node.getSizes(input)).take_back(window.size()));
    return node.wrap(positions).squeeze(added) % toTerm(node, plane);
  }

private:
  Node &node;
  Term input;
  SmallVector<int64_t> added, window, strides, dilations, pads;
  bool isCeiled;
};
} // namespace

template <int64_t Axes>
static SmallVector<Value> importMaxPool(Node &node) {
  Pool pool(node, Axes);
  SmallVector<Value> results = {pool.reduce(Reduction::Max)};
  if (node.getResultTypes().size() > 1)
    results.push_back(pool.findMaxima());
  return results;
}

template <int64_t Axes>
static Value importAveragePool(Node &node) {
  Pool pool(node, Axes);
  if (Argument divisor = node["divisor_override"])
    return pool.reduce(Reduction::Sum) / divisor.getFloat();
  return pool.reduce(Reduction::Mean, node["count_include_pad"].getBool());
}

namespace {
/// Cuts an axis into `count` windows, each over all elements that it touches.
struct AdaptiveWindows {
  static AdaptiveWindows get(Term x, int64_t axis, Value count) {
    TensorBuilder &builder = x.getBuilder();
    SizeBuilder sizes(builder);
    Size parts = max(sizes.getValue(count), 1);
    Value longest = sizes.emit(ceilDiv(sizes.getDim(x, axis), parts) + 1);
    Term total = toTerm(builder, x.getSize(axis));
    Term divisor = toTerm(builder, sizes.emit(parts));
    Term scaled = countUpTo(builder, count).unsqueeze(1) * total;
    Term starts = scaled / divisor;
    Term ends = (scaled + total + divisor - 1) / divisor;
    Term taps = starts + countUpTo(builder, longest);
    return {minimum(taps, ends - 1), taps < ends, ends - starts};
  }

  /// A row for each window. One that is short repeats its last element.
  Term taps, isInside;
  Term lengths;
};
} // namespace

static Term averageAdaptively(Term x, int64_t axis, Value count) {
  SizeBuilder sizes(x.getBuilder());
  Size size = sizes.getDim(x, axis);
  Size parts = max(sizes.getValue(count), 1);
  if (floorDiv(size, parts) * parts == size)
    return splitAxis(x, axis, count).mean(axis + 1, /*keepAxes=*/false);
  auto [taps, isInside, lengths] = AdaptiveWindows::get(x, axis, count);
  SmallVector<int64_t> inner = getAxisRange(2, getRank(x) + 1 - axis);
  Term terms = x.gather(taps, axis);
  Term sums = where(isInside.unsqueeze(inner), terms, 0).sum(axis + 1);
  return (sums / lengths.toTypeOf(x).unsqueeze(inner)).squeeze(axis + 1);
}

static SmallVector<Value> getOutputSizes(Node &node, size_t axes) {
  SmallVector<Value> sizes = node["output_size"].getSizes();
  return sizes.size() == 1 ? SmallVector<Value>(axes, sizes.front()) : sizes;
}

template <int64_t Axes>
static Value importAdaptiveAveragePool(Node &node) {
  Term x = node[0].getOperand();
  SmallVector<Value> counts = getOutputSizes(node, Axes);
  SmallVector<int64_t> axes = getAxisRange(getRank(x) - Axes, getRank(x));
  if (llvm::all_of(counts, isOneInteger))
    return x.mean(axes);
  for (auto [axis, count] : llvm::zip(axes, counts))
    x = averageAdaptively(x, axis, count);
  return x;
}

template <int64_t Axes>
static SmallVector<Value> importAdaptiveMaxPool(Node &node) {
  Term x = node[0].getOperand();
  SmallVector<Value> counts = getOutputSizes(node, Axes);
  SmallVector<Value> sizes = node.getSizes(x);
  ArrayRef<Value> plane = ArrayRef(sizes).take_back(Axes);
  Term positions = countUpTo(node, node.getProduct(plane))
                       .reshape(plane)
                       .apply<DynamicBroadcastOp>(sizes);
  // From the last axis on, so that ties go to the first in row-major order.
  int64_t axis = getRank(x);
  for (Value count : llvm::reverse(counts)) {
    Term taps = AdaptiveWindows::get(x, --axis, count).taps;
    Term windows = x.gather(taps, axis);
    Value best = node.makeOf<ArgReduceOp>(node.getI64Type(), Reduction::Max,
                                          windows, axis + 1, /*last=*/false);
    best = node.unsqueeze(best, axis + 1);
    positions = positions.gather(taps, axis)
                    .apply<GatherElementsOp>(best, axis + 1)
                    .squeeze(axis + 1);
    x = windows.reduce(Reduction::Max, axis + 1, /*keepAxes=*/false);
  }
  return {x, positions};
}

void torch::registerWindowOps(OpRegistry &registry) {
  registry.add("adaptive_avg_pool1d", importAdaptiveAveragePool<1>);
  registry.add("adaptive_avg_pool2d _adaptive_avg_pool2d",
               importAdaptiveAveragePool<2>);
  registry.add("adaptive_avg_pool3d _adaptive_avg_pool3d",
               importAdaptiveAveragePool<3>);
  registry.add("adaptive_max_pool2d", importAdaptiveMaxPool<2>);
  registry.add("adaptive_max_pool3d", importAdaptiveMaxPool<3>);
  registry.add("avg_pool1d", importAveragePool<1>);
  registry.add("avg_pool2d", importAveragePool<2>);
  registry.add("avg_pool3d", importAveragePool<3>);
  registry.add("convolution", importConvolution);
  registry.add("max_pool1d max_pool1d_with_indices", importMaxPool<1>);
  registry.add("max_pool2d max_pool2d_with_indices", importMaxPool<2>);
  registry.add("max_pool3d max_pool3d_with_indices", importMaxPool<3>);
}
