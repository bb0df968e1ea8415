//===- Attention.cpp ------------------------------------------------------===//
//
// Imports attention and rotary embeddings.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Attention.h"

#include "../OpRegistry.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// Swaps the axes of the heads and of the sequence.
static constexpr int64_t kSwapHeads[] = {0, 2, 1, 3};

Term onnx::splitHeads(Term rows, Value count) {
  return splitAxis(rows, 2, count).transpose(kSwapHeads);
}

Term onnx::joinHeads(Term heads) {
  return mergeAxes(heads.transpose(kSwapHeads), 2);
}

/// Returns an input as `batch x heads x sequence x width`. Of rank 3, it is
/// `batch x sequence x (heads * width)`.
static Term getHeads(Node &node, size_t position, StringRef countName) {
  if (getRank(node.getInput(position)) != 3)
    return getTermOfRank(node, position, 4);
  return splitHeads(getTerm(node, position),
                    node.index(getCount(node, countName)));
}

/// Returns heads in the form and the element type of input 0.
static Value restoreForm(Node &node, Term heads) {
  Value input = node.getInput(0);
  heads = heads.toTypeOf(input);
  return getRank(input) == 3 ? joinHeads(heads) : heads;
}

Term onnx::multiplyHeads(Term lhs, Term rhs) {
  if (isEqualConstantIntOrValue(lhs.getSize(1), rhs.getSize(1)))
    return matmul(lhs, rhs);
  Term groups = splitAxis(lhs, 1, rhs.getSize(1));
  return mergeAxes(matmul(groups, rhs.unsqueeze(2)), 1);
}

Term onnx::scoreKeys(Term queries, Term keys, std::optional<float> scale) {
  Term scores =
      multiplyHeads(queries, keys.toTypeOf(queries).transpose({0, 1, 3, 2}));
  if (scale)
    return scores * *scale;
  Term width = toTerm(queries.getBuilder(), queries.getSize(3));
  return scores / sqrt(width.toTypeOf(scores));
}

static Term applyMask(Node &node, Term scores, Term mask) {
  bool isBoolean = mask.getElementType().isInteger(1);
  if (!isBoolean)
    mask = mask.toTypeOf(scores);
  int64_t rank = getRank(mask);
  if (node.getOpset() >= 24 && rank > 0) {
    // Keys beyond the end of the mask take no part.
    SizeBuilder sizes(node);
    Size missing = sizes.getDim(scores, 3) - sizes.getDim(mask, rank - 1);
    SmallVector<Value> before(rank, node.index(0));
    SmallVector<Value> after = before;
    after.back() = sizes.emit(max(missing, 0));
    mask = {node, node.pad(mask, before, after, PadMode::Constant,
                           mask.constant(isBoolean ? 0 : -INFINITY))};
  }
  mask = broadcastOnto(mask, scores);
  // A key stays hidden even if its score is NaN or infinite.
  return isBoolean ? where(mask, scores, -INFINITY)
                   : where(isEqual(mask, -INFINITY), mask, scores + mask);
}

/// Returns how far a query sees to one side, or nothing if there is no limit.
static std::optional<int64_t> getWindowSize(Node &node, StringRef name) {
  int64_t size = node.getInt(name, -1);
  if (size < -1)
    node.refuse(name + " cannot be " + Twine(size));
  return size < 0 ? std::nullopt : std::optional(std::min(size, 2 * kMaxSize));
}

/// Applies the mask, causality, the window and the lengths of padded keys.
static Term excludeKeys(Node &node, Term scores) {
  if (node.hasInput(3))
    scores = applyMask(node, scores, getTerm(node, 3));
  Term keys = countUpTo(node, scores.getSize(3));
  // The position of each query among the keys.
  Term queries = countUpTo(node, scores.getSize(2)).unsqueeze(1);
  if (node.hasInput(4))
    queries = queries + toTerm(node, getTerm(node, 4).getSize(2));
  if (node.hasInput(6)) {
    Term lengths = broadcastOnto(getTerm(node, 6).alignWithAxis(0, 4), scores);
    scores = where(keys < lengths, scores, -INFINITY);
    if (!node.hasInput(4))
      queries = queries + (lengths - toTerm(node, scores.getSize(2)));
  }
  std::optional<int64_t> right = getWindowSize(node, "right_window_size");
  if (node.getInt("is_causal", 0))
    right = 0;
  if (right)
    scores = where(keys <= queries + toTerm(node, *right), scores, -INFINITY);
  if (std::optional<int64_t> left = getWindowSize(node, "left_window_size"))
    scores = where(keys >= queries - toTerm(node, *left), scores, -INFINITY);
  return scores;
}

Term onnx::weighKeys(Term scores) {
  Term largest = scores.reduce(Reduction::Max, 3);
  Term isBlind = isEqual(largest, -INFINITY);
  Term powers = exp(scores - where(isBlind, 0, largest));
  return powers / where(isBlind, 1, powers.sum(3));
}

static SmallVector<Value> importAttention(Node &node) {
  if (node.hasInput(4) != node.hasInput(5))
    node.refuse("needs both past_key and past_value, or neither");
  int64_t stage = node.getInt("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3)
    node.refuse("qk_matmul_output_mode cannot be " + Twine(stage));
  auto getWithPast = [&](size_t position, size_t pastPosition) {
    Term heads = getHeads(node, position, "kv_num_heads");
    return node.hasInput(pastPosition)
               ? Term(node,
                      node.concat({node.getInput(pastPosition), heads}, 2))
               : heads;
  };
  Term queries = getHeads(node, 0, "q_num_heads").toFloat();
  Term keys = getWithPast(1, 4);
  Term values = getWithPast(2, 5);

  Term scores = scoreKeys(queries, keys,
                          node.hasAttribute("scale")
                              ? std::optional(node.getFloat("scale"))
                              : std::nullopt);
  float cap = node.getFloat("softcap", 0);
  Term capped = cap > 0 ? tanh(scores / cap) * cap : scores;
  Term masked = excludeKeys(node, capped);
  bool isPrecise =
      node.getInt("softmax_precision", 0) == proto::TensorProto::DOUBLE;
  Term weights = weighKeys(isPrecise ? masked.to(node.getF64Type()) : masked)
                     .toTypeOf(scores);

  Term result = multiplyHeads(weights, values.toTypeOf(weights));
  std::array stages = {scores, capped, masked, weights};
  return {restoreForm(node, result), keys, values,
          stages[stage].toTypeOf(node.getInput(0))};
}

Term onnx::rotate(Term heads, Term cosines, Term sines, Value count,
                  bool isInterleaved) {
  TensorBuilder &builder = heads.getBuilder();
  SizeBuilder sizes(builder);
  Size width = sizes.getDim(heads, 3);
  Size rotated = count ? sizes.getValue(count) : width;
  Size pairs = sizes.getDim(cosines, getRank(cosines) - 1);
  Term x = guard(sizes, heads, eq(pairs * 2, rotated) && le(rotated, width),
                 {"cannot rotate {} of {} features by {} angles",
                  {rotated, width, pairs}});

  Value end = sizes.emit(rotated);
  Value half = sizes.emit(floorDiv(rotated, 2));
  Value step = builder.index(isInterleaved ? 2 : 1);
  Term first = x.slice(3, builder.index(0), isInterleaved ? end : half, step);
  Term second = x.slice(3, isInterleaved ? builder.index(1) : half, end, step);
  cosines = broadcastOnto(cosines, first);
  sines = broadcastOnto(sines, first);
  Term real = first * cosines - second * sines;
  Term imaginary = first * sines + second * cosines;

  SmallVector<Value> parts = {real, imaginary};
  if (isInterleaved)
    parts = {mergeAxes(
        {builder,
         builder.concat({real.unsqueeze(4), imaginary.unsqueeze(4)}, 4)},
        3)};
  if (rotated != width)
    parts.push_back(x.slice(3, end, x.getSize(3)));
  return {builder, builder.concat(parts, 3)};
}

static Value importRotaryEmbedding(Node &node) {
  Term x = getHeads(node, 0, "num_heads").toFloat();
  auto getTable = [&](size_t position) {
    Term table = node.hasInput(3) ? getTermOfRank(node, position, 2)
                                        .gather(getTermOfRank(node, 3, 2), 0)
                                  : getTermOfRank(node, position, 3);
    return table.toTypeOf(x).unsqueeze(1);
  };
  Term cosines = getTable(1);
  Term sines = getTable(2);
  Value count = node.getInt("rotary_embedding_dim", 0) != 0
                    ? node.index(getCount(node, "rotary_embedding_dim"))
                    : Value();
  return restoreForm(
      node, rotate(x, cosines, sines, count, node.getInt("interleaved", 0)));
}

void onnx::registerAttentionOps(OpRegistry &registry) {
  registry.add("Attention", importAttention);
  registry.add("RotaryEmbedding", importRotaryEmbedding);
}
