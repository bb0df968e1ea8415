//===- SortNodes.cpp ------------------------------------------------------===//
//
// Sorts the nodes of each graph topologically.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../GraphImporter.h"
#include "Model.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

namespace {
using Names = llvm::SetVector<StringRef>;

/// Sorts one graph, whose nodes it knows by their original positions.
class NodeSorter {
public:
  NodeSorter(MLIRContext *context, proto::GraphProto &graph)
      : context(context), graph(graph), operands(graph.node_size()) {}

  /// Returns the names that the graph reads from those around it.
  Names run() {
    collectDefinitions();
    for (int node : llvm::seq(graph.node_size()))
      collectOperands(node);
    for (const proto::ValueInfoProto &output : graph.output())
      if (!producers.contains(output.name()) && !given.contains(output.name()))
        captures.insert(output.name());
    reorder(findOrder());
    return std::move(captures);
  }

private:
  [[noreturn]] void fail(int node, const Twine &message) const {
    throw ImportError(getNodeLocation(context, graph.node(node)), message);
  }

  void collectDefinitions() {
    for (const proto::ValueInfoProto &input : graph.input())
      given.insert(input.name());
    for (const proto::TensorProto &initializer : graph.initializer())
      given.insert(initializer.name());
    for (int node : llvm::seq(graph.node_size()))
      for (const std::string &name : graph.node(node).output())
        if (!name.empty() &&
            (given.contains(name) || !producers.try_emplace(name, node).second))
          fail(node, "the value '" + name + "' is defined twice");
  }

  void collectOperands(int node) {
    auto read = [&](StringRef name) {
      if (auto producer = producers.find(name); producer != producers.end())
        operands[node].push_back(producer->second);
      else if (!name.empty() && !given.contains(name))
        captures.insert(name);
    };
    llvm::for_each(graph.node(node).input(), read);
    forEachSubgraph(*graph.mutable_node(node), [&](proto::GraphProto &nested) {
      llvm::for_each(NodeSorter(context, nested).run(), read);
    });
  }

  /// Searches depth first, without recursion, as chains can be very long.
  SmallVector<int> findOrder() {
    enum class State : uint8_t { New, Open, Placed };
    SmallVector<State> states(graph.node_size(), State::New);
    SmallVector<int> order;
    SmallVector<int> path;
    for (int root : llvm::seq(graph.node_size())) {
      if (states[root] == State::New)
        path.push_back(root);
      while (!path.empty()) {
        int node = path.back();
        states[node] = State::Open;
        if (operands[node].empty()) {
          states[node] = State::Placed;
          order.push_back(path.pop_back_val());
          continue;
        }
        int operand = operands[node].pop_back_val();
        if (states[operand] == State::Open)
          fail(operand, "the graph has a cycle of length " +
                            Twine(path.end() - llvm::find(path, operand)) +
                            " through this node");
        if (states[operand] == State::New)
          path.push_back(operand);
      }
    }
    return order;
  }

  /// Only pointers move, so the names in `captures` stay valid.
  void reorder(ArrayRef<int> order) {
    auto sorted = llvm::map_to_vector(
        order, [&](int node) { return graph.mutable_node(node); });
    llvm::copy(sorted, graph.mutable_node()->pointer_begin());
  }

  MLIRContext *context;
  proto::GraphProto &graph;
  /// Inputs and initializers.
  llvm::DenseSet<StringRef> given;
  llvm::DenseMap<StringRef, int> producers;
  /// For each node, the nodes that it still waits for.
  SmallVector<SmallVector<int, 2>> operands;
  Names captures;
};
} // namespace

void onnx::sortNodes(Location loc, proto::GraphProto &graph) {
  // The importer reports undefined names, at the nodes that read them.
  NodeSorter(loc.getContext(), graph).run();
}
