//===- GraphImporter.cpp --------------------------------------------------===//
//
// Imports the nodes of a graph, and resolves the names that connect them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "GraphImporter.h"

#include "DynTensor/Runtime/ABI.h"
#include "NarrowTypes.h"
#include "OpRegistry.h"

#include <list>

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static constexpr int kMaxGraphDepth = 24;
static constexpr size_t kMaxPathsPerNode = 256;
/// The most copies that are made of the nodes after a fork.
static constexpr size_t kMaxOpenPaths = kMaxOpenRank + 1;
/// The most times, in all, that nodes are imported again.
static constexpr size_t kMaxRepeats = 200'000;

static constexpr llvm::StringLiteral kSpecializationAdvice =
    "; declare the ranks of the model's inputs, or make the shapes and axes "
    "that decide ranks constant";

Location onnx::getNodeLocation(MLIRContext *context,
                               const proto::NodeProto &node) {
  return NameLoc::get(StringAttr::get(context, node.op_type() + " '" +
                                                   getNodeName(node) + "'"));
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

ElementsAttr onnx::importWeight(Location loc,
                                const proto::TensorProto &tensor) {
  try {
    return importTensor(loc, tensor);
  } catch (const ImportError &error) {
    throw ModelError(error.getLoc(), error.what());
  }
}

/// Visits the names that a node and its subgraphs read.
static void forEachUse(const proto::NodeProto &node,
                       function_ref<void(StringRef)> visit) {
  llvm::for_each(node.input(), visit);
  for (const proto::AttributeProto &attribute : node.attribute()) {
    for (const proto::NodeProto &nested : attribute.g().node())
      forEachUse(nested, visit);
    for (const proto::ValueInfoProto &output : attribute.g().output())
      visit(output.name());
  }
}

static bool dependsOn(const proto::NodeProto &node, const Fork &fork) {
  bool depends = false;
  forEachUse(node, [&](StringRef name) {
    depends |= fork.defined.contains(name) || fork.narrowed.contains(name);
  });
  return depends;
}

static Value lookup(const Path &path, Location loc, StringRef name) {
  if (Value value = path.lookup(name))
    return value;
  throw ModelError(
      loc,
      "the value '" + name +
          "' is not an input, an initializer or the output of an earlier node");
}

struct GraphImporter::ModelState {
  struct Widening {
    SmallVector<ValueType> initial;
    SmallVector<ValueType> widened;
  };

  int64_t opset = 0;
  DenseSet<const proto::NodeProto *> imported;
  size_t repeats = 0;
  DenseMap<const proto::NodeProto *, std::list<Widening>> widenings;
};

/// Says which values outlive the node that is being imported.
class GraphImporter::Liveness {
public:
  explicit Liveness(const proto::GraphProto &graph) {
    for (auto [index, node] : llvm::enumerate(graph.node()))
      forEachUse(node,
                 [&, user = index](StringRef name) { lastUse[name] = user; });
    for (const proto::ValueInfoProto &output : graph.output())
      outputs.insert(output.name());
  }

  void advance() { ++position; }

  void close(Path &path) const {
    path.close([&](StringRef name) { return isNeeded(name); });
  }
  void closeSettled(Path &path) const {
    path.closeSettled([&](StringRef name) { return isUsedLater(name); },
                      [&](StringRef name) { return isNeeded(name); });
  }

private:
  bool isUsedLater(StringRef name) const {
    return lastUse.lookup(name) > position;
  }
  bool isNeeded(StringRef name) const {
    return isUsedLater(name) || outputs.contains(name);
  }

  DenseMap<StringRef, size_t> lastUse;
  DenseSet<StringRef> outputs;
  size_t position = 0;
};

GraphImporter::GraphImporter(int64_t opset)
    : model(std::make_shared<ModelState>()) {
  model->opset = opset;
}

SmallVector<ValueType> &
GraphImporter::getCarriedTypes(const proto::NodeProto &loop,
                               ArrayRef<ValueType> initial) {
  std::list<ModelState::Widening> &known = model->widenings[&loop];
  for (ModelState::Widening &widening : known)
    if (llvm::equal(widening.initial, initial))
      return widening.widened;
  known.push_back({llvm::to_vector(initial), llvm::to_vector(initial)});
  return known.back().widened;
}

SmallVector<Value> GraphImporter::importSubgraph(const TensorBuilder &builder,
                                                 Path &enclosing,
                                                 const proto::GraphProto &graph,
                                                 ValueRange arguments) const {
  if (depth == kMaxGraphDepth)
    throw ModelError(builder.getLoc(), "graphs are nested more than " +
                                           Twine(kMaxGraphDepth) + " deep");
  return GraphImporter(*this, enclosing).importGraph(builder, graph, arguments);
}

SmallVector<Value> GraphImporter::importGraph(const TensorBuilder &builder,
                                              const proto::GraphProto &graph,
                                              ValueRange arguments) {
  Location loc = builder.getLoc();
  auto inputs = getTrueInputs(graph);
  if (inputs.size() != arguments.size())
    throw ModelError(loc, "the graph '" + graph.name() + "' must have " +
                              Twine(arguments.size()) + " inputs, but has " +
                              Twine(inputs.size()));
  Path path(builder, enclosing);
  root = &path;
  DenseSet<StringRef> names;
  for (auto [input, argument] : llvm::zip_equal(inputs, arguments)) {
    if (!names.insert(input->name()).second)
      throw ModelError(loc, "two inputs are named '" + input->name() + "'");
    path.define(input->name(), argument);
  }
  TensorBuilder weights(builder);
  for (const proto::TensorProto &initializer : graph.initializer())
    path.define(initializer.name(), buildWeight(weights, initializer));

  Liveness liveness(graph);
  for (const proto::NodeProto &node : graph.node()) {
    importNode(path, node, liveness);
    liveness.closeSettled(path);
    liveness.advance();
  }
  assert(!path.fork && "no later node can keep a fork open");
  return llvm::map_to_vector(graph.output(),
                             [&](const proto::ValueInfoProto &output) {
                               return lookup(path, loc, output.name());
                             });
}

void GraphImporter::importNode(Path &path, const proto::NodeProto &node,
                               Liveness &liveness) {
  if (path.fork && dependsOn(node, *path.fork)) {
    path.fork->isExtended = true;
    auto arms =
        llvm::to_vector(llvm::make_pointer_range(path.fork->getLiveArms()));
    for (Path *arm : arms)
      arm->error = attempt([&] { importNode(*arm, node, liveness); });
    if (path.fork->getLiveArms().empty())
      throw ImportError(*arms.front()->error);
    return;
  }

  // The node goes before an open fork, so its own cannot stay open.
  std::unique_ptr<Fork> earlier = std::move(path.fork);
  exploreNode(path, node);
  liveness.closeSettled(path);
  if (earlier || root->countLeaves() > kMaxOpenPaths)
    liveness.close(path);
  if (earlier)
    path.fork = std::move(earlier);
}

static void defineOutputs(Node &node, Path &path, ValueRange results) {
  for (auto [position, name] : llvm::enumerate(node.getProto().output())) {
    if (name.empty())
      continue;
    if (position >= results.size())
      node.refuse("output " + Twine(position) + " is not supported");
    auto type = dyn_cast<RankedTensorType>(results[position].getType());
    if (type && type.getRank() > dyntensor::kMaxRank)
      node.fail("a rank of " + Twine(type.getRank()) +
                " is above the limit of " + Twine(dyntensor::kMaxRank));
    path.define(name, results[position]);
  }
}

/// Moves on from `leaf` to the next arm below `top`, if there is one. A path
/// whose arms have all failed fails too.
static bool advanceToNextArm(Path &top, Path *leaf) {
  while (leaf != &top) {
    leaf = leaf->getParent();
    Fork &fork = *leaf->fork;
    if (++fork.nextArm < fork.arms.size())
      return true;
    if (fork.getLiveArms().empty())
      leaf->error = fork.arms.front()->error;
  }
  return false;
}

void GraphImporter::exploreNode(Path &path, const proto::NodeProto &node) {
  Location loc = getNodeLocation(path.getBuilder().getContext(), node);
  const OpRegistry::Importer *importer = OpRegistry::get().lookup(node);
  assert(importer && "unsupported ops have been reported");
  auto inputs = llvm::map_to_vector(node.input(), [&](const std::string &name) {
    return name.empty() ? Value() : lookup(path, loc, name);
  });

  for (size_t count = 1;; ++count) {
    if (count > kMaxPathsPerNode)
      throw ModelError(loc, "more than " + Twine(kMaxPathsPerNode) +
                                " combinations of ranks and axes are possible" +
                                kSpecializationAdvice);
    if (!model->imported.insert(&node).second && ++model->repeats > kMaxRepeats)
      throw ModelError(loc, "specialising the model takes more than " +
                                Twine(kMaxRepeats) + " copies of nodes" +
                                kSpecializationAdvice);
    Node context(loc, *this, path, node, inputs,
                 getNodeOpset(node, model->opset));
    std::optional<ImportError> error = attempt([&] {
      SmallVector<Value> results = (*importer)(context);
      defineOutputs(context, context.getPath(), results);
    });
    context.getPath().error = error;
    if (!advanceToNextArm(path, &context.getPath()))
      break;
  }
  if (path.error)
    throw ImportError(*path.error);
}
