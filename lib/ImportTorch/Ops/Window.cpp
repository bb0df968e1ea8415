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

/// Averages `count` windows along `axis`, each over all that it touches.
static Term averageAdaptively(Term x, int64_t axis, Value count) {
  TensorBuilder &builder = x.getBuilder();
  SizeBuilder sizes(builder);
  Size size = sizes.getDim(x, axis);
  Size parts = max(sizes.getValue(count), 1);
  if (floorDiv(size, parts) * parts == size)
    return splitAxis(x, axis, count).mean(axis + 1, /*keepAxes=*/false);

  Term total = toTerm(builder, x.getSize(axis));
  Term divisor = toTerm(builder, sizes.emit(parts));
  Term scaled = countUpTo(builder, count).unsqueeze(1) * total;
  Term starts = scaled / divisor;
  Term ends = (scaled + total + divisor - 1) / divisor;
  Term taps = starts + countUpTo(builder, sizes.emit(ceilDiv(size, parts) + 1));
  SmallVector<int64_t> inner = getAxisRange(2, getRank(x) + 1 - axis);
  Term windows = x.gather(minimum(taps, total - 1), axis);
  Term sums = where((taps < ends).unsqueeze(inner), windows, 0).sum(axis + 1);
  return (sums / (ends - starts).toTypeOf(x).unsqueeze(inner))
      .squeeze(axis + 1);
}

template <int64_t Axes>
static Value importAdaptiveAveragePool(Node &node) {
  Term x = node[0].getOperand();
  SmallVector<Value> counts = node[1].getSizes();
  if (counts.size() == 1)
    counts.assign(Axes, Value(counts.front()));
  SmallVector<int64_t> axes = getAxisRange(getRank(x) - Axes, getRank(x));
  if (llvm::all_of(counts, isOneInteger))
    return x.mean(axes);
  for (auto [axis, count] : llvm::zip(axes, counts))
    x = averageAdaptively(x, axis, count);
  return x;
}

void torch::registerWindowOps(OpRegistry &registry) {
  registry.add("adaptive_avg_pool1d", importAdaptiveAveragePool<1>);
  registry.add("adaptive_avg_pool2d _adaptive_avg_pool2d",
               importAdaptiveAveragePool<2>);
  registry.add("adaptive_avg_pool3d _adaptive_avg_pool3d",
               importAdaptiveAveragePool<3>);
  registry.add("avg_pool1d", importAveragePool<1>);
  registry.add("avg_pool2d", importAveragePool<2>);
  registry.add("avg_pool3d", importAveragePool<3>);
  registry.add("convolution", importConvolution);
  registry.add("max_pool1d max_pool1d_with_indices", importMaxPool<1>);
  registry.add("max_pool2d max_pool2d_with_indices", importMaxPool<2>);
  registry.add("max_pool3d max_pool3d_with_indices", importMaxPool<3>);
}
