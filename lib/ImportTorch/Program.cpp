//===- Program.cpp ------------------------------------------------------===//
//
// Reads a serialised program.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Program.h"

using namespace llvm;

namespace mlir::dyn::torch {

static bool fromJSON(const json::Value &value, Declaration &declaration,
                     json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("name", declaration.name) &&
         fields.mapOptional("dtype", declaration.dtype) &&
         fields.map("shape", declaration.shape) &&
         fields.mapOptional("public_name", declaration.publicName) &&
         fields.mapOptional("axis_names", declaration.axisNames) &&
         fields.mapOptional("offset", declaration.offset);
}

static bool fromJSON(const json::Value &value, Call &call, json::Path path) {
  json::ObjectMapper fields(value, path);
  if (!fields || !fields.map("op", call.op) ||
      !fields.map("label", call.label) ||
      !fields.map("parameters", call.parameters) ||
      !fields.map("results", call.results))
    return false;
  const json::Array *arguments = value.getAsObject()->getArray("arguments");
  if (arguments)
    call.arguments.assign(arguments->begin(), arguments->end());
  return arguments;
}

static bool fromJSON(const json::Value &value, Graph &graph, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("inputs", graph.inputs) &&
         fields.map("weights", graph.weights) &&
         fields.map("calls", graph.calls) && fields.map("output", graph.output);
}

static bool fromJSON(const json::Value &value, Program &program,
                     json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("graphs", program.graphs) &&
         !program.graphs.empty() &&
         fields.map("output_names", program.outputNames) &&
         fields.map("metadata", program.metadata);
}

Expected<Program> parseProgram(StringRef bytes) {
  auto [text, weights] = bytes.split('\0');
  Expected<Program> program = json::parse<Program>(text);
  if (program)
    program->weights = weights;
  return program;
}

} // namespace mlir::dyn::torch
