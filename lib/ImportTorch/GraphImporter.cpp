//===- GraphImporter.cpp ------------------------------------------------===//
//
// Imports the calls of one graph in order.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "GraphImporter.h"
#include "DynTensor/Builder/Module.h"
#include "OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

void GraphImporter::importWeight(TensorBuilder &builder,
                                 const Declaration &weight) {
  TorchType type = TorchType::get(builder, weight);
  RankedTensorType stored = type.getStorageType();
  size_t size = stored.getNumElements() *
                llvm::divideCeil(stored.getElementTypeBitWidth(), 8);
  StringRef bytes = program.weights.substr(weight.offset, size);
  if (bytes.size() != size)
    builder.refuse("the data of '" + weight.name + "' is cut short");
  values[weight.name] = {builder.constant(readElements(stored, bytes)), type};
}

void GraphImporter::importCall(TensorBuilder &builder, const Call &call) {
  Node node(builder, *this, call);
  SmallVector<Value> results = OpRegistry::get().import(call.op, node);
  // An importer may leave out results that only training needs.
  for (auto [declaration, type, result] :
       llvm::zip(call.results, node.getResultTypes(), results)) {
    if (!result || !type.elementType)
      continue;
    result = node.convert(result, type.elementType);
    if (failed(verifyCompatibleShape(result.getType(), type.getStorageType())))
      node.fail("the result would be " + toString(result.getType()) +
                ", but in PyTorch it is " + toString(type.getStorageType()));
    values[declaration.name] = {result, type};
  }
}

SmallVector<Value> GraphImporter::import(TensorBuilder &builder,
                                         ValueRange inputs) {
  const Graph &graph = program.graphs[position];
  if (inputs.size() != graph.inputs.size())
    builder.refuse("a graph takes " + Twine(graph.inputs.size()) +
                   " values, but is given " + Twine(inputs.size()));
  for (auto [declaration, input] : llvm::zip_equal(graph.inputs, inputs))
    values[declaration.name] = {input, TorchType::get(builder, declaration)};
  for (const Declaration &weight : graph.weights)
    importWeight(builder, weight);
  for (const Call &call : graph.calls)
    importCall(builder, call);
  Node output(builder, *this, graph.output);
  return llvm::map_to_vector(output.getArguments(), [](Argument result) {
    return result.getTyped().storage;
  });
}

SmallVector<Value> GraphImporter::importCallee(TensorBuilder &builder,
                                               size_t callee,
                                               ValueRange inputs) const {
  if (callee <= position || callee >= program.graphs.size())
    builder.refuse("graph " + Twine(callee) + " cannot be called here");
  return GraphImporter(program, callee).import(builder, inputs);
}
