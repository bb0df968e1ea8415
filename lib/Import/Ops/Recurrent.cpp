//===- Recurrent.cpp ------------------------------------------------------===//
//
// Imports LSTM, GRU and RNN, as one projection of all inputs and a loop per
// direction.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Formulas.h"
#include "Loops.h"
#include "NamedActivations.h"
#include "Sequence.h"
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

/// The weights and settings of one direction.
class Cell {
public:
  Cell(Node &node, Value hiddenSize, ArrayRef<Activation> activations)
      : node(node), hiddenSize(hiddenSize), activations(activations) {}

  /// Returns `count` gates from `first` on, which lie along the last axis.
  Term getGates(Value all, int64_t first, int64_t count = 1) const {
    auto getOffset = [&](int64_t gate) {
      return node.getProduct({hiddenSize, node.index(gate)});
    };
    return Term(node, all).slice(getRank(all) - 1, getOffset(first),
                                 getOffset(first + count));
  }
  Term activate(size_t which, Term x) const {
    if (!node.hasAttribute("clip"))
      return activations[which](x);
    float limit = node.getFloat("clip");
    return activations[which](clamp(x, -limit, limit));
  }

  Node &node;
  Value hiddenSize;
  ArrayRef<Activation> activations;
  /// Of shape [hidden, gates * hidden].
  Value recurrence;
  /// These may be null.
  Value inputBias, recurrenceBias, peepholes;
};

/// Computes the next states from the projected input of one step.
using StepFunction =
    std::function<SmallVector<Value>(Term input, ValueRange states)>;

struct CellKind {
  int64_t gateCount;
  size_t stateCount;
  ArrayRef<StringRef> defaultActivations;
  /// Builds what does not change between steps. Whatever biases it leaves in
  /// the cell are added to the projection.
  StepFunction (*prepare)(Cell &);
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
  size_t count = kind.defaultActivations.size();
  Cell cell(node, hiddenSize,
            ArrayRef(activations).slice(direction * count, count));
  cell.recurrence = pick(recurrenceWeights).transpose({1, 0});
  cell.peepholes = peepholes ? pick(peepholes) : Value();
  if (biases) {
    cell.inputBias = cell.getGates(pick(biases), 0, kind.gateCount);
    cell.recurrenceBias =
        cell.getGates(pick(biases), kind.gateCount, kind.gateCount);
  }
  StepFunction computeStates = kind.prepare(cell);

  Term weights = pick(inputWeights).transpose({1, 0});
  Term projection =
      Term(node, input)
          .reshape({node.getProduct({steps, batch}), weights.getSize(0)})
          .apply<MatMulOp>(weights);
  if (biases)
    projection =
        projection + (Term(node, cell.inputBias) + cell.recurrenceBias);
  projection = projection.reshape({steps, batch, weights.getSize(1)});

  // An entry of the batch rests beyond its length, so that going backwards it
  // starts from its own end.
  auto buildStep = [&](Value number, ValueRange states) {
    Value time = isReversed ? countFromEnd(node, number, steps) : number;
    SmallVector<Value> next =
        computeStates(Term(node, readStep(node, projection, 0, time)), states);
    Value output = next.front();
    if (lengths) {
      Term isActive = Term(node, lengths) > node.packSizes(time, {});
      for (auto [state, previous] : llvm::zip_equal(next, states))
        state = node.select(isActive, state, previous);
      output = where(isActive, Term(node, next.front()), 0);
    }
    return node.hasOutput(0) ? LoopStep{next, {output}} : LoopStep{next, {}};
  };
  auto initial = llvm::map_to_vector(
      initialStates, [&](Value state) -> Value { return pick(state); });
  auto [finalStates, outputs] = buildLoop(node, steps, initial, buildStep);

  SmallVector<Value> results = {Value()};
  if (node.hasOutput(0)) {
    Value rows = node.reshape(stackScanOutput(node, outputs.front()),
                              {steps, batch, hiddenSize});
    results.front() = isReversed ? reverseAxis(node, rows, 0) : rows;
  }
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

//===----------------------------------------------------------------------===//
// Cells
//===----------------------------------------------------------------------===//

static Term multiply(Node &node, Value lhs, Value rhs) {
  return Term(node, lhs).apply<MatMulOp>(rhs);
}

static StepFunction prepareRNN(Cell &cell) {
  return [&cell](Term input, ValueRange states) -> SmallVector<Value> {
    return {cell.activate(0, multiply(cell.node, states[0], cell.recurrence) +
                                 input)};
  };
}

/// The gates are, in order: input, output, forget and cell.
static StepFunction prepareLSTM(Cell &cell) {
  bool couplesGates = cell.node.getInt("input_forget", 0) != 0;
  return [&cell, couplesGates](Term input,
                               ValueRange states) -> SmallVector<Value> {
    Term gates = multiply(cell.node, states[0], cell.recurrence) + input;
    auto getGate = [&](int64_t gate, Term memory) {
      Term sum = cell.getGates(gates, gate);
      return cell.activate(
          0, cell.peepholes ? sum + memory * cell.getGates(cell.peepholes, gate)
                            : sum);
    };
    Term previous(cell.node, states[1]);
    Term enter = getGate(0, previous);
    Term forget = couplesGates ? -enter + 1 : getGate(2, previous);
    Term memory =
        forget * previous + enter * cell.activate(1, cell.getGates(gates, 3));
    // As in ONNX Runtime, `clip` does not apply to the memory.
    return {getGate(1, memory) * cell.activations[2](memory), memory};
  };
}

static Term blend(Term update, Term candidate, Value previous) {
  return (-update + 1) * candidate + update * previous;
}

/// The gates are, in order: update, reset and hidden.
static StepFunction prepareGRU(Cell &cell) {
  Node &node = cell.node;
  if (!node.getInt("linear_before_reset", 0)) {
    Value gateWeights = cell.getGates(cell.recurrence, 0, 2);
    Value hiddenWeights = cell.getGates(cell.recurrence, 2);
    return [=, &cell](Term input, ValueRange states) -> SmallVector<Value> {
      Term gates = multiply(cell.node, states[0], gateWeights) +
                   cell.getGates(input, 0, 2);
      Term reset = cell.activate(0, cell.getGates(gates, 1));
      Term hidden = multiply(cell.node, reset * states[0], hiddenWeights) +
                    cell.getGates(input, 2);
      return {blend(cell.activate(0, cell.getGates(gates, 0)),
                    cell.activate(1, hidden), states[0])};
    };
  }

  // The reset gate scales this bias too, so it cannot join the projection.
  Value bias = cell.recurrenceBias;
  if (bias)
    cell.recurrenceBias = node.scalarLike(bias, 0);
  return [&cell, bias](Term input, ValueRange states) -> SmallVector<Value> {
    Term product = multiply(cell.node, states[0], cell.recurrence);
    product = bias ? product + bias : product;
    auto getGate = [&](int64_t gate) {
      return cell.activate(0, cell.getGates(product, gate) +
                                  cell.getGates(input, gate));
    };
    Term hidden =
        getGate(1) * cell.getGates(product, 2) + cell.getGates(input, 2);
    return {blend(getGate(0), cell.activate(1, hidden), states[0])};
  };
}

static SmallVector<Value> importRNN(Node &node) {
  return Recurrence(node, {1, 1, {"Tanh"}, prepareRNN}).build();
}

static SmallVector<Value> importGRU(Node &node) {
  return Recurrence(node, {3, 1, {"Sigmoid", "Tanh"}, prepareGRU}).build();
}

static SmallVector<Value> importLSTM(Node &node) {
  return Recurrence(node, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, prepareLSTM})
      .build();
}

void onnx::registerRecurrentOps(OpRegistry &registry) {
  registry.add("GRU", importGRU);
  registry.add("LSTM", importLSTM);
  registry.add("RNN", importRNN);
}
