//===- MainGraph.cpp ------------------------------------------------------===//
//
// Builds the function for a model's top-level graph.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MainGraph.h"

#include "GraphImporter.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

ValueType onnx::importValueType(Location loc, const proto::TypeProto &type) {
  bool isOptional = type.has_optional_type();
  ValueType result = ValueType::get(
      importType(loc, isOptional ? type.optional_type().elem_type() : type));
  result.isOptional = isOptional;
  return result;
}

/// Adds the attributes of the arguments or results that store one value.
static void describe(Builder &builder, StringRef name, const ValueType &type,
                     SmallVectorImpl<DictionaryAttr> &attributes) {
  NamedAttrList list;
  list.set(kNameAttrName, builder.getStringAttr(name));
  if (type.isOptional)
    list.set("dyn.optional",
             builder.getStringAttr(type.isSequence ? "sequence" : "tensor"));
  attributes.push_back(builder.getDictionaryAttr(list));
  if (type.isOptional)
    attributes.push_back(builder.getDictionaryAttr({}));
}

func::FuncOp onnx::importMainGraph(TensorBuilder builder,
                                   const proto::GraphProto &graph,
                                   int64_t opset) {
  auto function =
      func::FuncOp::create(builder, "main", builder.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToEnd(body);

  SmallVector<ValueType> inputTypes;
  SmallVector<DictionaryAttr> inputAttrs;
  for (const proto::ValueInfoProto *input : getTrueInputs(graph)) {
    Location loc =
        NameLoc::get(builder.getStringAttr("input '" + input->name() + "'"));
    inputTypes.push_back(importValueType(loc, input->type()));
    for (Type type : inputTypes.back().getStorageTypes())
      body->addArgument(type, loc);
    describe(builder, input->name(), inputTypes.back(), inputAttrs);
  }

  SmallVector<Value> outputs = GraphImporter(opset).importGraph(
      builder, graph, loadAll(builder, body->getArguments(), inputTypes));
  SmallVector<Value> results;
  SmallVector<DictionaryAttr> resultAttrs;
  for (auto [output, value] : llvm::zip_equal(graph.output(), outputs)) {
    ValueType type = ValueType::of(value);
    type = type.storedAs(type.getNominalType());
    results.append(type.store(builder, value));
    describe(builder, output.name(), type, resultAttrs);
  }
  func::ReturnOp::create(builder, results);
  function.setFunctionType(
      builder.getFunctionType(body->getArgumentTypes(), TypeRange(results)));
  function.setAllArgAttrs(inputAttrs);
  function.setAllResultAttrs(resultAttrs);
  return function;
}
