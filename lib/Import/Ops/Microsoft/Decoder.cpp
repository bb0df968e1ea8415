//===- Decoder.cpp --------------------------------------------------------===//
//
// Imports the ops of ONNX Runtime's decoders: grouped attention over a cache,
// and rotary embeddings.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../OpRegistry.h"
#include "../Attention.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// Rotates `heads` by the rows of two tables, inputs `cosines` and the next,
/// that `batch x sequence` positions pick.
static Term rotateAt(Node &node, Term heads, Term positions, size_t cosines,
                     Value count, bool isInterleaved) {
  positions = requireAll(positions, positions >= 0.0, "a position is negative");
  auto getRows = [&](size_t table) {
    return getTermOfRank(node, table, 2)
        .gather(positions, 0)
        .toTypeOf(heads)
        .unsqueeze(1);
  };
  Term first = getRows(cosines);
  return rotate(heads, first, getRows(cosines + 1), count, isInterleaved);
}

/// Returns the features that a table of angles rotates.
static Value getRotatedCount(Node &node, size_t table) {
  return node.getProduct(
      {getTermOfRank(node, table, 2).getSize(1), node.index(2)});
}

static Value importRotaryEmbedding(Node &node) {
  requireDefault(node, "is_packed_batching");
  if (node.getFloat("scale", 1) != 1)
    node.refuse("the attribute 'scale' is not supported");
  Value count = node.getInt("rotary_embedding_dim", 0) != 0
                    ? node.index(getCount(node, "rotary_embedding_dim"))
                    : Value();
  Term x = getFloatTerm(node, 0);
  bool isJoined = getRank(x) == 3;
  if (!isJoined) {
    x = getTermOfRank(node, 0, 4).toFloat();
  } else if (count || node.getInt("num_heads", 0) != 0) {
    x = splitHeads(x, node.index(getCount(node, "num_heads")));
  } else {
    Value width = getRotatedCount(node, 2);
    SizeBuilder sizes(node);
    x = splitHeads(
        x, sizes.emit(floorDiv(sizes.getDim(x, 2), sizes.getValue(width))));
  }
  // A single number is the position of the first token.
  Term ids = getTerm(node, 1).to(node.getI64Type());
  Term positions =
      getRank(ids) < 2
          ? (countUpTo(node, x.getSize(2)) + node.getOnlyElement(ids))
                .unsqueeze(0)
          : getTermOfRank(node, 1, 2);
  Term result =
      rotateAt(node, x, positions, 2, count, node.getInt("interleaved", 0));
  return (isJoined ? joinHeads(result) : result).toTypeOf(node.getInput(0));
}

namespace {
enum Input : uint8_t {
  Query,
  Keys,
  Values,
  PastKeys,
  PastValues,
  LastPositions,
  TotalLength,
  Cosines,
  Sines,
  PositionIds,
  ScoreBias,
  HeadSinks
};

/// Where each sequence of a batch stands in the cache. The cache may be longer
/// than any of them, and sequences may differ in length.
class Cache {
public:
  Cache(Node &node, Term queries);

  /// Returns the position of each query, as `batch x sequence`.
  Term getPositions() const { return starts + countUpTo(node, steps); }
  /// Returns the positions at which to rotate queries and keys.
  Term getRotaryPositions() const;
  /// Returns the cache of input `past` with `heads` after each sequence's past,
  /// and zeros after those.
  Term append(Input past, Term heads) const;
  /// Hides the keys that a query does not see.
  void addWindow(Attention &attention) const;

private:
  /// Does what `append` does, wherever the sequences stand. `old` may be null.
  Term scatter(Value old, Term heads) const;

  Node &node;
  Value steps;
  /// The length of the cache after this step.
  Value capacity;
  /// Whether nothing came before, as a scalar.
  Value isFirst;
  /// Whether every sequence fills the cache and gets longer, as an `i1`.
  Value isFull;
  /// Columns, with a row for each sequence.
  Term ends;
  Term starts;
};
} // namespace

Cache::Cache(Node &node, Term queries)
    : node(node), steps(queries.getSize(2)),
      ends(getTerm(node, LastPositions)
               .to(node.getI64Type())
               .reshape({queries.getSize(0), node.index(1)}) +
           1),
      starts(ends) {
  Value total = node.unpackSize(node.getInput(TotalLength));
  Value held = node.hasInput(PastKeys)
                   ? getTermOfRank(node, PastKeys, 4).getSize(2)
                   : node.index(0);
  SizeBuilder sizes(node);
  Size length = sizes.getValue(total);
  Size added = sizes.getValue(steps);
  Size before = sizes.getValue(held);
  capacity = sizes.emit(max(min(length, before + added), before));
  ends = guard(
      sizes, ends, ge(length, added) && le(length, before + added),
      {"a total length of {} does not fit {} new tokens and a cache of {}",
       {length, added, before}});
  // A first prompt starts at 0, and may be padded on the right.
  isFirst = isEqual(toTerm(node, total), toTerm(node, steps));
  starts = where(Term(node, isFirst), 0, ends - toTerm(node, steps));
  starts = requireAll(
      starts, (ends > 0) & (starts >= 0.0) & (ends <= toTerm(node, total)),
      "seqlens_k does not fit total_sequence_length");
  Term isAtEnd =
      isEqual(starts, toTerm(node, held)) &
      isEqual(toTerm(node, capacity), toTerm(node, sizes.emit(before + added)));
  isFull = node.unpackScalar(isAtEnd.toTypeOf(starts).reduceAll(Reduction::Min),
                             node.getI1Type());
}

Term Cache::getRotaryPositions() const {
  if (!node.hasInput(PositionIds))
    return getPositions();
  // Of a first prompt's positions, only the very first counts.
  Term given = getTermOfRank(node, PositionIds, 2);
  Term first = mergeAxes(given, 0).gather(toTerm(node, int64_t(0)), 0);
  return where(Term(node, isFirst), countUpTo(node, steps) + first, given);
}

Term Cache::scatter(Value old, Term heads) const {
  // Each place picks a token out of those of all sequences, or a row of zeros.
  SmallVector<Value> none(3, node.index(0));
  SmallVector<Value> one = none;
  one.front() = node.index(1);
  Term tokens = mergeAxes(heads.transpose({0, 2, 1, 3}), 0);
  Term count = toTerm(node, steps);
  Term offsets = countUpTo(node, capacity) - starts;
  Term firsts = countUpTo(node, heads.getSize(0)).unsqueeze(1) * count;
  Term picks =
      where((offsets >= 0.0) & (offsets < count), firsts + offsets, -1);
  Term added = Term(node, node.pad(tokens, none, one))
                   .gather(picks, 0)
                   .transpose({0, 2, 1, 3});
  if (!old)
    return added;

  SizeBuilder sizes(node);
  SmallVector<Value> before(4, node.index(0));
  SmallVector<Value> after = before;
  after[2] = sizes.emit(sizes.getValue(capacity) - sizes.getDim(old, 2));
  return where((offsets < 0).unsqueeze({1, 3}),
               Term(node, node.pad(old, before, after)), added);
}

Term Cache::append(Input past, Term heads) const {
  if (!node.hasInput(past))
    return scatter(Value(), heads);
  SizeBuilder sizes(node);
  Shape shape = sizes.getShape(heads);
  shape[2] = sizes.getDim(node.getInput(PastKeys), 2);
  Term old = requireShape(sizes, getTermOfRank(node, past, 4), shape,
                          past == PastKeys ? "past_key" : "past_value");
  // The cache keeps its type from step to step.
  Type stored = old.getElementType();
  old = {node, node.roundTo(old, stored)};
  heads = {node, node.roundTo(heads, stored)};

  // The usual case is a concatenation, which a stream does in place.
  auto sizesAfter = llvm::to_vector(frontend::getTensorType(heads).getShape());
  sizesAfter[2] = ShapedType::kDynamic;
  Type type = RankedTensorType::get(sizesAfter, stored);
  auto branch = scf::IfOp::create(node, type, isFull, /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(node);
  auto yield = [&](Value cache) {
    scf::YieldOp::create(node, castTo(node, node.getLoc(), cache, type));
  };
  node.setInsertionPointToEnd(branch.thenBlock());
  yield(node.concat({old, heads}, 2));
  node.setInsertionPointToEnd(branch.elseBlock());
  yield(scatter(old, heads));
  return {node, branch.getResult(0)};
}

void Cache::addWindow(Attention &attention) const {
  Term next = getPositions().unsqueeze({1, 3}) + 1;
  attention.hideFrom(ends.unsqueeze({2, 3}));
  bool isCausal = node.getInt("causal", 1);
  if (isCausal)
    attention.hideFrom(next);
  if (node.getInt("local_window_size", -1) == -1)
    return;
  if (!isCausal)
    node.refuse("local_window_size needs a causal attention");
  attention.hideBefore(next -
                       toTerm(node, getCount(node, "local_window_size")));
}

/// Returns the queries, the keys and the values, which may come as one input.
static SmallVector<Term> getGroupedHeads(Node &node) {
  int64_t count = getCount(node, "num_heads");
  int64_t groups = getCount(node, "kv_num_heads");
  if (count % groups != 0)
    node.refuse("num_heads must be a multiple of kv_num_heads");
  if (node.hasInput(Keys) != node.hasInput(Values))
    node.refuse("needs both key and value, or neither");
  auto getHeads = [&](Input position, int64_t heads) {
    return splitHeads(getTermOfRank(node, position, 3).toFloat(),
                      node.index(heads));
  };
  if (!node.hasInput(Keys))
    return llvm::map_to_vector(
        node.split(getHeads(Query, count + 2 * groups), 1,
                   node.indices({count, groups, groups})),
        [&](Value heads) { return Term(node, heads); });
  SmallVector<Term> heads = {getHeads(Query, count), getHeads(Keys, groups),
                             getHeads(Values, groups)};
  SizeBuilder sizes(node);
  Shape shape = sizes.getShape(heads[Query]);
  shape[1] = sizes.getConstant(groups);
  heads[Keys] = requireShape(sizes, heads[Keys], shape, "key, as heads,");
  heads[Values] = requireShape(sizes, heads[Values], shape, "value, as heads,");
  return heads;
}

static Term getScoreBias(Node &node, Term keys) {
  // The bias may end with the longest sequence, short of the cache's end.
  Term bias = getTermOfRank(node, ScoreBias, 4);
  Value total = node.unpackSize(node.getInput(TotalLength));
  SizeBuilder sizes(node);
  Size given = sizes.getDim(bias, 3);
  bias = guard(sizes, bias, ge(given, sizes.getValue(total)),
               {"attention_bias has {} columns for {} keys",
                {given, sizes.getValue(total)}});
  SmallVector<Value> before(4, node.index(0));
  SmallVector<Value> after = before;
  after.back() = sizes.emit(sizes.getDim(keys, 2) - given);
  return {node, node.pad(bias, before, after)};
}

static void refuseUnsupportedForms(Node &node) {
  requireDefault(node, "qk_output");
  requireDefault(node, "sliding_window_cache");
  for (StringRef name : {"k_quant_type", "v_quant_type"})
    if (node.getString(name, "NONE") != "NONE")
      node.refuse("the attribute '" + name + "' is not supported");
  size_t position = HeadSinks;
  for (StringRef name : {"k_scale", "v_scale", "q_norm_weight", "k_norm_weight",
                         "query_seqlens"})
    requireAbsent(node, ++position, name);
  if (node.hasInput(PastKeys) != node.hasInput(PastValues))
    node.refuse("needs both past_key and past_value, or neither");
}

static SmallVector<Value> importGroupQueryAttention(Node &node) {
  refuseUnsupportedForms(node);
  SmallVector<Term> heads = getGroupedHeads(node);
  Cache cache(node, heads[Query]);
  if (node.getInt("do_rotary", 0)) {
    Term positions = cache.getRotaryPositions();
    for (Input part : {Query, Keys})
      heads[part] = rotateAt(node, heads[part], positions, Cosines,
                             getRotatedCount(node, Cosines),
                             node.getInt("rotary_interleaved", 0));
  }
  Term keys = cache.append(PastKeys, heads[Keys]);
  Term values = cache.append(PastValues, heads[Values]);

  Attention attention{heads[Query], keys, values};
  attention.readScale(node);
  attention.softcap = node.getFloat("softcap", 0);
  cache.addWindow(attention);
  if (node.hasInput(ScoreBias))
    attention.addBias(getScoreBias(node, keys));
  if (node.hasInput(HeadSinks))
    attention.sink = getTermOfRank(node, HeadSinks, 1).alignWithAxis(1, 4);
  else if (node.getInt("smooth_softmax", 0) == 1)
    attention.sink = heads[Query].constant(0);
  Value query = node.getInput(Query);
  return {joinHeads(attention.build()).toTypeOf(query), keys.toTypeOf(query),
          values.toTypeOf(query)};
}

void microsoft::registerDecoderOps(OpRegistry &registry) {
  registry.add(
      {"com.microsoft.GroupQueryAttention",
       1,
       {7, 17},
       {1, 4},
       "causal, do_rotary, k_norm_epsilon, k_quant_type, kv_cache_bit_width, "
       "kv_num_heads, local_window_size, num_heads, q_norm_epsilon, "
       "qk_norm_epsilon, qk_output, rotary_interleaved, scale, "
       "sliding_window_cache, smooth_softmax, softcap, v_quant_type"},
      importGroupQueryAttention,
      "No quantised or sliding cache, norm weights, `query_seqlens` or "
      "`qk_output`. Keys are as many as queries");
  registry.add({"com.microsoft.RotaryEmbedding",
                1,
                {4, 4},
                {1, 1},
                "interleaved, is_packed_batching, num_heads, "
                "rotary_embedding_dim, scale"},
               importRotaryEmbedding, "No `is_packed_batching` or `scale`");
}
