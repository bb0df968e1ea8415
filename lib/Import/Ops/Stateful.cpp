//===- Stateful.cpp -------------------------------------------------------===//
//
// Imports the ops of language models that pass a state from call to call.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Formulas.h"
#include "Loops.h"
#include "Sequence.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

//===----------------------------------------------------------------------===//
// CausalConvWithState
//===----------------------------------------------------------------------===//

/// Convolves each channel of `samples` with its row of `taps`. `dyn.conv` needs
/// a static number of groups, and at least one result.
static Term convolveChannels(Node &node, SizeBuilder &sizes, Term samples,
                             Term taps, int64_t dilation, Size length) {
  // Up to this many taps are a sum of slices, whose reads are consecutive.
  constexpr int64_t kMaxUnrolledTaps = 16;
  int64_t count = getTensorType(taps).getDimSize(1);
  if (count < 1 || count > kMaxUnrolledTaps) {
    Term starts = countUpTo(node, taps.getSize(1)) * toTerm(node, dilation);
    Term positions = starts.unsqueeze(1) + countUpTo(node, sizes.emit(length));
    return (samples.gather(positions, 2) * taps.unsqueeze(2))
        .sum(2, /*keepAxes=*/false);
  }
  auto applyTap = [&](int64_t tap) {
    Term shifted = samples.slice(2, node.index(tap * dilation),
                                 sizes.emit(length + tap * dilation));
    return shifted * taps.slice(1, node.index(tap), node.index(tap + 1));
  };
  Term sum = applyTap(0);
  for (int64_t tap : llvm::seq<int64_t>(1, count))
    sum = sum + applyTap(tap);
  return sum;
}

static SmallVector<Value> importCausalConvWithState(Node &node) {
  StringRef activation = node.getString("activation", "none");
  if (!llvm::is_contained({"none", "silu", "swish"}, activation))
    node.refuse("the activation '" + activation + "' is not known");
  int64_t dilation =
      node.hasAttribute("dilation") ? getCount(node, "dilation") : 1;
  Term input = getTermOfRank(node, 0, 3);
  Term weight = getTermOfRank(node, 1, 3);
  Value bias = node.getOptionalInput(2);
  Value past = node.getOptionalInput(3);

  SizeBuilder sizes(node);
  Size channels = sizes.getDim(input, 1);
  Size length = sizes.getDim(input, 2);
  Size taps = max(sizes.getDim(weight, 2), 1);
  weight = requireShape(sizes, weight, {channels, sizes.getConstant(1), taps},
                        "weight");
  Shape state = {sizes.getDim(input, 0), channels, (taps - 1) * dilation};
  Term history = past ? requireShape(sizes, {node, past}, state, "past_state")
                      : input.constant(0).fill(sizes.emit(state));
  Term samples(node, node.concat({history, input}, 2));

  Term output = convolveChannels(node, sizes, samples, weight.squeeze(1),
                                 dilation, length);
  if (bias)
    output = output +
             requireShape(sizes, {node, bias}, channels, "bias").unsqueeze(1);
  if (activation != "none")
    output = output * sigmoid(output);
  return {output, samples.slice(2, sizes.emit(length), samples.getSize(2))};
}

//===----------------------------------------------------------------------===//
// LinearAttention
//===----------------------------------------------------------------------===//

namespace {
/// A key head serves several query heads or several value heads. All operands
/// are laid out as `batch x time x key heads x value heads x rows x columns`,
/// with sizes of 1 where they are shared, and the state likewise without time.
struct LinearAttention {
  explicit LinearAttention(Node &node);

  SmallVector<Value> build();

private:
  /// Returns an input of shape `batch x time x width`.
  Term getSequence(size_t position, Size width, StringRef name);
  /// Splits the last axis into the key heads and `inner`.
  Term unpackHeads(Term sequence, ArrayRef<Size> inner);
  Term getDecay();
  Term getRate();

  Node &node;
  SizeBuilder sizes;
  bool isGated, isDelta;
  Size batch, steps, keyHeads, queriesPerKey, valuesPerKey, keyWidth,
      valueWidth;
};
} // namespace

LinearAttention::LinearAttention(Node &node) : node(node), sizes(node) {
  StringRef rule = node.getString("update_rule", "gated_delta");
  isGated = rule == "gated" || rule == "gated_delta";
  isDelta = rule == "delta" || rule == "gated_delta";
  if (!isGated && !isDelta && rule != "linear")
    node.refuse("the update_rule '" + rule + "' is not known");
  if (node.hasInput(4) != isGated)
    node.refuse("the update_rule '" + rule +
                (isGated ? "' needs" : "' takes no") + " decay");
  if (node.hasInput(5) != isDelta)
    node.refuse("the update_rule '" + rule +
                (isDelta ? "' needs" : "' takes no") + " beta");

  int64_t queries = getCount(node, "q_num_heads");
  int64_t keys = getCount(node, "kv_num_heads");
  bool hasValueHeads = node.getInt("v_num_heads", 0) != 0;
  int64_t values = hasValueHeads ? getCount(node, "v_num_heads") : keys;
  if (queries % keys != 0 || values % keys != 0 ||
      (hasValueHeads && queries != keys))
    node.refuse(Twine(keys) + " key heads cannot serve " + Twine(queries) +
                " query heads and " + Twine(values) + " value heads");
  keyHeads = sizes.getConstant(keys);
  queriesPerKey = sizes.getConstant(queries / keys);
  valuesPerKey = sizes.getConstant(values / keys);

  // Specialising for ranks must come before any size is emitted.
  for (size_t position : llvm::seq(node.getNumInputs()))
    node.getOptionalInput(position);
  Shape query = sizes.getShape(getTermOfRank(node, 0, 3));
  batch = query[0];
  steps = query[1];
  keyWidth = floorDiv(query[2], queries);
  valueWidth = floorDiv(sizes.getDim(getTermOfRank(node, 2, 3), 2), values);
}

Term LinearAttention::getSequence(size_t position, Size width, StringRef name) {
  return requireShape(sizes, getFloatTerm(node, position),
                      {batch, steps, width}, name);
}

Term LinearAttention::unpackHeads(Term sequence, ArrayRef<Size> inner) {
  Shape shape = {batch, steps, keyHeads};
  llvm::append_range(shape, inner);
  return sequence.reshape(sizes.emit(shape));
}

/// There is one factor for a head's state, or one for each of its rows.
Term LinearAttention::getDecay() {
  Size heads = keyHeads * valuesPerKey;
  Size given = sizes.getDim(getTermOfRank(node, 4, 3), 2);
  Size rows = select(eq(given, heads), 1, keyWidth);
  return unpackHeads(exp(getSequence(4, heads * rows, "decay")),
                     {valuesPerKey, rows, sizes.getConstant(1)});
}

/// There is one rate for each head, or one for all.
Term LinearAttention::getRate() {
  Size heads = keyHeads * valuesPerKey;
  Size given = sizes.getDim(getTermOfRank(node, 5, 3), 2);
  Term rates = getSequence(5, select(eq(given, 1), 1, heads), "beta");
  Size one = sizes.getConstant(1);
  return unpackHeads({node, node.broadcast(rates, sizes.emit(heads))},
                     {valuesPerKey, one, one});
}

SmallVector<Value> LinearAttention::build() {
  Size one = sizes.getConstant(1);
  Size valueHeads = keyHeads * valuesPerKey;
  Term queries =
      unpackHeads(getSequence(0, keyHeads * queriesPerKey * keyWidth, "query"),
                  {one, queriesPerKey, keyWidth});
  Term keys = unpackHeads(getSequence(1, keyHeads * keyWidth, "key"),
                          {one, one, keyWidth});
  Term values = unpackHeads(getSequence(2, valueHeads * valueWidth, "value"),
                            {valuesPerKey, one, valueWidth});
  Value decay = isGated ? getDecay() : Value();
  Value rate = isDelta ? getRate() : Value();

  Shape stateShape = {batch, valueHeads, keyWidth, valueWidth};
  SmallVector<Value> grouped =
      sizes.emit({batch, keyHeads, valuesPerKey, keyWidth, valueWidth});
  Term initial = node.hasInput(3) ? requireShape(sizes, getFloatTerm(node, 3),
                                                 stateShape, "past_state")
                                        .reshape(grouped)
                                  : queries.constant(0).fill(grouped);

  auto takeToken = [&](Value step, ValueRange carried) {
    auto read = [&](Value all) {
      return Term(node, readStep(node, all, 1, step));
    };
    Term state(node, carried.front());
    if (isGated)
      state = state * read(decay);
    Term key = read(keys);
    Term update = read(values);
    if (isDelta) {
      update = update - matmul(key, state);
      update = update * read(rate);
    }
    state = (state + key.transpose({0, 1, 2, 4, 3}) * update).reshape(grouped);
    LoopStep result = {{state}, {matmul(read(queries), state)}};
    if (node.hasOutput(2))
      result.items.push_back(state);
    return result;
  };
  LoopResults loop = buildLoop(node, sizes.emit(steps), initial, takeToken);
  auto stack = [&](Value sequence, ArrayRef<Size> shape) {
    return Term(node, stackScanOutput(node, sequence, 1))
        .reshape(sizes.emit(shape));
  };

  Term output = stack(loop.sequences[0],
                      {batch, steps, valueHeads * queriesPerKey * valueWidth});
  float scale = node.getFloat("scale", 0);
  output =
      scale != 0
          ? output * scale
          : output / sqrt(toTerm(node, sizes.emit(keyWidth)).toTypeOf(output));
  Value stateLike = node.getInput(node.hasInput(3) ? 3 : 0);
  SmallVector<Value> results = {output.toTypeOf(node.getInput(0)),
                                Term(node, loop.carried.front())
                                    .reshape(sizes.emit(stateShape))
                                    .toTypeOf(stateLike)};
  if (node.hasOutput(2))
    results.push_back(stack(loop.sequences[1],
                            {batch, steps, valueHeads, keyWidth, valueWidth})
                          .toTypeOf(stateLike));
  return results;
}

static SmallVector<Value> importLinearAttention(Node &node) {
  return LinearAttention(node).build();
}

void onnx::registerStatefulOps(OpRegistry &registry) {
  registry.add("CausalConvWithState", importCausalConvWithState);
  registry.add("LinearAttention", importLinearAttention,
               "Tokens are taken one at a time, whatever `chunk_size` is");
}
