//===- Attention.cpp ------------------------------------------------------===//
//
// Imports attention and rotary embeddings.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Attention.h"

#include "../OpRegistry.h"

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

void Attention::readScale(Node &node) {
  if (float given = node.getFloat("scale", 0); given != 0)
    scale = given;
}

void Attention::hideBefore(Term position) {
  first = first ? maximum(position, first) : position;
}

void Attention::hideFrom(Term position) {
  end = end ? minimum(position, end) : position;
}

void Attention::addBias(Term term) {
  term = term.toTypeOf(queries);
  bias = bias ? term + bias : term;
}

Term Attention::build() const {
  TensorBuilder &builder = queries.getBuilder();
  auto match = [&](Value real) {
    return real ? builder.convert(real, queries.getElementType()) : real;
  };
  return {builder, builder.make<AttentionOp>(
                       queries, match(keys), match(values), mask, match(bias),
                       first, end, match(sink),
                       scale ? builder.getF64FloatAttr(*scale) : nullptr,
                       softcap > 0 ? builder.getF64FloatAttr(softcap) : nullptr,
                       /*masked_score=*/nullptr, zeroRows)};
}

static void addMask(Node &node, Attention &attention, Term mask) {
  bool isBoolean = mask.getElementType().isInteger(1);
  if (!isBoolean)
    mask = mask.toTypeOf(attention.queries);
  int64_t rank = getRank(mask);
  if (node.getOpset() >= 24 && rank > 0) {
    // Keys beyond the end of the mask take no part.
    SizeBuilder sizes(node);
    Size missing =
        sizes.getDim(attention.keys, 2) - sizes.getDim(mask, rank - 1);
    SmallVector<Value> before(rank, node.index(0));
    SmallVector<Value> after = before;
    after.back() = sizes.emit(max(missing, 0));
    mask = {node, node.pad(mask, before, after, PadMode::Constant,
                           mask.constant(isBoolean ? 0 : -INFINITY))};
  }
  (isBoolean ? attention.mask : attention.bias) = mask;
}

/// Returns how far a query sees to one side, or nothing if there is no limit.
static std::optional<int64_t> getWindowSize(Node &node, StringRef name) {
  int64_t size = node.getInt(name, -1);
  if (size < -1)
    node.refuse(name + " cannot be " + Twine(size));
  return size < 0 ? std::nullopt : std::optional(std::min(size, 2 * kMaxSize));
}

/// Applies causality, the window and the lengths of padded keys.
static void addWindow(Node &node, Attention &attention) {
  Value count = attention.queries.getSize(2);
  // The position of each query among the keys.
  Term queries = countUpTo(node, count).unsqueeze(1);
  if (node.hasInput(4))
    queries = queries + toTerm(node, getTerm(node, 4).getSize(2));
  if (node.hasInput(6)) {
    Term lengths = getTerm(node, 6).alignWithAxis(0, 4);
    attention.hideFrom(lengths);
    if (!node.hasInput(4))
      queries = queries + (lengths - toTerm(node, count));
  }
  std::optional<int64_t> right = getWindowSize(node, "right_window_size");
  if (node.getInt("is_causal", 0))
    right = 0;
  if (right)
    attention.hideFrom(queries + toTerm(node, *right + 1));
  if (std::optional<int64_t> left = getWindowSize(node, "left_window_size"))
    attention.hideBefore(queries - toTerm(node, *left));
}

/// Returns the scores at a stage: scaled, capped, masked or after the softmax.
static Term spellOutScores(Node &node, const Attention &attention,
                           int64_t stage) {
  Term queries = attention.queries;
  Term keys = attention.keys.toTypeOf(queries).transpose({0, 1, 3, 2});
  Term scores = mergeAxes(
      matmul(splitAxis(queries, 1, keys.getSize(1)), keys.unsqueeze(2)), 1);
  scores =
      attention.scale
          ? scores * *attention.scale
          : scores / sqrt(toTerm(node, queries.getSize(3)).toTypeOf(scores));
  if (stage >= 1 && attention.softcap > 0)
    scores = tanh(scores / attention.softcap) * attention.softcap;
  if (stage < 2)
    return scores;

  // A key stays hidden even if its score is NaN or infinite.
  auto fit = [&](Value operand) {
    return broadcastOnto({node, operand}, scores);
  };
  Term positions = countUpTo(node, keys.getSize(3));
  if (attention.bias) {
    Term bias = fit(attention.bias).toTypeOf(scores);
    scores = where(isEqual(bias, -INFINITY), bias, scores + bias);
  }
  if (attention.mask)
    scores = where(fit(attention.mask), scores, -INFINITY);
  if (attention.first)
    scores = where(positions >= fit(attention.first), scores, -INFINITY);
  if (attention.end)
    scores = where(positions < fit(attention.end), scores, -INFINITY);
  if (stage < 3)
    return scores;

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
  if (node.getInt("softmax_precision", 0) == proto::TensorProto::DOUBLE)
    queries = queries.to(node.getF64Type());
  Attention attention{queries, getWithPast(1, 4), getWithPast(2, 5)};
  if (node.hasAttribute("scale"))
    attention.scale = node.getFloat("scale");
  attention.softcap = node.getFloat("softcap", 0);
  if (node.hasInput(3))
    addMask(node, attention, getTerm(node, 3));
  addWindow(node, attention);

  SmallVector<Value> results = {restoreForm(node, attention.build()),
                                attention.keys, attention.values};
  if (node.hasOutput(3))
    results.push_back(
        spellOutScores(node, attention, stage).toTypeOf(node.getInput(0)));
  return results;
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
