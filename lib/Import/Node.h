//===- Node.h -------------------------------------------------------------===//
//
// What the importer of an op sees of its node.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_NODE_H
#define DYNTENSOR_LIB_IMPORT_NODE_H

#include "Protos.h"
#include "TensorBuilder.h"

namespace mlir::dyn::onnx {

class GraphImporter;

/// A node's inputs and attributes, and a builder at its place in the function.
/// Asking for something that the node lacks throws an ImportError.
class Node : public TensorBuilder {
public:
  Node(const TensorBuilder &builder, GraphImporter &graph,
       const proto::NodeProto &node, SmallVector<Value> inputs, int64_t opset)
      : TensorBuilder(builder), graph(graph), node(node),
        inputs(std::move(inputs)), opset(opset) {}

  int64_t getOpset() const { return opset; }
  size_t getNumInputs() const { return inputs.size(); }
  size_t getNumOutputs() const { return node.output_size(); }
  bool hasInput(size_t position) const {
    return position < inputs.size() && inputs[position];
  }
  bool hasOutput(size_t position) const {
    return position < getNumOutputs() &&
           !node.output(static_cast<int>(position)).empty();
  }

  /// Returns an input of any kind.
  Value getValue(size_t position) const;
  /// Returns an input that is a ranked tensor.
  Value getInput(size_t position) const;
  /// Returns null for an input that is left out.
  Value getOptionalInput(size_t position) const {
    return hasInput(position) ? getInput(position) : Value();
  }
  SmallVector<Value> getInputs() const;
  TypedValue<ArrayType> getArray(size_t position) const;
  /// Returns the elements of an integer input that must be a constant.
  SmallVector<int64_t> getConstantInts(size_t position);

  bool hasAttribute(StringRef name) const { return findAttribute(name); }
  int64_t getInt(StringRef name,
                 std::optional<int64_t> fallback = std::nullopt) const;
  float getFloat(StringRef name,
                 std::optional<float> fallback = std::nullopt) const;
  StringRef getString(StringRef name,
                      std::optional<StringRef> fallback = std::nullopt) const;
  SmallVector<int64_t>
  getInts(StringRef name,
          std::optional<ArrayRef<int64_t>> fallback = std::nullopt) const;
  SmallVector<float> getFloats(StringRef name) const;
  DenseElementsAttr getTensor(StringRef name) const;
  const proto::GraphProto &getGraph(StringRef name) const;
  /// Returns the attribute `axis`, wrapped.
  int64_t getAxis(int64_t rank,
                  std::optional<int64_t> fallback = std::nullopt) const {
    return normalizeAxis(getInt("axis", fallback), rank);
  }

  /// Returns a list that was the attribute `name` before opset `since`, and is
  /// an input from then on; or nothing if it is left out.
  std::optional<SmallVector<Value>> getSizeList(StringRef name, size_t position,
                                                int64_t since);
  /// The same for a list that must be constant.
  std::optional<SmallVector<int64_t>>
  getConstantList(StringRef name, size_t position, int64_t since);

  /// Imports a graph that may use the values around this node, at the insertion
  /// point, and returns its outputs.
  SmallVector<Value> importSubgraph(const proto::GraphProto &subgraph,
                                    ValueRange arguments);

private:
  const proto::AttributeProto *findAttribute(StringRef name) const;
  /// Returns null if the attribute is absent and optional.
  const proto::AttributeProto *
  getAttribute(StringRef name, proto::AttributeProto::AttributeType type,
               bool isOptional) const;

  GraphImporter &graph;
  const proto::NodeProto &node;
  SmallVector<Value> inputs;
  int64_t opset;
};

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_NODE_H
