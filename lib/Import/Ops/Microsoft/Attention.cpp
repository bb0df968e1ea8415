//===- Attention.cpp ------------------------------------------------------===//
//
// Imports the attention ops of ONNX Runtime's transformer optimiser.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Attention.h"

#include "../../OpRegistry.h"
#include "../Quantization.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// Returns which keys a mask shows, in a shape that broadcasts against scores.
static Term getVisibleKeys(Node &node, Term mask, Term keys) {
  if (getRank(mask) == 2)
    return mask.unsqueeze({1, 2}) > 0;
  if (getRank(mask) == 3)
    return mask.unsqueeze(1) > 0;
  if (getRank(mask) != 1)
    node.fail("a mask of rank " + Twine(getRank(mask)) + " is not supported");

  // A vector has the end of each sequence, and then perhaps each start.
  SizeBuilder sizes(node);
  Size batch = sizes.getDim(keys, 0);
  Size length = sizes.getDim(mask, 0);
  mask = guard(
      sizes, mask, eq(length, batch) || eq(length, batch * 2),
      {"a mask of {} positions does not fit a batch of {}", {length, batch}});
  Term bounds = Term(node, node.pad(mask, node.index(0),
                                    sizes.emit(max(batch * 2 - length, 0))))
                    .reshape({node.index(2), sizes.emit(batch)});
  auto getBound = [&](int64_t row) {
    return bounds.gather(toTerm(node, row), 0).alignWithAxis(0, 4);
  };
  Term positions = countUpTo(node, keys.getSize(2)).toTypeOf(mask);
  Term isBeforeEnd = positions < getBound(0);
  return isBeforeEnd & (positions >= getBound(1));
}

namespace {
/// The heads of one node. Keys and values include the `past` ones.
struct Heads {
  /// Puts earlier keys and values in front.
  void prepend(Node &node, Term pastKeys, Term pastValues) {
    past = pastKeys.getSize(2);
    keys = {node, node.concat({pastKeys.toTypeOf(keys), keys}, 2)};
    values = {node, node.concat({pastValues.toTypeOf(values), values}, 2)};
  }

  /// Takes the positions of the inputs that mask and that shift the scores.
  Term attend(Node &node, size_t mask, std::optional<size_t> bias) const {
    Attention attention{queries, keys, values};
    attention.zeroRows = ZeroRows::None;
    attention.readScale(node);
    if (bias && node.hasInput(*bias))
      attention.addBias(getTerm(node, *bias));
    // A finite penalty leaves a query that sees no key with an answer.
    if (node.hasInput(mask))
      attention.addBias(
          where(getVisibleKeys(node, getTerm(node, mask), keys), 0,
                queries.constant(node.getFloat("mask_filter_value", -10000))));
    if (node.getInt("unidirectional", 0)) {
      // A lone query sees all keys.
      SizeBuilder sizes(node);
      Size reach =
          select(eq(sizes.getDim(queries, 2), 1), sizes.getDim(keys, 2),
                 past ? sizes.getValue(past) : sizes.getConstant(0));
      attention.hideFrom(countUpTo(node, queries.getSize(2)).unsqueeze(1) +
                         toTerm(node, sizes.emit(reach + 1)));
    }
    return joinHeads(attention.build());
  }

  Term queries;
  Term keys;
  Term values;
  Value past = nullptr;
};
} // namespace

/// Returns where the queries, the keys and the values begin along an axis of
/// `total` features, and then its end.
static SmallVector<Value> getProjectionBounds(Node &node, Term &weights) {
  SizeBuilder sizes(node);
  Size total = sizes.getDim(weights, 1);
  Shape widths(3, floorDiv(total, 3));
  SmallVector<int64_t> given =
      node.getInts("qkv_hidden_sizes", ArrayRef<int64_t>());
  if (!given.empty() &&
      (given.size() != 3 || llvm::any_of(given, [](int64_t width) {
         return width < 1 || width > kMaxSize;
       })))
    node.refuse("qkv_hidden_sizes must be three positive sizes");
  for (auto [width, size] : llvm::zip(widths, given))
    width = sizes.getConstant(size);
  Shape bounds = {sizes.getConstant(0)};
  for (Size width : widths)
    bounds.push_back(bounds.back() + width);
  weights = guard(
      sizes, weights, eq(bounds.back(), total),
      SizeMessage("weights of {} columns do not make projections of ", total)
          << widths);
  return sizes.emit(bounds);
}

namespace {
/// Where Attention or QAttention has its optional inputs.
struct AttentionInputs {
  size_t mask;
  size_t past;
  std::optional<size_t> bias;
};
} // namespace

/// Cuts out the columns of a projection's parameter, unless all share it.
using Cut = function_ref<Term(Term)>;

/// Imports an attention that projects its input. `project` gives the projection
/// by some columns of `weights`, without the bias of input 2.
static SmallVector<Value>
attendToProjections(Node &node, Term weights, AttentionInputs inputs,
                    Type resultType,
                    function_ref<Term(Term weights, Cut)> project) {
  requireDefault(node, "do_rotary");
  requireDefault(node, "past_present_share_buffer");
  SmallVector<Value> bounds = getProjectionBounds(node, weights);
  auto getHeads = [&](size_t part) {
    auto cut = [&](Term columns) {
      return getRank(columns) == 0
                 ? columns
                 : columns.slice(getRank(columns) - 1, bounds[part],
                                 bounds[part + 1]);
    };
    Term rows = project(cut(weights), cut);
    if (node.hasInput(2)) {
      SizeBuilder sizes(node);
      rows = rows + cut(requireShape(sizes, getTerm(node, 2),
                                     sizes.getDim(weights, 1), "bias"))
                        .toTypeOf(rows);
    }
    return splitHeads(rows, node.index(getCount(node, "num_heads")));
  };
  Heads heads{getHeads(0), getHeads(1), getHeads(2)};
  if (node.hasInput(inputs.past)) {
    Term past = getTermOfRank(node, inputs.past, 5);
    SmallVector<Value> halves = node.split(past, 0, node.indices({1, 1}));
    heads.prepend(node, Term(node, halves[0]).squeeze(0),
                  Term(node, halves[1]).squeeze(0));
  }
  SmallVector<Value> results = {
      heads.attend(node, inputs.mask, inputs.bias).to(resultType)};
  if (node.hasOutput(1))
    results.push_back(node.convert(
        node.concat({heads.keys.unsqueeze(0), heads.values.unsqueeze(0)}, 0),
        resultType));
  return results;
}

static SmallVector<Value> importAttention(Node &node) {
  requireAbsent(node, 6, "past_sequence_length");
  Term input = getTermOfRank(node, 0, 3);
  return attendToProjections(
      node, getTermOfRank(node, 1, 2), {/*mask=*/3, /*past=*/4, /*bias=*/5},
      input.getElementType(),
      [&](Term weights, Cut) { return matmul(input, weights).toFloat(); });
}

static SmallVector<Value> importQAttention(Node &node) {
  getTermOfRank(node, 0, 3);
  Term weights = getTermOfRank(node, 1, 2);
  Term input = getCentred(node, 0, /*zeroPosition=*/6, kPerTensor);
  Term inputScale = getParameter(node, 3, input, kPerTensor);
  Term scales =
      inputScale.toFloat() * getParameter(node, 4, weights, 1).toFloat();
  return attendToProjections(
      node, getCentred(node, 1, /*zeroPosition=*/7, 1),
      {/*mask=*/5, /*past=*/8, std::nullopt}, inputScale.getElementType(),
      [&](Term columns, Cut cut) {
        return matmul(input, columns).toTypeOf(scales) * cut(scales);
      });
}

static SmallVector<Value> importMultiHeadAttention(Node &node) {
  enum Input : uint8_t {
    Query,
    Key,
    Values,
    Bias,
    Mask,
    ScoreBias,
    PastKey,
    PastValue
  };
  requireAbsent(node, 8, "past_sequence_length");
  requireAbsent(node, 9, "cache_indirection");
  if (!node.hasInput(Key) || !node.hasInput(Values))
    node.refuse("packed queries, keys and values are not supported");
  if (node.hasInput(PastKey) != node.hasInput(PastValue))
    node.refuse("needs both past_key and past_value, or neither");

  // Keys and values of rank 4 are heads from an earlier call, bias included.
  bool areCached = getRank(node.getInput(Key)) == 4;
  SmallVector<Term> parts = {
      getTermOfRank(node, Query, 3).toFloat(),
      getTermOfRank(node, Key, areCached ? 4 : 3).toFloat(),
      getTermOfRank(node, Values, areCached ? 4 : 3).toFloat()};
  SmallVector<Value> biases;
  if (node.hasInput(Bias))
    biases = node.split(getTermOfRank(node, Bias, 1).toTypeOf(parts[0]), 0,
                        llvm::map_to_vector(parts, [&](Term part) {
                          return getRank(part) == 3
                                     ? part.getSize(2)
                                     : node.getProduct(
                                           {part.getSize(1), part.getSize(3)});
                        }));
  for (auto [position, part] : llvm::enumerate(parts))
    if (getRank(part) == 3)
      part = splitHeads(biases.empty() ? part : part + biases[position],
                        node.index(getCount(node, "num_heads")));

  Heads heads{parts[0], parts[1], parts[2]};
  if (node.hasInput(PastKey))
    heads.prepend(node, getTermOfRank(node, PastKey, 4),
                  getTermOfRank(node, PastValue, 4));
  Value query = node.getInput(Query);
  return {heads.attend(node, Mask, ScoreBias).toTypeOf(query),
          heads.keys.toTypeOf(query), heads.values.toTypeOf(query)};
}

void microsoft::registerAttentionOps(OpRegistry &registry) {
  constexpr StringLiteral kLimits =
      "No `do_rotary`, `past_present_share_buffer` or mask of rank 4";
  registry.add(
      {"com.microsoft.Attention",
       1,
       {2, 7},
       {1, 2},
       "do_rotary, mask_filter_value, num_heads, past_present_share_buffer, "
       "qkv_hidden_sizes, rotary_embedding_dim, scale, unidirectional"},
      importAttention, kLimits);
  registry.add({"com.microsoft.MultiHeadAttention",
                1,
                {1, 10},
                {1, 4},
                "mask_filter_value, num_heads, scale, unidirectional"},
               importMultiHeadAttention,
               "No packed inputs, `past_sequence_length`, `cache_indirection` "
               "or output `qk`");
  registry.add({"com.microsoft.QAttention",
                1,
                {5, 9},
                {1, 2},
                "do_rotary, mask_filter_value, num_heads, "
                "past_present_share_buffer, scale, unidirectional"},
               importQAttention, kLimits);
}
