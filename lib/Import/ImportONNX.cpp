//===- ImportONNX.cpp -----------------------------------------------------===//
//
// Reads a model file, and builds the function for its graph.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Import/ImportONNX.h"

#include "DynTensor/Builder/Module.h"
#include "MainGraph.h"
#include "Model/Model.h"
#include "OpRegistry.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// Returns `attributes` with the names of the axes of each value that has any.
/// They are for display only.
static SmallVector<Attribute>
nameAxes(Builder &builder, const Repeated<proto::ValueInfoProto> &values,
         ArrayAttr attributes) {
  llvm::StringMap<ArrayAttr> axisNames;
  for (const proto::ValueInfoProto &value : values) {
    auto names = llvm::map_to_vector(
        value.type().tensor_type().shape().dim(),
        [](const auto &dim) { return StringRef(dim.dim_param()); });
    if (!llvm::all_of(names, [](StringRef name) { return name.empty(); }))
      axisNames[value.name()] = builder.getStrArrayAttr(names);
  }
  if (!attributes)
    return {};
  return llvm::map_to_vector(attributes, [&](Attribute entry) -> Attribute {
    NamedAttrList list(cast<DictionaryAttr>(entry));
    if (auto name = dyn_cast_if_present<StringAttr>(list.get(kNameAttrName)))
      if (ArrayAttr names = axisNames.lookup(name))
        list.set("dyn.axis_names", names);
    return list.getDictionary(builder.getContext());
  });
}

static llvm::json::Value toJSON(StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

/// Returns a size as a number, a name or null.
static llvm::json::Value toJSON(const proto::TensorShapeProto::Dimension &dim) {
  if (dim.has_dim_value() && dim.dim_value() >= 0)
    return dim.dim_value();
  return dim.dim_param().empty() ? nullptr : toJSON(dim.dim_param());
}

/// Returns what a model says of itself and the compiler does not rely on, under
/// the names that ONNX Runtime has for it.
static std::string getDeclarations(const proto::ModelProto &model) {
  llvm::json::Object declarations;
  auto add = [&](StringLiteral key, StringRef text) {
    if (!text.empty())
      declarations[key] = toJSON(text);
  };
  add("producer_name", model.producer_name());
  add("domain", model.domain());
  add("description", model.doc_string());
  add("graph_name", model.graph().name());
  add("graph_description", model.graph().doc_string());
  if (model.has_model_version())
    declarations["version"] = model.model_version();

  llvm::json::Object shapes;
  for (const proto::ValueInfoProto &output : model.graph().output()) {
    const proto::TypeProto::Tensor &type = output.type().tensor_type();
    if (!type.has_shape() || !llvm::json::isUTF8(output.name()))
      continue;
    llvm::json::Array sizes;
    for (const auto &dim : type.shape().dim())
      sizes.push_back(toJSON(dim));
    shapes[output.name()] = std::move(sizes);
  }
  declarations["output_shapes"] = std::move(shapes);
  return llvm::formatv("{0}", llvm::json::Value(std::move(declarations)));
}

/// Keeps what users of the compiled model may ask about the file.
static void annotateModel(func::FuncOp function, const proto::ModelProto &model,
                          ArrayRef<std::string> externalFiles) {
  Builder builder(function.getContext());
  function.setAllArgAttrs(
      nameAxes(builder, model.graph().input(), function.getArgAttrsAttr()));
  function.setAllResultAttrs(
      nameAxes(builder, model.graph().output(), function.getResAttrsAttr()));

  Operation *module = function->getParentOp();
  NamedAttrList metadata;
  for (const proto::StringStringEntryProto &entry : model.metadata_props())
    if (!entry.key().empty())
      metadata.set(entry.key(), builder.getStringAttr(entry.value()));
  metadata.set("dyntensor.declarations",
               builder.getStringAttr(getDeclarations(model)));
  module->setAttr("dyn.metadata", builder.getDictionaryAttr(metadata));
  if (!externalFiles.empty())
    module->setAttr(
        "dyn.external_files",
        builder.getStrArrayAttr(llvm::to_vector_of<StringRef>(externalFiles)));
}

static void importModel(ModuleOp module, llvm::MemoryBufferRef file,
                        function_ref<void()> onParsed) {
  Location modelLoc = module.getLoc();
  proto::ModelProto model;
  parseModel(modelLoc, file.getBuffer(), model);
  std::string path = file.getBufferIdentifier().str();
  if (onParsed)
    onParsed();
  inlineFunctions(modelLoc, model);
  checkOps(modelLoc, model);
  proto::GraphProto &graph = *model.mutable_graph();
  removeUnusedValues(graph);
  SmallVector<std::string> externalFiles =
      resolveExternalData(modelLoc, path, graph);
  densifyTensors(modelLoc, graph);
  sortNodes(modelLoc, graph);
  traceNarrowValues(modelLoc, graph);

  TensorBuilder builder(modelLoc, OpBuilder::atBlockEnd(module.getBody()));
  int64_t opset =
      findDefaultOpset(modelLoc, model.opset_import()).value_or(kNewestOpset);
  annotateModel(importMainGraph(builder, graph, opset), model, externalFiles);
}

OwningOpRef<ModuleOp> dyn::importONNX(llvm::MemoryBufferRef model,
                                      MLIRContext *context,
                                      function_ref<void()> onParsed) {
  return buildModule(
      context, model.getBufferIdentifier(),
      [&](ModuleOp module) { importModel(module, model, onParsed); });
}

void dyn::printONNXOpTable(raw_ostream &stream) {
  OpRegistry::get().printTable(stream);
}
