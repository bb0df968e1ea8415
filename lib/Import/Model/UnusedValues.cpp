//===- UnusedValues.cpp ---------------------------------------------------===//
//
// Removes what no output of a model depends on.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// Scopes are ignored: a name that is used anywhere is kept everywhere.
static llvm::StringSet<> findUsedNames(proto::GraphProto &root) {
  DenseMap<StringRef, SmallVector<proto::NodeProto *, 1>> producers;
  walkNodes(root, [&](proto::NodeProto &node) {
    for (const std::string &name : node.output())
      producers[name].push_back(&node);
  });

  llvm::StringSet<> used;
  SmallVector<StringRef> pending;
  auto use = [&](StringRef name) {
    if (!name.empty() && used.insert(name).second)
      pending.push_back(name);
  };
  auto useOutputs = [&](proto::GraphProto &graph) {
    for (const proto::ValueInfoProto &output : graph.output())
      use(output.name());
  };
  useOutputs(root);
  DenseSet<proto::NodeProto *> visited;
  while (!pending.empty()) {
    for (proto::NodeProto *node : producers.lookup(pending.pop_back_val())) {
      if (!visited.insert(node).second)
        continue;
      llvm::for_each(node->input(), use);
      forEachSubgraph(*node, useOutputs);
    }
  }
  return used;
}

template <typename Message, typename Predicate>
static void eraseIf(Repeated<Message> &messages, Predicate predicate) {
  messages.erase(llvm::remove_if(messages, predicate), messages.end());
}

void onnx::removeUnusedValues(proto::GraphProto &root) {
  llvm::StringSet<> used = findUsedNames(root);
  walkGraphs(root, [&](proto::GraphProto &graph) {
    eraseIf(*graph.mutable_node(), [&](const proto::NodeProto &node) {
      return llvm::none_of(node.output(),
                           [&](StringRef name) { return used.contains(name); });
    });
    llvm::StringSet<> erased;
    auto isUnused = [&](const proto::TensorProto &tensor) {
      if (used.contains(tensor.name()))
        return false;
      erased.insert(tensor.name());
      return true;
    };
    eraseIf(*graph.mutable_initializer(), isUnused);
    eraseIf(*graph.mutable_sparse_initializer(),
            [&](const proto::SparseTensorProto &tensor) {
              return isUnused(tensor.values());
            });
    // Old exporters list initializers as inputs too.
    eraseIf(*graph.mutable_input(), [&](const proto::ValueInfoProto &input) {
      return erased.contains(input.name());
    });
  });
}
