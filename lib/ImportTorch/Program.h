//===- Program.h --------------------------------------------------------===//
//
// The parts of a serialised program.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORTTORCH_PROGRAM_H
#define DYNTENSOR_LIB_IMPORTTORCH_PROGRAM_H

#include "llvm/Support/JSON.h"

#include <map>

namespace mlir::dyn::torch {

/// What PyTorch says of a tensor or a number.
struct Declaration {
  std::string name;
  /// As PyTorch spells it. Empty for a value of any other kind.
  std::string dtype;
  /// A number has no shape, and a symbolic size no value.
  std::optional<std::vector<std::optional<int64_t>>> shape;
  /// For an input of the program, what users call it and its axes.
  std::string publicName;
  std::vector<std::string> axisNames;
  /// For a weight, where its bytes begin.
  uint64_t offset = 0;
};

/// Has each parameter of the op's schema. An argument is null, a boolean, an
/// integer, a string, a list, or an object with one of the keys `value`,
/// `float`, `complex` and `graph`.
struct Call {
  std::string op;
  std::string label;
  std::vector<std::string> parameters;
  std::vector<llvm::json::Value> arguments;
  std::vector<Declaration> results;
};

struct Graph {
  std::vector<Declaration> inputs;
  std::vector<Declaration> weights;
  std::vector<Call> calls;
  /// Takes the graph's results as its arguments.
  Call output;
};

struct Program {
  /// The first is the main one. Each refers only to later ones, by position.
  std::vector<Graph> graphs;
  std::vector<std::string> outputNames;
  std::map<std::string, std::string> metadata;
  llvm::StringRef weights;
};

/// The result refers to `bytes`.
llvm::Expected<Program> parseProgram(llvm::StringRef bytes);

} // namespace mlir::dyn::torch

#endif // DYNTENSOR_LIB_IMPORTTORCH_PROGRAM_H
