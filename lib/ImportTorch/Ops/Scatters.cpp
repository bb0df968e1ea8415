//===- Scatters.cpp -----------------------------------------------------===//
//
// Imports scatters along an axis, and the ops that count or pool with them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Scatters.h"
#include "../OpRegistry.h"
#include "Indexing.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static ReductionAttr getCombiner(Node &node, Reduction kind) {
  return ReductionAttr::get(node.getContext(), kind);
}

/// Without a `kind`, updates replace elements.
static Value scatter(Node &node, std::optional<Reduction> kind) {
  Term given = node[0].getOperand();
  Term indices = asVector(node["index"].getAs(node.getI64Type()));
  if (llvm::is_contained(getTensorType(indices).getShape(), 0))
    return given;
  Term x = requireNonNegative(asVector(given), indices);
  int64_t axis = node["dim"].getAxis(getRank(x));

  // Of a larger source, only the first elements are used.
  Term updates = node[3].getOperand();
  SmallVector<Value> sizes = node.getSizes(indices);
  if (getRank(updates) == 0)
    updates = updates.fill(sizes);
  for (auto [each, size] : llvm::enumerate(sizes))
    updates = updates.slice(static_cast<int64_t>(each), node.index(0), size);

  auto put = [&](Value target, Value values, ReductionAttr combiner) {
    return node.make<ScatterElementsOp>(target, indices, values, axis,
                                        combiner);
  };
  auto finish = [&](Value result) {
    return dropLeadingAxes(node.wrap(result), getRank(given));
  };
  if (!kind)
    return finish(put(x, updates, {}));
  if (x.getElementType().isInteger(1) && kind == Reduction::Sum)
    kind = Reduction::Max;
  x = asNumbers(x);
  updates = asNumbers(updates);
  bool countsInput = !node["include_self"] || node["include_self"].getBool();
  if (!countsInput) {
    // Any one of the updates is neutral for their minimum and maximum.
    Term neutral = kind == Reduction::Min || kind == Reduction::Max
                       ? updates
                       : x.constant(kind == Reduction::Product).fill(sizes);
    x = node.wrap(put(x, neutral, {}));
  }
  return finish(kind == Reduction::Mean
                    ? scatterMean(x, updates, put, countsInput)
                    : put(x, updates, getCombiner(node, *kind)));
}

static Value importScatter(Node &node) {
  if (!node["reduce"])
    return scatter(node, std::nullopt);
  StringRef name = node["reduce"].getString();
  auto kind = llvm::StringSwitch<std::optional<Reduction>>(name)
                  .Cases({"add", "sum"}, Reduction::Sum)
                  .Cases({"multiply", "prod"}, Reduction::Product)
                  .Cases({"amin", "min"}, Reduction::Min)
                  .Cases({"amax", "max"}, Reduction::Max)
                  .Case("mean", Reduction::Mean)
                  .Default(std::nullopt);
  if (!kind)
    node.refuse("cannot reduce by '" + name + "'");
  return scatter(node, kind);
}

static Value importScatterAdd(Node &node) {
  return scatter(node, Reduction::Sum);
}

/// Returns the sum of `weights` at each position below `length`.
static Term sumByPosition(Node &node, Term positions, Term weights,
                          Value length) {
  return Coordinates{{0}, {positions}, 0}.write(
      weights.constant(0).fill(length), weights,
      getCombiner(node, Reduction::Sum));
}

static Term accumulate(Node &node, Term vector) {
  return node.wrap(node.makeOf<ScanOp>(vector.getElementType(), Reduction::Sum,
                                       vector, /*axis=*/0));
}

/// Returns, for each position below `length`, how many of `bounds` it has
/// reached. These go up to `length`.
static Term countBoundsReached(Node &node, Term bounds, Value length) {
  Value room = node.unpackSize(toTerm(node, length) + 1);
  Term marks = sumByPosition(node, bounds, bounds.constant(1), room);
  return accumulate(node, marks.slice(0, node.index(0), length));
}

static Value importRepeatInterleave(Node &node) {
  Term repeats = node[0].getAs(node.getI64Type());
  repeats = requireAll(repeats, repeats >= 0.0, "a count is negative");
  Value total = node.unpackSize(repeats.reduceAll(Reduction::Sum));
  return countBoundsReached(node, accumulate(node, repeats), total);
}

static Value importBincount(Node &node) {
  Term positions = node[0].getAs(node.getI64Type());
  positions = requireNonNegative(positions, positions);
  Term needed = maximum(positions.reduceAll(Reduction::Max), -1) + 1;
  Value length = node.unpackSize(maximum(needed, node["minlength"].getTerm()));
  return sumByPosition(node, positions,
                       node["weights"] ? node["weights"].getOperand()
                                       : positions.constant(1),
                       length);
}

static Value importHistogram(Node &node) {
  Term x = flatten(node[0].getTerm()).toFloat();
  Term low = node["min"].getAs(x.getElementType());
  Term high = node["max"].getAs(x.getElementType());
  Term isOpen = isEqual(low, high);
  low = where(isOpen, x.reduceAll(Reduction::Min), low);
  high = where(isOpen, x.reduceAll(Reduction::Max), high);
  Term margin = isEqual(low, high).toTypeOf(x);
  low = low - margin;
  high = high + margin;
  Term bins = node["bins"].getTerm();
  Term positions = (x - low) * bins.toTypeOf(x) / (high - low);
  return sumByPosition(node, clamp(positions.toTypeOf(bins), 0, bins - 1),
                       ((x >= low) & (x <= high)).toTypeOf(bins),
                       node["bins"].getSize());
}

static SmallVector<Value> importEmbeddingBag(Node &node) {
  enum Mode : uint8_t { Sum, Mean, Max };
  Term indices = node["indices"].getAs(node.getI64Type());
  Term offsets = node["offsets"].getAs(node.getI64Type());
  Term rows =
      node[0].getOperand().gather(requireNonNegative(indices, indices), 0);
  if (Argument weights = node["per_sample_weights"])
    rows = rows * weights.getOperand().unsqueeze(1);

  // One more bag takes what belongs to none.
  Term count = toTerm(node, offsets.getSize(0)) -
               (node["include_last_offset"].getBool() ? 1 : 0);
  Value room = node.unpackSize(count + 1);
  Term bags = countBoundsReached(node, offsets, indices.getSize(0)) - 1;
  bags = where(isEqual(indices, node["padding_idx"].getTerm()), count, bags);

  int64_t mode = node["mode"].getInt();
  Term start =
      rows.constant(mode == Max ? -INFINITY : 0).fill({room, rows.getSize(1)});
  Term pooled = Coordinates{{0}, {bags}, 0}.write(
      start, rows,
      getCombiner(node, mode == Max ? Reduction::Max : Reduction::Sum));
  Term sizes = sumByPosition(node, bags, bags.constant(1), room).unsqueeze(1);
  if (mode == Mean)
    pooled = pooled / maximum(sizes, 1).toTypeOf(pooled);
  if (mode == Max)
    pooled = where(sizes > 0, pooled, 0);
  return {pooled.slice(0, node.index(0), node.unpackSize(count))};
}

static SmallVector<Value> importUniqueConsecutive(Node &node) {
  Term x = node[0].getOperand();
  int64_t axis = node["dim"] ? node["dim"].getAxis(getRank(x)) : 0;
  x = node["dim"] ? asVector(x) : flatten(x);
  Term positions = countUpTo(node, x.getSize(axis));
  Term previous = x.gather(maximum(positions - 1, 0), axis);
  Term differs =
      asNumbers(isEqual(x, previous).apply<NotOp>())
          .reduce(Reduction::Max,
                  dropAxes<int64_t>(getAxisRange(0, getRank(x)), axis),
                  /*keepAxes=*/false);
  Term isFirst = differs.to(node.getI1Type()) | isEqual(positions, 0);
  Term firsts =
      node.wrap(node.makeOf<NonZeroOp>(node.getI64Type(), isFirst)).squeeze(0);
  Term runs = accumulate(node, isFirst.toTypeOf(positions)) - 1;
  SmallVector<Value> results = {x.gather(firsts, axis), nullptr, nullptr};
  if (node["return_inverse"].getBool())
    results[1] = node["dim"] ? runs : runs.reshape(node[0].getShape());
  if (node["return_counts"].getBool())
    results[2] = sumByPosition(node, runs, runs.constant(1), firsts.getSize(0));
  return results;
}

void torch::registerScatterOps(OpRegistry &registry) {
  registry.add("_embedding_bag _embedding_bag_forward_only",
               importEmbeddingBag);
  registry.add("bincount", importBincount);
  registry.add("histc", importHistogram);
  registry.add("repeat_interleave.Tensor", importRepeatInterleave);
  registry.add("scatter scatter_reduce", importScatter);
  registry.addLinear("scatter.src scatter.value", importScatter);
  registry.addLinear("scatter_add", importScatterAdd);
  registry.add("unique_consecutive", importUniqueConsecutive);
}
