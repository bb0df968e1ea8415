//===- InlineFunctions.cpp ------------------------------------------------===//
//
// Replaces calls of model-local functions by their bodies.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../GraphImporter.h"
#include "../OpRegistry.h"
#include "Model.h"
#include "llvm/ADT/StringSet.h"

#include <map>

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;
using proto::AttributeProto;
using proto::FunctionProto;
using proto::GraphProto;
using proto::NodeProto;

/// A few functions that each call the next one twice would fill any memory.
static constexpr uint64_t kMaxInlinedNodes = 1 << 20;
static constexpr uint64_t kMaxInlinedBytes = uint64_t(1) << 31;

namespace {
/// Gives a copy of a function's body names that nothing else in the model has.
class Renamer {
public:
  /// Maps the names that are visible in a graph to their new ones.
  using Scope = llvm::StringMap<std::string>;

  explicit Renamer(GraphProto &model) {
    walkGraphs(model, [&](GraphProto &graph) {
      forEachDefinition(graph, [&](std::string &name) { taken.insert(name); });
      forEachUse(graph, [&](std::string &name) { taken.insert(name); });
    });
  }

  /// New names start with `prefix`. `scope` holds the arguments.
  void rename(Location loc, GraphProto &graph, StringRef prefix, Scope scope) {
    Scope locals;
    forEachDefinition(graph, [&](std::string &name) {
      if (name.empty())
        return;
      auto [local, isNew] = locals.try_emplace(name);
      if (isNew)
        scope[name] = local->second = makeUnique(prefix + name);
      name = local->second;
    });
    forEachUse(graph, [&](std::string &name) {
      if (!name.empty() && !scope.contains(name))
        throw ImportError(loc, "the function reads the value '" + name +
                                   "', which it does not define");
      name = scope.lookup(name);
    });
    for (NodeProto &node : *graph.mutable_node()) {
      if (!node.name().empty())
        node.set_name((prefix + node.name()).str());
      forEachSubgraph(node, [&](GraphProto &nested) {
        rename(loc, nested, prefix, scope);
      });
    }
  }

private:
  using NameVisitor = function_ref<void(std::string &)>;

  static void forEachDefinition(GraphProto &graph, NameVisitor visit) {
    for (proto::ValueInfoProto &input : *graph.mutable_input())
      visit(*input.mutable_name());
    for (proto::TensorProto &tensor : *graph.mutable_initializer())
      visit(*tensor.mutable_name());
    for (proto::SparseTensorProto &tensor : *graph.mutable_sparse_initializer())
      visit(*tensor.mutable_values()->mutable_name());
    for (NodeProto &node : *graph.mutable_node())
      llvm::for_each(*node.mutable_output(), visit);
  }

  static void forEachUse(GraphProto &graph, NameVisitor visit) {
    for (NodeProto &node : *graph.mutable_node())
      llvm::for_each(*node.mutable_input(), visit);
    for (proto::ValueInfoProto &output : *graph.mutable_output())
      visit(*output.mutable_name());
  }

  std::string makeUnique(const Twine &wish) {
    std::string name = wish.str();
    while (!taken.insert(name).second)
      name = (wish + "#" + Twine(++clashes)).str();
    return name;
  }

  llvm::StringSet<> taken;
  uint64_t clashes = 0;
};

class Inliner {
public:
  Inliner(Location loc, proto::ModelProto &model)
      : modelLoc(loc), renamer(*model.mutable_graph()) {
    for (const FunctionProto &function : model.functions())
      if (!functions
               .try_emplace({getCanonicalDomain(function.domain()),
                             function.name(), function.overload()},
                            &function)
               .second)
        throw ImportError(loc, "the function '" + function.name() +
                                   "' is defined twice");
  }

  void inlineCalls(GraphProto &graph, unsigned depth) {
    if (depth > kMaxNesting)
      throw ImportError(modelLoc,
                        "subgraphs and function calls are nested more than " +
                            Twine(kMaxNesting) + " deep");
    Repeated<NodeProto> nodes;
    nodes.Swap(graph.mutable_node());
    for (NodeProto &node : nodes) {
      // Graphs that are passed to a function come first, as it is no recursion
      // if they call it too.
      forEachSubgraph(
          node, [&](GraphProto &nested) { inlineCalls(nested, depth + 1); });
      if (const FunctionProto *function = findCallee(node))
        inlineCall(node, *function, graph, depth);
      else
        graph.add_node()->Swap(&node);
    }
  }

private:
  const FunctionProto *findCallee(const NodeProto &node) const {
    auto entry = functions.find(
        {getCanonicalDomain(node.domain()), node.op_type(), node.overload()});
    return entry == functions.end() || OpRegistry::get().lookup(node)
               ? nullptr
               : entry->second;
  }

  /// Appends the nodes that stand for `call` to `graph`.
  void inlineCall(const NodeProto &call, const FunctionProto &function,
                  GraphProto &graph, unsigned depth) {
    Location loc = getNodeLocation(modelLoc.getContext(), call);
    checkCall(loc, call, function);
    GraphProto body = instantiate(loc, call, function);
    callStack.push_back(&function);
    inlineCalls(body, depth + 1);
    callStack.pop_back();
    for (NodeProto &node : *body.mutable_node())
      graph.add_node()->Swap(&node);
    // A function may return an argument, or one value twice.
    for (auto [inner, outer] : llvm::zip(body.output(), call.output())) {
      if (outer.empty())
        continue;
      NodeProto &identity = *graph.add_node();
      identity.set_op_type("Identity");
      identity.add_input(inner.name());
      identity.add_output(outer);
      setNodeOpset(identity, kNewestOpset);
    }
  }

  void checkCall(Location loc, const NodeProto &call,
                 const FunctionProto &function) const {
    if (llvm::is_contained(callStack, &function))
      throw ImportError(loc, "the function '" + function.name() +
                                 "' is recursive, which ONNX does not allow");
    if (call.input_size() > function.input_size() ||
        call.output_size() > function.output_size())
      throw ImportError(loc, "has " + Twine(call.input_size()) +
                                 " inputs and " + Twine(call.output_size()) +
                                 " outputs, but its function has " +
                                 Twine(function.input_size()) + " and " +
                                 Twine(function.output_size()));
  }

  /// Returns a copy of the function's body that reads the call's inputs and
  /// attributes.
  GraphProto instantiate(Location loc, const NodeProto &call,
                         const FunctionProto &function) {
    GraphProto body;
    *body.mutable_node() = function.node();
    for (const std::string &name : function.output())
      body.add_output()->set_name(name);

    Renamer::Scope arguments;
    for (int position : llvm::seq(function.input_size()))
      arguments[function.input(position)] =
          position < call.input_size() ? call.input(position) : "";
    // Only the end of a nested call's name is kept, which bounds its length.
    constexpr size_t kMaxPrefixLength = 100;
    StringRef caller = call.name().empty() ? call.op_type() : call.name();
    renamer.rename(loc, body, (caller.take_back(kMaxPrefixLength) + "/").str(),
                   std::move(arguments));

    // Listed first, since graphs that the caller passes in keep their opset.
    SmallVector<NodeProto *> nodes;
    walkNodes(body, [&](NodeProto &node) { nodes.push_back(&node); });
    findDefaultOpset(loc, function.opset_import());
    for (NodeProto *node : llvm::reverse(nodes)) {
      bindAttributes(loc, *node, call, function);
      if (auto opset = findOpset(function.opset_import(), node->domain()))
        setNodeOpset(*node, *opset);
    }
    charge(loc, nodes.size() + 1, function.ByteSizeLong());
    return body;
  }

  /// Replaces references to the function's attributes by the call's values or
  /// the defaults, and drops those that have neither.
  void bindAttributes(Location loc, NodeProto &node, const NodeProto &call,
                      const FunctionProto &function) {
    Repeated<AttributeProto> attributes;
    attributes.Swap(node.mutable_attribute());
    for (AttributeProto &attribute : attributes) {
      StringRef reference = attribute.ref_attr_name();
      if (reference.empty()) {
        node.add_attribute()->Swap(&attribute);
        continue;
      }
      const AttributeProto *value = findAttribute(call.attribute(), reference);
      if (!value)
        value = findAttribute(function.attribute_proto(), reference);
      if (!value)
        continue;
      charge(loc, 0, value->ByteSizeLong());
      AttributeProto &bound = *node.add_attribute() = *value;
      bound.set_name(attribute.name());
    }
  }

  void charge(Location loc, uint64_t nodes, uint64_t bytes) {
    inlinedNodes += nodes;
    inlinedBytes += bytes;
    if (inlinedNodes > kMaxInlinedNodes || inlinedBytes > kMaxInlinedBytes)
      throw ImportError(loc, "the model's functions expand to more than " +
                                 Twine(kMaxInlinedNodes) + " nodes or 2 GB");
  }

  Location modelLoc;
  Renamer renamer;
  /// By domain, name and overload.
  std::map<std::array<StringRef, 3>, const FunctionProto *> functions;
  SmallVector<const FunctionProto *> callStack;
  uint64_t inlinedNodes = 0;
  uint64_t inlinedBytes = 0;
};
} // namespace

void onnx::inlineFunctions(Location loc, proto::ModelProto &model) {
  Inliner(loc, model).inlineCalls(*model.mutable_graph(), /*depth=*/0);
}
