//===- Recurrence.h -------------------------------------------------------===//
//
// Runs the cell of an RNN, an LSTM or a GRU over a sequence.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_RECURRENCE_H
#define DYNTENSOR_BUILDER_RECURRENCE_H

#include "DynTensor/Builder/Term.h"

namespace mlir::dyn::frontend {

/// The gates of an LSTM are, in order: input, output, forget and cell. Those of
/// a GRU are update, reset and hidden.
enum class RecurrentCell : uint8_t { RNN, LSTM, GRU };

/// One layer in one direction. Values may be null, and terms may not.
struct RecurrentPass {
  struct Results {
    /// The hidden state after each step, if `keepsSteps`.
    Value steps;
    SmallVector<Value> finalStates;
  };

  /// `input` is `steps x batch x width`. The states are `batch x width`: the
  /// hidden one, and for an LSTM the memory.
  Results build(Term input, ValueRange initialStates) const;

  RecurrentCell cell;
  /// These have a row for each element of each gate.
  Term inputWeights, recurrenceWeights;
  /// Both or neither.
  Value inputBias = nullptr, recurrenceBias = nullptr;
  Value peepholes = nullptr;
  /// Has a row for each element of an LSTM's hidden state.
  Value outputWeights = nullptr;
  /// A column with the number of steps for each entry of the batch.
  Value lengths = nullptr;
  /// For the gates, the candidate and an LSTM's memory; an RNN has one.
  SmallVector<std::function<Term(Term)>, 3> activations = {};
  /// Limits the operands of the first two activations.
  std::optional<float> clip = std::nullopt;
  /// Whether an LSTM forgets as much as it takes in.
  bool couplesGates = false;
  /// Whether a GRU resets the state's product, rather than the state.
  bool resetsProduct = false;
  bool isReversed = false;
  bool keepsSteps = true;
};

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_RECURRENCE_H
