//===- Model.cpp ----------------------------------------------------------===//
//
// Parses a model file, and walks its graphs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model.h"

#include "../OpRegistry.h"
#include <google/protobuf/io/coded_stream.h>

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static bool parse(StringRef bytes, int messageDepth, proto::ModelProto &model) {
  google::protobuf::io::CodedInputStream stream(bytes.bytes_begin(),
                                                static_cast<int>(bytes.size()));
  stream.SetRecursionLimit(messageDepth);
  return model.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

void onnx::parseModel(Location loc, StringRef bytes, proto::ModelProto &model) {
  if (bytes.empty())
    throw ImportError(loc, "the file is empty");
  if (isGitLFSPointer(bytes))
    throw ImportError(
        loc, "the file is a Git LFS pointer, not a model; run 'git lfs pull'");
  if (bytes.size() > INT_MAX)
    throw ImportError(loc, "the file is larger than the 2 GB that protobuf "
                           "allows; save its weights as external data");
  // A level of subgraphs is three of messages: node, attribute and graph.
  constexpr int kMessageDepth = 3 * kMaxNesting + 16;
  if (!parse(bytes, kMessageDepth, model)) {
    // Protobuf does not say why it failed.
    if (parse(bytes, 20 * kMessageDepth, model))
      throw ImportError(loc, "subgraphs or types are nested more than " +
                                 Twine(kMaxNesting) + " deep");
    throw ImportError(loc, "the file is not an ONNX model, or it is truncated");
  }
  if (!model.has_graph())
    throw ImportError(
        loc,
        "the file is not an ONNX model, or it is truncated: it has no graph");
  if (model.opset_import().empty())
    throw ImportError(loc,
                      "the model names no opset; the file may be truncated");
  if (model.graph().output().empty())
    throw ImportError(loc, "the graph has no outputs");
}

std::optional<int64_t>
onnx::findOpset(const Repeated<proto::OperatorSetIdProto> &imports,
                StringRef domain) {
  // Merged models may list a domain twice. The last entry counts.
  for (const proto::OperatorSetIdProto &opset : llvm::reverse(imports))
    if (getCanonicalDomain(opset.domain()) == getCanonicalDomain(domain))
      return opset.version();
  return std::nullopt;
}

std::optional<int64_t>
onnx::findDefaultOpset(Location loc,
                       const Repeated<proto::OperatorSetIdProto> &imports) {
  std::optional<int64_t> version = findOpset(imports, "");
  if (version && (*version < kOldestOpset || *version > kNewestOpset))
    throw ImportError(loc, "opset " + Twine(*version) +
                               " is not supported; convert the model to one "
                               "from " +
                               Twine(kOldestOpset) + " to " +
                               Twine(kNewestOpset) +
                               " with onnx.version_converter");
  return version;
}

void onnx::forEachSubgraph(proto::NodeProto &node,
                           function_ref<void(proto::GraphProto &)> visit) {
  for (proto::AttributeProto &attribute : *node.mutable_attribute()) {
    if (attribute.has_g())
      visit(*attribute.mutable_g());
    llvm::for_each(*attribute.mutable_graphs(), visit);
  }
}

void onnx::walkGraphs(proto::GraphProto &graph,
                      function_ref<void(proto::GraphProto &)> visit) {
  visit(graph);
  for (proto::NodeProto &node : *graph.mutable_node())
    forEachSubgraph(
        node, [&](proto::GraphProto &nested) { walkGraphs(nested, visit); });
}

void onnx::walkNodes(proto::GraphProto &graph,
                     function_ref<void(proto::NodeProto &)> visit) {
  walkGraphs(graph, [&](proto::GraphProto &nested) {
    llvm::for_each(*nested.mutable_node(), visit);
  });
}
