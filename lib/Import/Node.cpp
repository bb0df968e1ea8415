//===- Node.cpp -----------------------------------------------------------===//
//
// What the importer of an op sees of its node.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Node.h"

#include "GraphImporter.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;
using proto::AttributeProto;

Value Node::getValue(size_t position) const {
  if (!hasInput(position))
    fail("input " + Twine(position) + " is missing");
  return inputs[position];
}

Value Node::getInput(size_t position) const {
  Value value = getValue(position);
  if (isa<UnrankedTensorType>(value.getType()))
    fail("the rank of input " + Twine(position) +
         " is not known at compile time");
  if (!isa<RankedTensorType>(value.getType()))
    fail("input " + Twine(position) + " must be a tensor");
  return value;
}

SmallVector<Value> Node::getInputs() const {
  return llvm::map_to_vector(
      llvm::seq(std::max<size_t>(inputs.size(), 1)),
      [&](size_t position) { return getInput(position); });
}

TypedValue<ArrayType> Node::getArray(size_t position) const {
  auto array = dyn_cast<TypedValue<ArrayType>>(getValue(position));
  if (!array)
    fail("input " + Twine(position) + " must be a sequence");
  return array;
}

SmallVector<int64_t> Node::getConstantInts(size_t position) {
  auto constants =
      getConstantIntValues(getAsOpFoldResult(unpackSizes(getInput(position))));
  if (!constants)
    fail("input " + Twine(position) + " must be known at compile time");
  return *constants;
}

const AttributeProto *Node::findAttribute(StringRef name) const {
  for (const AttributeProto &attribute : node.attribute())
    if (attribute.name() == name)
      return &attribute;
  return nullptr;
}

const AttributeProto *Node::getAttribute(StringRef name,
                                         AttributeProto::AttributeType type,
                                         bool isOptional) const {
  const AttributeProto *attribute = findAttribute(name);
  if (!attribute && !isOptional)
    fail("the attribute '" + name + "' is missing");
  if (attribute && attribute->type() != type)
    fail("the attribute '" + name + "' must be of type " +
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

SmallVector<float> Node::getFloats(StringRef name) const {
  return llvm::to_vector(
      getAttribute(name, AttributeProto::FLOATS, /*isOptional=*/false)
          ->floats());
}

DenseElementsAttr Node::getTensor(StringRef name) const {
  return importTensor(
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

std::optional<SmallVector<int64_t>>
Node::getConstantList(StringRef name, size_t position, int64_t since) {
  if (opset >= since)
    return hasInput(position) ? std::optional(getConstantInts(position))
                              : std::nullopt;
  return hasAttribute(name) ? std::optional(getInts(name)) : std::nullopt;
}

SmallVector<Value> Node::importSubgraph(const proto::GraphProto &subgraph,
                                        ValueRange arguments) {
  return graph.importSubgraph(*this, subgraph, arguments);
}
