//===- Recurrence.cpp -----------------------------------------------------===//
//
// Runs the cell of an RNN, an LSTM or a GRU over a sequence.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Recurrence.h"
#include "DynTensor/Builder/Formulas.h"
#include "DynTensor/Builder/Loops.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

namespace {
/// Holds what does not change between steps.
class Cell {
public:
  Cell(const RecurrentPass &pass, Value hiddenSize)
      : pass(pass), hiddenSize(hiddenSize),
        recurrence(pass.recurrenceWeights.transpose({1, 0})) {
    if (pass.cell == RecurrentCell::GRU && !pass.resetsProduct) {
      gateWeights = getGates(recurrence, 0, 2);
      hiddenWeights = getGates(recurrence, 2);
    }
  }

  /// Multiplies all steps by the input's weights at once.
  Term project(Term input) const;
  /// Computes the next states from the projected input of one step.
  SmallVector<Value> step(Term input, ArrayRef<Term> states) const;

private:
  /// Returns `count` gates from `first` on, which lie along the last axis.
  Term getGates(Value all, int64_t first, int64_t count = 1) const {
    TensorBuilder &builder = recurrence.getBuilder();
    auto getOffset = [&](int64_t gate) {
      return builder.getProduct({hiddenSize, builder.index(gate)});
    };
    return Term(builder, all)
        .slice(getRank(all) - 1, getOffset(first), getOffset(first + count));
  }
  Term activate(size_t which, Term x) const {
    return pass.activations[which](pass.clip ? clamp(x, -*pass.clip, *pass.clip)
                                             : x);
  }
  SmallVector<Value> stepLSTM(Term input, Term hidden, Term previous) const;
  Term stepGRU(Term input, Term hidden) const;

  const RecurrentPass &pass;
  Value hiddenSize;
  Term recurrence;
  /// Its parts, for a GRU that multiplies twice.
  Value gateWeights, hiddenWeights;
};
} // namespace

Term Cell::project(Term input) const {
  Term projection =
      matmul(mergeAxes(input, 0), pass.inputWeights.transpose({1, 0}));
  if (pass.inputBias) {
    Term bias(input.getBuilder(), pass.inputBias);
    // A reset gate scales the other bias along with its product.
    projection =
        projection + (pass.resetsProduct ? bias : bias + pass.recurrenceBias);
  }
  return projection.reshape(
      {input.getSize(0), input.getSize(1), pass.inputWeights.getSize(0)});
}

SmallVector<Value> Cell::stepLSTM(Term input, Term hidden,
                                  Term previous) const {
  Term gates = matmul(hidden, recurrence) + input;
  auto getGate = [&](int64_t gate, Term memory) {
    Term sum = getGates(gates, gate);
    return activate(0, pass.peepholes
                           ? sum + memory * getGates(pass.peepholes, gate)
                           : sum);
  };
  Term enter = getGate(0, previous);
  Term forget = pass.couplesGates ? -enter + 1 : getGate(2, previous);
  Term memory = forget * previous + enter * activate(1, getGates(gates, 3));
  Term output = getGate(1, memory) * pass.activations[2](memory);
  if (pass.outputWeights)
    output = matmul(
        output, Term(input.getBuilder(), pass.outputWeights).transpose({1, 0}));
  return {output, memory};
}

Term Cell::stepGRU(Term input, Term hidden) const {
  Term product = hidden.apply<MatMulOp>(pass.resetsProduct ? Value(recurrence)
                                                           : gateWeights);
  if (pass.resetsProduct && pass.recurrenceBias)
    product = product + pass.recurrenceBias;
  auto getGate = [&](int64_t gate) {
    return activate(0, getGates(product, gate) + getGates(input, gate));
  };
  Term reset = getGate(1);
  Term kept = pass.resetsProduct
                  ? reset * getGates(product, 2)
                  : (reset * hidden).apply<MatMulOp>(hiddenWeights);
  Term candidate = activate(1, kept + getGates(input, 2));
  Term update = getGate(0);
  return (-update + 1) * candidate + update * hidden;
}

SmallVector<Value> Cell::step(Term input, ArrayRef<Term> states) const {
  switch (pass.cell) {
  case RecurrentCell::RNN:
    return {activate(0, matmul(states[0], recurrence) + input)};
  case RecurrentCell::LSTM:
    return stepLSTM(input, states[0], states[1]);
  case RecurrentCell::GRU:
    return {stepGRU(input, states[0])};
  }
  llvm_unreachable("unknown cell");
}

RecurrentPass::Results RecurrentPass::build(Term input,
                                            ValueRange initialStates) const {
  TensorBuilder &builder = input.getBuilder();
  Cell unit(*this, builder.getSize(initialStates.back(), 1));
  Term projection = unit.project(input);
  Value steps = input.getSize(0);

  // An entry of the batch rests beyond its length, so that going backwards it
  // starts from its own end.
  auto buildStep = [&](Value number, ValueRange states) {
    Value time = isReversed ? countFromEnd(builder, number, steps) : number;
    SmallVector<Value> next =
        unit.step({builder, readStep(builder, projection, 0, time)},
                  llvm::map_to_vector(states, [&](Value state) {
                    return Term(builder, state);
                  }));
    Value output = next.front();
    if (lengths) {
      Term isActive = Term(builder, lengths) > toTerm(builder, time);
      for (auto [state, previous] : llvm::zip_equal(next, states))
        state = builder.select(isActive, state, previous);
      output = where(isActive, Term(builder, next.front()), 0);
    }
    return keepsSteps ? LoopStep{next, {output}} : LoopStep{next, {}};
  };
  auto [finalStates, outputs] =
      buildLoop(builder, steps, initialStates, buildStep);
  if (!keepsSteps)
    return {nullptr, finalStates};
  Value rows =
      builder.reshape(stackSteps(builder, outputs.front()),
                      {steps, input.getSize(1), recurrenceWeights.getSize(1)});
  return {isReversed ? reverseAxis(builder, rows, 0) : rows, finalStates};
}
