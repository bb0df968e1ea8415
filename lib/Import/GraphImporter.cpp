//===- GraphImporter.cpp --------------------------------------------------===//
//
// Imports the nodes of a graph, and resolves the names that connect them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "GraphImporter.h"

#include "OpRegistry.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

Location onnx::getNodeLocation(MLIRContext *context,
                               const proto::NodeProto &node) {
  // A node without a name is known by its first output.
  const std::string &name = node.name().empty() && node.output_size() > 0
                                ? node.output(0)
                                : node.name();
  return NameLoc::get(
      StringAttr::get(context, node.op_type() + " '" + name + "'"));
}

SmallVector<const proto::ValueInfoProto *>
onnx::getTrueInputs(const proto::GraphProto &graph) {
  llvm::StringSet<> weights;
  for (const proto::TensorProto &initializer : graph.initializer())
    weights.insert(initializer.name());
  SmallVector<const proto::ValueInfoProto *> inputs;
  for (const proto::ValueInfoProto &input : graph.input())
    if (!weights.contains(input.name()))
      inputs.push_back(&input);
  return inputs;
}

Value GraphImporter::lookup(const TensorBuilder &builder,
                            StringRef name) const {
  for (const GraphImporter *scope = this; scope; scope = scope->parent)
    if (Value value = scope->values.lookup(name))
      return value;
  builder.fail(
      "the value '" + name +
      "' is not an input, an initializer or the output of an earlier node");
}

SmallVector<Value> GraphImporter::importGraph(TensorBuilder builder,
                                              const proto::GraphProto &graph,
                                              ValueRange arguments) {
  auto inputs = getTrueInputs(graph);
  if (inputs.size() != arguments.size())
    builder.fail("the graph '" + graph.name() + "' must have " +
                 Twine(arguments.size()) + " inputs, but has " +
                 Twine(inputs.size()));
  for (auto [input, argument] : llvm::zip_equal(inputs, arguments))
    if (!values.try_emplace(input->name(), argument).second)
      builder.fail("two inputs are named '" + input->name() + "'");
  for (const proto::TensorProto &initializer : graph.initializer())
    values[initializer.name()] =
        builder.constant(importTensor(builder.getLoc(), initializer));
  for (const proto::NodeProto &node : graph.node())
    importNode(builder, node);
  return llvm::map_to_vector(graph.output(),
                             [&](const proto::ValueInfoProto &output) {
                               return lookup(builder, output.name());
                             });
}

void GraphImporter::importNode(TensorBuilder builder,
                               const proto::NodeProto &node) {
  builder.setLoc(getNodeLocation(builder.getContext(), node));
  const OpRegistry::Importer *importer = OpRegistry::get().lookup(node);
  if (!importer)
    builder.fail("the op " +
                 (isDefaultDomain(node.domain()) ? "" : node.domain() + ".") +
                 node.op_type() + " is not supported");
  auto inputs = llvm::map_to_vector(node.input(), [&](const std::string &name) {
    return name.empty() ? Value() : lookup(builder, name);
  });

  Node context(builder, *this, node, inputs, opset);
  SmallVector<Value> results = (*importer)(context);
  for (auto [position, name] : llvm::enumerate(node.output())) {
    if (name.empty())
      continue;
    if (position >= results.size())
      builder.fail("output " + Twine(position) + " is not supported");
    if (!values.try_emplace(name, results[position]).second)
      builder.fail("the value '" + name + "' is defined twice");
  }
}
