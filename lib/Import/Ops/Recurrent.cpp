//===- Recurrent.cpp ------------------------------------------------------===//
//
// Imports LSTM, GRU and RNN, as one projection of all inputs and a loop per
// direction.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Recurrence.h"
#include "Formulas.h"
#include "NamedActivations.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

//===----------------------------------------------------------------------===//
// Activations
//===----------------------------------------------------------------------===//

/// Returns as many activations per direction as there are `defaults`.
static SmallVector<Activation>
getActivations(Node &node, ArrayRef<StringRef> defaults, size_t directions) {
  SmallVector<StringRef> names = node.getStrings(
      "activations",
      llvm::to_vector(llvm::concat<const StringRef>(defaults, defaults)));
  // The standard's own default for RNN lists both directions.
  if (names.size() != directions * defaults.size() &&
      names.size() != 2 * defaults.size())
    node.refuse("the attribute 'activations' must have " +
                Twine(directions * defaults.size()) + " entries, but has " +
                Twine(names.size()));

  // Only the activations that have a parameter consume one.
  auto alphas = node.getFloats("activation_alpha", ArrayRef<float>());
  auto betas = node.getFloats("activation_beta", ArrayRef<float>());
  auto consume = [](std::optional<float> fallback, SmallVector<float> &given) {
    if (!fallback || given.empty())
      return fallback.value_or(0);
    float value = given.front();
    given.erase(given.begin());
    return value;
  };
  return llvm::map_to_vector(names, [&](StringRef name) {
    const Activation *known = Activation::find(name);
    if (!known)
      node.refuse("there is no activation '" + name + "'");
    return Activation{name, known->formula, consume(known->alpha, alphas),
                      consume(known->beta, betas)};
  });
}

//===----------------------------------------------------------------------===//
// What the three ops share
//===----------------------------------------------------------------------===//

namespace {
/// The inputs that all three ops have.
enum Input : uint8_t { X, W, R, B, Lengths, InitialState };

struct CellKind {
  RecurrentCell cell;
  int64_t gateCount;
  size_t stateCount;
  ArrayRef<StringRef> defaultActivations;
};

class Recurrence {
public:
  Recurrence(Node &node, const CellKind &kind);

  SmallVector<Value> build();

private:
  /// Returns an input, widened, or null if it is left out.
  Value getOperand(size_t position, ArrayRef<Value> sizes);
  Value getInitialState(size_t position);
  /// Returns the hidden state after each step, and then the final states.
  SmallVector<Value> buildDirection(int64_t direction, bool isReversed);

  Node &node;
  const CellKind &kind;
  /// Whether each direction runs backwards.
  SmallVector<bool, 2> directions;
  bool isBatchFirst;
  SmallVector<Activation> activations;
  Value steps, batch, hiddenSize;
  Value input, inputWeights, recurrenceWeights, biases, lengths, peepholes;
  SmallVector<Value, 2> initialStates;
};
} // namespace

static SmallVector<bool, 2> getDirections(Node &node) {
  StringRef name = node.getString("direction", "forward");
  if (name == "bidirectional")
    return {false, true};
  if (name != "forward" && name != "reverse")
    node.refuse("there is no direction '" + name + "'");
  return {name == "reverse"};
}

Value Recurrence::getOperand(size_t position, ArrayRef<Value> sizes) {
  if (!node.hasInput(position))
    return {};
  Term operand =
      getTermOfRank(node, position, static_cast<int64_t>(sizes.size()));
  for (auto [axis, expected] : llvm::enumerate(sizes)) {
    Value size = operand.getSize(static_cast<int64_t>(axis));
    node.require(node.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                                  size, expected),
                 "input " + Twine(position) + " must have size {} on axis " +
                     Twine(axis) + ", but has {}",
                 {expected, size});
  }
  return operand.widen().reshape(sizes);
}

Value Recurrence::getInitialState(size_t position) {
  Value count = node.index(static_cast<int64_t>(directions.size()));
  if (!node.hasInput(position))
    return node.fill(getElementTypeOrSelf(input), 0,
                     {count, batch, hiddenSize});
  if (!isBatchFirst)
    return getOperand(position, {count, batch, hiddenSize});
  return node.transpose(getOperand(position, {batch, count, hiddenSize}),
                        {1, 0, 2});
}

Recurrence::Recurrence(Node &node, const CellKind &kind)
    : node(node), kind(kind), directions(getDirections(node)),
      isBatchFirst(node.getInt("layout", 0) == 1),
      activations(
          getActivations(node, kind.defaultActivations, directions.size())) {
  if (!isBatchFirst && node.getInt("layout", 0) != 0)
    node.refuse("the attribute 'layout' must be 0 or 1");
  if (!(node.getFloat("clip", 1) > 0))
    node.refuse("the attribute 'clip' must be positive");
  if (int64_t size = node.getInt("hidden_size", 1); size < 1 || size > kMaxSize)
    node.refuse("the attribute 'hidden_size' cannot be " + Twine(size));

  getTermOfRank(node, X, 3);
  Term x = getFloatTerm(node, X);
  input = isBatchFirst ? x.transpose({1, 0, 2}) : x;
  steps = x.getSize(isBatchFirst ? 1 : 0);
  batch = x.getSize(isBatchFirst ? 0 : 1);
  hiddenSize = node.hasAttribute("hidden_size")
                   ? node.index(node.getInt("hidden_size"))
                   : getTermOfRank(node, R, 3).getSize(2);
  auto getWidth = [&](int64_t gates) {
    return node.getProduct({hiddenSize, node.index(gates)});
  };
  Value count = node.index(static_cast<int64_t>(directions.size()));
  inputWeights = getOperand(W, {count, getWidth(kind.gateCount), x.getSize(2)});
  recurrenceWeights =
      getOperand(R, {count, getWidth(kind.gateCount), hiddenSize});
  if (!inputWeights || !recurrenceWeights)
    node.refuse("the weights W and R must be given");
  biases = getOperand(B, {count, getWidth(2 * kind.gateCount)});
  for (size_t state : llvm::seq(kind.stateCount))
    initialStates.push_back(getInitialState(InitialState + state));
  peepholes = getOperand(InitialState + kind.stateCount, {count, getWidth(3)});

  if (Value given = getOperand(Lengths, batch)) {
    Term all = Term(node, given).to(node.getI64Type());
    Term isInvalid = (all < 0) | (all > node.packSizes(steps, {}));
    Value invalid = node.unpackSize(isInvalid.to(node.getI64Type()).sum(0));
    node.require(node.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                                  invalid, node.index(0)),
                 "each sequence length must lie between 0 and {}", steps);
    lengths = all.unsqueeze(1);
  }
}

SmallVector<Value> Recurrence::buildDirection(int64_t direction,
                                              bool isReversed) {
  auto pick = [&](Value both) {
    return Term(node, both)
        .slice(0, node.index(direction), node.index(direction + 1))
        .squeeze(0);
  };
  RecurrentPass pass{kind.cell, pick(inputWeights), pick(recurrenceWeights)};
  if (biases) {
    Value width = pass.inputWeights.getSize(0);
    SmallVector<Value> halves = node.split(pick(biases), 0, {width, width});
    pass.inputBias = halves[0];
    pass.recurrenceBias = halves[1];
  }
  pass.peepholes = peepholes ? pick(peepholes) : Value();
  pass.lengths = lengths;
  size_t count = kind.defaultActivations.size();
  llvm::append_range(pass.activations,
                     ArrayRef(activations).slice(direction * count, count));
  if (node.hasAttribute("clip"))
    pass.clip = node.getFloat("clip");
  pass.couplesGates = node.getInt("input_forget", 0) != 0;
  pass.resetsProduct = node.getInt("linear_before_reset", 0) != 0;
  pass.isReversed = isReversed;
  pass.keepsSteps = node.hasOutput(0);

  auto initial = llvm::map_to_vector(
      initialStates, [&](Value state) -> Value { return pick(state); });
  auto [rows, finalStates] = pass.build({node, input}, initial);
  SmallVector<Value> results = {rows};
  // As in ONNX Runtime, a length of 0 gives zeros rather than the first state.
  for (Value state : finalStates)
    results.push_back(
        lengths ? where(Term(node, lengths) > 0, Term(node, state), 0) : state);
  return results;
}

SmallVector<Value> Recurrence::build() {
  SmallVector<SmallVector<Value>, 2> passes;
  for (auto [direction, isReversed] : llvm::enumerate(directions))
    passes.push_back(
        buildDirection(static_cast<int64_t>(direction), isReversed));

  SmallVector<Value> results(passes.front().size());
  for (auto [position, result] : llvm::enumerate(results)) {
    if (!node.hasOutput(position))
      continue;
    // The directions go before the batch, or after it and the steps.
    int64_t axis = (position == 0) + isBatchFirst;
    SmallVector<Value> parts;
    for (ArrayRef<Value> pass : passes) {
      Term part(node, pass[position]);
      bool swapsAxes = isBatchFirst && position == 0;
      parts.push_back(
          (swapsAxes ? part.transpose({1, 0, 2}) : part).unsqueeze(axis));
    }
    Value joined = parts.size() == 1 ? parts.front() : node.concat(parts, axis);
    result = Term(node, joined).toTypeOf(node.getInput(X));
  }
  return results;
}

static SmallVector<Value> importRNN(Node &node) {
  return Recurrence(node, {RecurrentCell::RNN, 1, 1, {"Tanh"}}).build();
}

static SmallVector<Value> importGRU(Node &node) {
  return Recurrence(node, {RecurrentCell::GRU, 3, 1, {"Sigmoid", "Tanh"}})
      .build();
}

static SmallVector<Value> importLSTM(Node &node) {
  return Recurrence(node,
                    {RecurrentCell::LSTM, 4, 2, {"Sigmoid", "Tanh", "Tanh"}})
      .build();
}

void onnx::registerRecurrentOps(OpRegistry &registry) {
  registry.add("GRU", importGRU);
  registry.add("LSTM", importLSTM);
  registry.add("RNN", importRNN);
}
