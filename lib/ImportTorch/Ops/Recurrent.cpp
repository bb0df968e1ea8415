//===- Recurrent.cpp ----------------------------------------------------===//
//
// Imports the built-in recurrent networks.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Loops.h"
#include "DynTensor/Builder/Recurrence.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static Term squash(Term x) { return tanh(x); }
static Term gate(Term x) { return sigmoid(x); }
static Term relu(Term x) { return maximum(x, 0); }

/// Brings the gates along the first axis from PyTorch's order into the cell's.
static Term reorderGates(Term all, RecurrentCell cell) {
  if (cell == RecurrentCell::RNN)
    return all;
  TensorBuilder &builder = all.getBuilder();
  SmallVector<int64_t> order = {1, 0, 2};
  if (cell == RecurrentCell::LSTM)
    order = {0, 3, 1, 2};
  SizeBuilder sizes(builder);
  Size width =
      floorDiv(sizes.getDim(all, 0), static_cast<int64_t>(order.size()));
  auto gates = llvm::map_to_vector(order, [&](int64_t position) -> Value {
    Value start = sizes.emit(width * position);
    return all.slice(0, start, sizes.emit(width * (position + 1)));
  });
  return {builder, builder.concat(gates, 0)};
}

/// `parameters` are two matrices, perhaps two biases, and perhaps a projection.
static RecurrentPass describePass(RecurrentCell cell,
                                  ArrayRef<Argument> parameters) {
  auto get = [&](size_t position) {
    return reorderGates(parameters[position].getOperand(), cell);
  };
  RecurrentPass pass{cell, get(0), get(1)};
  if (parameters.size() >= 4) {
    pass.inputBias = get(2);
    pass.recurrenceBias = get(3);
  }
  if (parameters.size() % 2 == 1)
    pass.outputWeights = parameters.back().getOperand();
  pass.resetsProduct = cell == RecurrentCell::GRU;
  return pass;
}

template <RecurrentCell Cell, Term (*Activation)(Term)>
static SmallVector<Value> importRecurrence(Node &node) {
  if (node["train"].getBool() && !node["dropout"].is(0))
    node.refuse("dropout between layers is not supported");
  int64_t directions = node["bidirectional"].getBool() ? 2 : 1;
  int64_t passes = node["num_layers"].getInt() * directions;
  std::vector<Argument> parameters = node["params"].getItems();
  size_t perPass = passes > 0 ? parameters.size() / passes : 0;
  if (perPass < 2)
    node.fail("needs two matrices for each layer and direction");
  int64_t timeAxis = node["batch_first"].getBool() ? 1 : 0;
  Term x = moveAxes(node[0].getOperand(), timeAxis, 0);
  std::vector<Argument> states = node["hx"].getItems();

  SmallVector<Value> outputs;
  SmallVector<SmallVector<Value>> finalStates(states.size());
  for (int64_t number : llvm::seq(passes)) {
    RecurrentPass pass = describePass(
        Cell, ArrayRef(parameters).slice(number * perPass, perPass));
    pass.activations = {Activation, squash, squash};
    pass.isReversed = number % directions == 1;
    auto initial = llvm::map_to_vector(states, [&](Argument state) {
      return readStep(node, state.getOperand(), 0, node.index(number));
    });
    RecurrentPass::Results results = pass.build(x, initial);
    for (auto [all, state] : llvm::zip(finalStates, results.finalStates))
      all.push_back(node.unsqueeze(state, 0));
    outputs.push_back(results.steps);
    if (static_cast<int64_t>(outputs.size()) == directions)
      x = node.wrap(node.concat(std::exchange(outputs, {}), 2));
  }
  SmallVector<Value> results = {moveAxes(x, 0, timeAxis)};
  for (ArrayRef<Value> all : finalStates)
    results.push_back(node.concat(all, 0));
  return results;
}

void torch::registerRecurrentOps(OpRegistry &registry) {
  registry.add("gru.input", importRecurrence<RecurrentCell::GRU, gate>);
  registry.add("lstm.input", importRecurrence<RecurrentCell::LSTM, gate>);
  registry.add("rnn_relu.input", importRecurrence<RecurrentCell::RNN, relu>);
  registry.add("rnn_tanh.input", importRecurrence<RecurrentCell::RNN, squash>);
}
