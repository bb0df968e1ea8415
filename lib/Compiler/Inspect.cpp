//===- Inspect.cpp --------------------------------------------------------===//
//
// Shows a stage of compilation as text.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Backend.h"
#include "DynTensor/Compiler/Compiler.h"
#include "DynTensor/Compiler/Pipelines.h"
#include "DynTensor/Conversion/EntryPoint.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Transforms/Shapes.h"
#include "Session.h"
#include "Weights.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::dyn;
namespace json = llvm::json;

static std::string printModule(ModuleOp module) {
  // Weights that have become globals turn into declarations.
  Weights removed(module);
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().elideLargeElementsAttrs(64));
  return text;
}

static std::string toText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

static std::string printSteps(ArrayRef<PassSteps::Step> steps) {
  json::Array all;
  for (const PassSteps::Step &step : steps)
    all.push_back(json::Object{{"name", step.name}, {"seconds", step.seconds}});
  return llvm::formatv("{0:2}", json::Value(std::move(all)));
}

static std::string printRemarks(ArrayRef<Session::Remark> remarks) {
  // Passes repeat, and one node may become many ops.
  DenseSet<std::pair<StringRef, StringRef>> seen;
  json::Array all;
  for (const Session::Remark &remark : remarks)
    if (seen.insert({remark.node, remark.message}).second)
      all.push_back(json::Object{{"node", toText(remark.node)},
                                 {"message", toText(remark.message)}});
  return llvm::formatv("{0:2}", json::Value(std::move(all)));
}

namespace {
/// Lists the ops of a function as nodes, in order, and their uses of each other
/// as edges. Constants are left out, and so is arithmetic on sizes: an edge
/// runs from the tensor that a size comes from. An op with regions is one node.
class GraphPrinter {
public:
  std::string print(func::FuncOp function) {
    for (BlockArgument argument : function.getArguments()) {
      unsigned index = argument.getArgNumber();
      sources[argument].insert(argument);
      nodeOf[argument] = addNode(
          "input", function.getArgAttrOfType<StringAttr>(index, kNameAttrName));
    }
    for (Operation &op : function.getOps()) {
      if (!isa<func::ReturnOp>(op)) {
        addOp(op);
        continue;
      }
      for (auto [index, result] : llvm::enumerate(op.getOperands()))
        addEdges(sources[result],
                 addNode("output", function.getResultAttrOfType<StringAttr>(
                                       index, kNameAttrName)));
    }
    return llvm::formatv(
        "{0}", json::Value(json::Object{{"nodes", std::move(nodes)},
                                        {"edges", std::move(edges)}}));
  }

private:
  static bool isData(Type type) { return isa<TensorType, ArrayType>(type); }

  size_t addNode(StringRef op, StringAttr name) {
    nodes.push_back(
        json::Object{{"op", op}, {"name", name ? toText(name) : ""}});
    return nodes.size() - 1;
  }

  void addEdges(const SetVector<Value> &values, size_t node) {
    for (Value value : values) {
      auto tensor = dyn_cast<TensorType>(value.getType());
      edges.push_back(
          json::Object{{"from", nodeOf[value]},
                       {"to", node},
                       {"type", llvm::formatv("{0}", value.getType())},
                       {"dynamic", tensor ? !tensor.hasStaticShape()
                                          : isData(value.getType())}});
    }
  }

  void addOp(Operation &op) {
    if (op.hasTrait<OpTrait::ConstantLike>())
      return;
    SetVector<Value> used;
    op.walk([&](Operation *nested) {
      for (Value operand : nested->getOperands())
        if (auto found = sources.find(operand); found != sources.end())
          used.insert_range(found->second);
    });
    if (op.getNumRegions() == 0 && llvm::none_of(op.getResultTypes(), isData)) {
      for (Value result : op.getResults())
        sources[result] = used;
      return;
    }
    auto loc = op.getLoc()->findInstanceOf<NameLoc>();
    size_t node =
        addNode(op.getName().getStringRef(), loc ? loc.getName() : nullptr);
    addEdges(used, node);
    for (Value result : op.getResults()) {
      sources[result].insert(result);
      nodeOf[result] = node;
    }
  }

  json::Array nodes;
  json::Array edges;
  /// The results of nodes that a value is computed from.
  DenseMap<Value, SetVector<Value>> sources;
  DenseMap<Value, size_t> nodeOf;
};
} // namespace

static FailureOr<std::string> inspectDyn(Session &session, StringRef stage) {
  ModuleOp module = session.getModule();
  if (stage == "shapes")
    return explainShapes(module, buildSimplifyPipeline);
  if (stage != "import" && failed(session.simplify()))
    return failure();
  if (stage != "graph")
    return printModule(module);
  FailureOr<func::FuncOp> model = findModel(module);
  if (failed(model))
    return failure();
  return GraphPrinter().print(*model);
}

llvm::Expected<std::string> dyn::inspectModel(llvm::MemoryBufferRef source,
                                              SourceFormat format,
                                              StringRef stage,
                                              const CompileOptions &options) {
  llvm::Expected<std::vector<Backend>> backends =
      Backend::createAll(options.cpu);
  if (!backends)
    return backends.takeError();
  const Backend &backend = backends->front();
  bool isDyn =
      llvm::is_contained({"import", "simplify", "shapes", "graph"}, stage);
  bool isLLVM =
      llvm::is_contained({"remarks", "llvm-dialect", "llvm", "asm"}, stage);
  Session session(options,
                  isDyn || isLLVM ? std::nullopt : std::optional(stage));
  if (failed(session.load(source, format)))
    return session.takeError();
  if (isDyn) {
    FailureOr<std::string> text = inspectDyn(session, stage);
    if (failed(text))
      return session.takeError();
    return *text;
  }

  if (failed(session.lower(backend.getFeatures())))
    return session.takeError();
  if (stage == "passes")
    return printSteps(session.getSteps().getSteps());
  if (stage == "remarks")
    return printRemarks(session.getRemarks());
  if (!isLLVM && !session.getSteps().hasReachedLast())
    return llvm::createStringError("there is no stage or pass '" + stage +
                                   "'; the stage 'passes' lists the passes");
  if (stage != "llvm" && stage != "asm")
    return printModule(session.getModule());

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      Weights(session.getModule()).translate(context);
  if (!module)
    return session.takeError();
  return stage == "llvm" ? backend.emitOptimizedIR(*module)
                         : backend.emitAssembly(*module);
}
