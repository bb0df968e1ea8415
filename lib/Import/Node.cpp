//===- Node.cpp -----------------------------------------------------------===//
//
// What the importer of an op sees of its node.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Node.h"

#include "GraphImporter.h"
#include "OpRegistry.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;
using proto::AttributeProto;

Node::Node(Location loc, GraphImporter &graph, Path &path,
           const proto::NodeProto &node, SmallVector<Value> inputs,
           int64_t opset)
    : TensorBuilder(loc, path.getBuilder()), graph(graph), path(&path),
      node(node), inputs(std::move(inputs)), opset(opset) {}

Value Node::getValue(size_t position) const {
  if (!hasInput(position))
    refuse("input " + Twine(position) + " is missing");
  return inputs[position];
}

Value Node::getPresentValue(size_t position) {
  Value value = getValue(position);
  ValueType type = ValueType::of(value);
  if (!type.isOptional)
    return value;
  SmallVector<Value, 2> storage = getStorage(value);
  require(storage.back(), "input " + Twine(position) + " is an empty optional");
  type.isOptional = false;
  if (type.isSequence)
    return type.load(*this, storage.front());
  if (type.alternatives.empty())
    fail("input " + Twine(position) + " is an empty optional");
  Value item = ArrayReadOp::create(*this, type.getTensorType(), storage.front(),
                                   index(0));
  return type.load(*this, item);
}

Value Node::getInput(size_t position) {
  Value value = getValue(position);
  if (isa<RankedTensorType>(value.getType()))
    return value;
  ValueType type = ValueType::of(value);
  if (type.isSequence)
    refuse("input " + Twine(position) + " must be a tensor, but is " +
           type.str());
  if (!type.isOptional) {
    Value ranked = specializeRank(position);
    path->narrow(node.input(static_cast<int>(position)), ranked);
    return ranked;
  }
  // A loop may make a tensor optional, by starting from an optional one.
  inputs[position] = getPresentValue(position);
  return type.alternatives.size() == 1 ? inputs[position]
                                       : specializeRank(position);
}

SmallVector<Value> Node::importAs(StringRef op, int64_t version,
                                  ArrayRef<Value> operands) {
  llvm::SaveAndRestore ownInputs(inputs, SmallVector<Value>(operands));
  llvm::SaveAndRestore ownOpset(opset, version);
  return (*OpRegistry::get().lookup(op))(*this);
}

SmallVector<Value> Node::getOptionalInputs(size_t count) {
  return llvm::map_to_vector(llvm::seq(count), [&](size_t position) {
    return getOptionalInput(position);
  });
}

SmallVector<Value> Node::getInputs() {
  return llvm::map_to_vector(
      llvm::seq(std::max<size_t>(inputs.size(), 1)),
      [&](size_t position) { return getInput(position); });
}

const AttributeProto *Node::getAttribute(StringRef name,
                                         AttributeProto::AttributeType type,
                                         bool isOptional) const {
  const AttributeProto *attribute = findAttribute(node.attribute(), name);
  if (!attribute && !isOptional)
    refuse("the attribute '" + name + "' is missing");
  if (attribute && attribute->type() != type)
    refuse("the attribute '" + name + "' must be of type " +
           AttributeProto::AttributeType_Name(type) + ", but is of type " +
           AttributeProto::AttributeType_Name(attribute->type()));
  return attribute;
}

int64_t Node::getInt(StringRef name, std::optional<int64_t> fallback) const {
  const AttributeProto *attribute =
      getAttribute(name, AttributeProto::INT, fallback.has_value());
  return attribute ? attribute->i() : fallback.value_or(0);
}

float Node::getFloat(StringRef name, std::optional<float> fallback) const {
  const AttributeProto *attribute =
      getAttribute(name, AttributeProto::FLOAT, fallback.has_value());
  return attribute ? attribute->f() : fallback.value_or(0);
}

StringRef Node::getString(StringRef name,
                          std::optional<StringRef> fallback) const {
  const AttributeProto *attribute =
      getAttribute(name, AttributeProto::STRING, fallback.has_value());
  return attribute ? StringRef(attribute->s()) : fallback.value_or("");
}

SmallVector<int64_t>
Node::getInts(StringRef name, std::optional<ArrayRef<int64_t>> fallback) const {
  if (const AttributeProto *attribute =
          getAttribute(name, AttributeProto::INTS, fallback.has_value()))
    return llvm::to_vector(attribute->ints());
  return llvm::to_vector(fallback.value_or(ArrayRef<int64_t>()));
}

SmallVector<float>
Node::getFloats(StringRef name, std::optional<ArrayRef<float>> fallback) const {
  if (const AttributeProto *attribute =
          getAttribute(name, AttributeProto::FLOATS, fallback.has_value()))
    return llvm::to_vector(attribute->floats());
  return llvm::to_vector(fallback.value_or(ArrayRef<float>()));
}

SmallVector<StringRef>
Node::getStrings(StringRef name,
                 std::optional<ArrayRef<StringRef>> fallback) const {
  if (const AttributeProto *attribute =
          getAttribute(name, AttributeProto::STRINGS, fallback.has_value()))
    return llvm::to_vector_of<StringRef>(attribute->strings());
  return llvm::to_vector(fallback.value_or(ArrayRef<StringRef>()));
}

const proto::TypeProto &Node::getTypeProto(StringRef name) const {
  return getAttribute(name, AttributeProto::TYPE_PROTO, /*isOptional=*/false)
      ->tp();
}

ElementsAttr Node::getTensor(StringRef name) const {
  return importWeight(
      getLoc(),
      getAttribute(name, AttributeProto::TENSOR, /*isOptional=*/false)->t());
}

const proto::GraphProto &Node::getGraph(StringRef name) const {
  return getAttribute(name, AttributeProto::GRAPH, /*isOptional=*/false)->g();
}

std::optional<SmallVector<Value>>
Node::getSizeList(StringRef name, size_t position, int64_t since) {
  if (opset >= since)
    return hasInput(position) ? std::optional(unpackSizes(getInput(position)))
                              : std::nullopt;
  if (!hasAttribute(name))
    return std::nullopt;
  return llvm::map_to_vector(getInts(name),
                             [&](int64_t value) { return index(value); });
}

SmallVector<Value> Node::importSubgraph(const proto::GraphProto &subgraph,
                                        ValueRange arguments) {
  return graph.importSubgraph(*this, *path, subgraph, arguments);
}
