//===- Node.h -------------------------------------------------------------===//
//
// What the importer of an op sees of its node.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_NODE_H
#define DYNTENSOR_LIB_IMPORT_NODE_H

#include "DynTensor/Builder/TensorBuilder.h"
#include "Protos.h"

namespace mlir::dyn::onnx {

class GraphImporter;
class Path;

/// A node's inputs and attributes, and a builder at its place in the function.
/// Asking for something that the node lacks throws an ImportError.
class Node : public TensorBuilder {
public:
  Node(Location loc, GraphImporter &graph, Path &path,
       const proto::NodeProto &node, SmallVector<Value> inputs, int64_t opset);

  /// Checks an `i1` at run time. The message has an `index` for each `{}`.
  void require(Value condition, const Twine &message, ValueRange values = {});

  const proto::NodeProto &getProto() const { return node; }
  StringRef getOpType() const { return node.op_type(); }
  StringRef getName() const { return getNodeName(node); }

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
  /// Returns an input that is a tensor, specialising for its rank.
  Value getInput(size_t position);
  /// Returns null for an input that is left out.
  Value getOptionalInput(size_t position) {
    return hasInput(position) ? getInput(position) : Value();
  }
  SmallVector<Value> getInputs();
  /// Returns the first `count` inputs, with null for each that is left out.
  SmallVector<Value> getOptionalInputs(size_t count);
  /// Returns an input that is a tensor of any rank or a sequence. An optional
  /// one must be present.
  Value getPresentValue(size_t position);

  bool hasAttribute(StringRef name) const {
    return findAttribute(node.attribute(), name);
  }
  int64_t getInt(StringRef name,
                 std::optional<int64_t> fallback = std::nullopt) const;
  float getFloat(StringRef name,
                 std::optional<float> fallback = std::nullopt) const;
  StringRef getString(StringRef name,
                      std::optional<StringRef> fallback = std::nullopt) const;
  SmallVector<int64_t>
  getInts(StringRef name,
          std::optional<ArrayRef<int64_t>> fallback = std::nullopt) const;
  SmallVector<float>
  getFloats(StringRef name,
            std::optional<ArrayRef<float>> fallback = std::nullopt) const;
  SmallVector<StringRef>
  getStrings(StringRef name,
             std::optional<ArrayRef<StringRef>> fallback = std::nullopt) const;

  const proto::TypeProto &getTypeProto(StringRef name) const;
  ElementsAttr getTensor(StringRef name) const;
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

  /// \name Specialisation
  /// These return a constant for something that may be known only at run time.
  /// The importer is then run again for each other answer, under a branch, and
  /// its results may differ in rank. They move the insertion point, and so must
  /// not be called inside a region that the importer builds.
  /// \{
  bool decide(Value condition);
  /// An `index` outside `[min, max]` is a run-time error about `what`.
  int64_t specialize(Value value, int64_t min, int64_t max, const Twine &what);
  /// The error for any other `index` may have one `{}` for it.
  int64_t specialize(Value value, ArrayRef<int64_t> cases,
                     const Twine &message);
  /// Returns the axis, wrapped.
  int64_t specializeAxis(Value axis, int64_t rank);
  /// Returns distinct axes, wrapped, in their order.
  SmallVector<int64_t> specializeAxes(ValueRange axes, int64_t rank);
  /// Returns them sorted, which takes fewer branches.
  SmallVector<int64_t> specializeAxisSet(ValueRange axes, int64_t rank);
  /// Combines `getSizeList` and `specializeAxisSet`.
  std::optional<SmallVector<int64_t>>
  getAxisSet(StringRef name, size_t position, int64_t since, int64_t rank);
  /// Returns the elements of an integer vector, specialising for its length.
  SmallVector<Value> unpackSizes(Value tensor);
  using TensorBuilder::unpackSizes;
  /// Removes every axis that has size 1 at run time.
  Value squeezeAll(Value tensor);
  /// \}

  /// Imports the op `op` of `version` on the ranked tensors
  /// `operands`, with this node's attributes.
  SmallVector<Value> importAs(StringRef op, int64_t version,
                              ArrayRef<Value> operands);

  GraphImporter &getGraphImporter() const { return graph; }
  /// Returns the path that the answers so far have led to.
  Path &getPath() const { return *path; }
  /// Imports a graph that may use the values around this node, at the insertion
  /// point, and returns its outputs.
  SmallVector<Value> importSubgraph(const proto::GraphProto &subgraph,
                                    ValueRange arguments);

private:
  /// Returns true where an earlier run of the importer has been, and has built
  /// the checks and the next fork.
  bool isRetracing() const;
  /// Branches on `selector`, which must be equal to one of `cases`.
  int64_t choose(Value selector, ArrayRef<int64_t> cases);
  Value specializeRank(size_t position);

  /// Returns null if the attribute is absent and optional.
  const proto::AttributeProto *
  getAttribute(StringRef name, proto::AttributeProto::AttributeType type,
               bool isOptional) const;

  GraphImporter &graph;
  Path *path;
  const proto::NodeProto &node;
  SmallVector<Value> inputs;
  int64_t opset;
};

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_NODE_H
