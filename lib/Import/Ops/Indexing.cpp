//===- Indexing.cpp -------------------------------------------------------===//
//
// Imports ops that read or write elements by position.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Scatters.h"
#include "Formulas.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

template <typename OpT>
static Value importGather(Node &node) {
  Value input = node.getInput(0);
  return node.make<OpT>(input, node.getInput(1),
                        node.getAxis(getRank(input), 0));
}

/// Takes apart the last axis of `indices`, which must have size `count`.
static SmallVector<Value> splitCoordinates(Node &node, Value indices,
                                           int64_t count) {
  if (count < 1 || count > getRank(node.getInput(0)))
    node.fail("cannot take " + Twine(count) + " coordinates in " +
              toString(node.getInput(0).getType()));
  int64_t last = getRank(indices) - 1;
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t position) {
    // The last slice takes all the rest, so that the squeeze checks the size.
    Value end = node.index(position + 1 < count ? position + 1 : kMaxSize);
    return node.squeeze(node.slice(indices, last, node.index(position), end),
                        last);
  });
}

static Value getCoordinates(Node &node) {
  Value indices = node.getInput(1);
  if (getRank(indices) == 0)
    node.fail("needs indices of rank 1 or more");
  return indices;
}

static Value importGatherND(Node &node) {
  Value input = node.getInput(0);
  Value indices = getCoordinates(node);
  int64_t batchAxes = node.getInt("batch_dims", 0);
  if (batchAxes < 0 || batchAxes >= getRank(input))
    node.fail("batch_dims cannot be " + Twine(batchAxes) + " for " +
              toString(input.getType()));
  int64_t count =
      node.specialize(node.getSize(indices, -1), 1, getRank(input) - batchAxes,
                      "the last size of the indices");
  return node.make<GatherNDOp>(input, splitCoordinates(node, indices, count),
                               batchAxes);
}

/// Returns null where updates replace elements.
static ReductionAttr getCombiner(Node &node) {
  StringRef name = node.getString("reduction", "none");
  if (name == "none")
    return {};
  auto kind = llvm::StringSwitch<std::optional<Reduction>>(name)
                  .Case("add", Reduction::Sum)
                  .Case("mul", Reduction::Product)
                  .Case("min", Reduction::Min)
                  .Case("max", Reduction::Max)
                  .Case("mean", Reduction::Mean)
                  .Default(std::nullopt);
  if (!kind)
    node.refuse("reduction cannot be '" + name + "'");
  return ReductionAttr::get(node.getContext(), *kind);
}

static Value buildScatter(Node &node, Value input, Scatter scatter) {
  Term updates = getTerm(node, 2);
  ReductionAttr combiner = getCombiner(node);
  if (!combiner || combiner.getValue() != Reduction::Mean)
    return scatter(input, updates, combiner);
  return scatterMean({node, input}, updates, scatter, /*countsInput=*/true)
      .toTypeOf(input);
}

static Value importScatterElements(Node &node) {
  Value input = node.getInput(0);
  Value indices = node.getInput(1);
  if (getRank(indices) != getRank(input))
    node.fail("needs indices of rank " + Twine(getRank(input)) + ", but has " +
              toString(indices.getType()));
  int64_t axis = node.getAxis(getRank(input), 0);
  return buildScatter(node, input,
                      [&](Value target, Value updates, ReductionAttr combiner) {
                        return node.make<ScatterElementsOp>(
                            target, indices, updates, axis, combiner);
                      });
}

static Value importScatterND(Node &node) {
  Value input = node.getInput(0);
  Value indices = getCoordinates(node);
  int64_t count =
      getRank(input) + getRank(indices) - 1 - getRank(node.getInput(2));
  // No coordinates address the whole input, as 0 does along a new axis.
  SmallVector<int64_t> added;
  if (count == 0) {
    SmallVector<Value> low(getRank(indices), node.index(0));
    SmallVector<Value> high = low;
    high.back() = node.index(1);
    indices = node.pad(indices, low, high);
    added.push_back(0);
    count = 1;
  }
  SmallVector<Value> coordinates = splitCoordinates(node, indices, count);
  auto scatter = [&](Value target, Value updates, ReductionAttr combiner) {
    return node.make<ScatterNDOp>(target, coordinates, updates, combiner);
  };
  return node.squeeze(buildScatter(node, node.unsqueeze(input, added), scatter),
                      added);
}

template <Reduction Kind>
static Value importScan(Node &node) {
  Value input = node.getInput(0);
  int64_t axis =
      node.specializeAxis(node.unpackSize(node.getInput(1)), getRank(input));
  return node.makeOf<ScanOp>(getElementTypeOrSelf(input), Kind, input, axis,
                             node.getInt("exclusive", 0) != 0,
                             node.getInt("reverse", 0) != 0);
}

static Value importRoiAlign(Node &node) {
  StringRef mode = node.getString("mode", "avg");
  if (mode != "avg" && mode != "max")
    node.refuse("mode cannot be '" + mode + "'");
  StringRef coordinates = node.getString(
      "coordinate_transformation_mode",
      node.getOpset() >= 16 ? "half_pixel" : "output_half_pixel");
  if (coordinates != "half_pixel" && coordinates != "output_half_pixel")
    node.refuse("coordinate_transformation_mode cannot be '" + coordinates +
                "'");
  SmallVector<int64_t> bins = {node.getInt("output_height", 1),
                               node.getInt("output_width", 1)};
  return node.make<RoiAlignOp>(
      node.getInput(0), node.getInput(1), node.getInput(2), bins,
      APFloat(node.getFloat("spatial_scale", 1)),
      mode == "avg" ? Reduction::Mean : Reduction::Max,
      node.getInt("sampling_ratio", 0), coordinates == "half_pixel");
}

static Value importMaxRoiPool(Node &node) {
  Value regions = node.getInput(1);
  Value one = node.index(1);
  Value images = node.squeeze(node.slice(regions, 1, node.index(0), one), 1);
  Value boxes = node.slice(regions, 1, one, node.index(kMaxSize));
  return node.make<RoiPoolOp>(
      node.getInput(0), boxes, node.convert(images, node.getI64Type()),
      node.getInts("pooled_shape"), APFloat(node.getFloat("spatial_scale", 1)));
}

void onnx::registerIndexingOps(OpRegistry &registry) {
  registry.add("CumProd", importScan<Reduction::Product>);
  registry.add("CumSum", importScan<Reduction::Sum>);
  registry.add("Gather", importGather<GatherOp>);
  registry.add("GatherElements", importGather<GatherElementsOp>);
  registry.add("GatherND", importGatherND);
  registry.add("MaxRoiPool", importMaxRoiPool);
  registry.add("RoiAlign", importRoiAlign);
  registry.add("Scatter", importScatterElements);
  registry.add("ScatterElements", importScatterElements);
  registry.add("ScatterND", importScatterND);
}
