//===- Normalization.cpp --------------------------------------------------===//
//
// Imports ONNX Runtime's layer norms, with the sums in front of them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../OpRegistry.h"
#include "../Formulas.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static constexpr float kDefaultEpsilon = 1e-12F;

namespace {
struct Normalized {
  Term result;
  Term mean;
  Term inverseDeviation;
};
} // namespace

/// Normalises `x` from `axis` on, and scales it by input `scale`. Unless it
/// `centres`, the mean counts as 0.
static Normalized normalize(Node &node, Term x, int64_t axis, bool centres,
                            size_t scale, float epsilon) {
  SmallVector<int64_t> axes =
      getAxisRange(node.normalizeAxis(axis, getRank(x)), getRank(x));
  Term mean = x.mean(axes);
  Term centred = centres ? x - mean : x;
  Term deviation =
      sqrt(square(centred).mean(axes) + node.getFloat("epsilon", epsilon));
  Term inverse = x.constant(1) / deviation;
  Term scaled = centred * inverse;
  return {scaled * broadcastOnto(getTerm(node, scale).toTypeOf(x), x),
          centres ? mean : x.constant(0).fill(node.getSizes(mean)), inverse};
}

static SmallVector<Value> importSimplifiedLayerNormalization(Node &node) {
  Normalized norm =
      normalize(node, getFloatTerm(node, 0), node.getInt("axis", -1),
                /*centres=*/false, /*scale=*/1, 1e-5F);
  return {norm.result.toTypeOf(node.getInput(1)),
          norm.inverseDeviation.to(
              getTypeAttribute(node, "stash_type", node.getF32Type()))};
}

/// The simplified form has no `beta` in front of its bias.
template <bool Centres>
static SmallVector<Value> importSkipLayerNormalization(Node &node) {
  Term x = getFloatTerm(node, 0);
  Term sum = addInput(node, x + broadcastOnto(getTerm(node, 1).toTypeOf(x), x),
                      Centres ? 4 : 3);
  Normalized norm =
      normalize(node, sum, -1, Centres, /*scale=*/2, kDefaultEpsilon);
  Term result = Centres ? addInput(node, norm.result, 3) : norm.result;
  Value input = node.getInput(0);
  return {result.toTypeOf(input), norm.mean.to(node.getF32Type()),
          norm.inverseDeviation.to(node.getF32Type()), sum.toTypeOf(input)};
}

static SmallVector<Value> importEmbedLayerNormalization(Node &node) {
  enum Input : uint8_t {
    Ids,
    SegmentIds,
    Words,
    Positions,
    Segments,
    Gamma,
    Beta,
    Mask,
    PositionIds
  };
  if (node.hasInput(SegmentIds) != node.hasInput(Segments))
    node.refuse("needs both segment_ids and segment_embedding, or neither");
  auto lookUp = [&](Input table, Input position) {
    Term ids = getTermOfRank(node, position, 2);
    ids = requireAll(ids, ids >= 0.0, "an id is negative");
    return getTermOfRank(node, table, 2).gather(ids, 0).toFloat();
  };
  Term sum = lookUp(Words, Ids);
  auto add = [&](Term rows) { sum = sum + broadcastOnto(rows, sum); };
  add(node.hasInput(PositionIds)
          ? lookUp(Positions, PositionIds)
          : getTermOfRank(node, Positions, 2)
                .gather(countUpTo(node, sum.getSize(1)), 0)
                .toFloat());
  if (node.hasInput(Segments))
    add(lookUp(Segments, SegmentIds));
  Term result = addInput(
      node,
      normalize(node, sum, -1, /*centres=*/true, Gamma, kDefaultEpsilon).result,
      Beta);

  Type integer = node.getI32Type();
  Value lengths = node.hasInput(Mask)
                      ? Value(isEqual(getTermOfRank(node, Mask, 2), 1)
                                  .to(integer)
                                  .sum(1, /*keepAxes=*/false))
                      : node.fill(integer, 0, sum.getSize(0));
  Value words = node.getInput(Words);
  return {result.toTypeOf(words), lengths, sum.toTypeOf(words)};
}

void microsoft::registerNormalizationOps(OpRegistry &registry) {
  registry.add({"com.microsoft.EmbedLayerNormalization",
                1,
                {7, 9},
                {1, 3},
                "epsilon, mask_index_type"},
               importEmbedLayerNormalization);
  registry.add(
      {"com.microsoft.SkipLayerNormalization", 1, {3, 5}, {1, 4}, "epsilon"},
      importSkipLayerNormalization<true>);
  registry.add({"com.microsoft.SkipSimplifiedLayerNormalization",
                1,
                {3, 4},
                {1, 4},
                "epsilon"},
               importSkipLayerNormalization<false>);
  registry.add({"SimplifiedLayerNormalization",
                1,
                {2, 2},
                {1, 2},
                "axis, epsilon, stash_type"},
               importSimplifiedLayerNormalization);
}
