//===- NarrowValues.cpp ---------------------------------------------------===//
//
// Follows values of narrow types, which importers see as wider ones.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../GraphImporter.h"
#include "../NarrowTypes.h"
#include "Model.h"
#include "llvm/ADT/ScopedHashTable.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;
using proto::NodeProto;

/// The ops whose output has the elements of their first input.
static constexpr StringLiteral kMovers[] = {
    "Concat", "Expand", "Flatten", "Gather", "Identity",  "Reshape",
    "Slice",  "Split",  "Squeeze", "Tile",   "Transpose", "Unsqueeze"};
/// Those that give the same for a narrow value as for a wide one.
static constexpr StringLiteral kReaders[] = {"Cast", "Shape", "Size"};
static constexpr StringLiteral kDequantizers[] = {"DequantizeLinear",
                                                  "GatherBlockQuantized"};

namespace {
class NarrowTracer {
public:
  explicit NarrowTracer(MLIRContext *context) : context(context) {}

  void visit(proto::GraphProto &graph) {
    Table::ScopeTy scope(types);
    for (const proto::ValueInfoProto &input : graph.input())
      types.insert(input.name(), nullptr);
    for (const proto::TensorProto &weight : graph.initializer())
      types.insert(weight.name(), NarrowType::get(weight.data_type()));
    for (NodeProto &node : *graph.mutable_node()) {
      forEachSubgraph(node, [&](proto::GraphProto &nested) { visit(nested); });
      const NarrowType *type = visit(node);
      for (const std::string &output : node.output())
        types.insert(output, output.empty() ? nullptr : type);
    }
    for (const proto::ValueInfoProto &output : graph.output())
      if (const NarrowType *type = types.lookup(output.name()))
        refuse(NameLoc::get(
                   StringAttr::get(context, "output '" + output.name() + "'")),
               *type);
  }

private:
  using Table = llvm::ScopedHashTable<StringRef, const NarrowType *>;

  [[noreturn]] static void refuse(Location loc, const NarrowType &type) {
    throw ImportError(
        loc,
        "the element type " + proto::TensorProto::DataType_Name(type.dataType) +
            " is not supported here; such values may only be made by "
            "QuantizeLinear or be weights, and be moved, cast or dequantised");
  }

  /// Returns the type of the node's outputs, if it is narrow.
  const NarrowType *visit(NodeProto &node) {
    auto getInputType = [&](int position) {
      return position < node.input_size() ? types.lookup(node.input(position))
                                          : nullptr;
    };
    auto assign = [&](const NarrowType *type) {
      if (type)
        type->assignTo(node);
      return type;
    };
    StringRef op = node.op_type();
    if (op == "Constant") {
      const auto *value = findAttribute(node.attribute(), "value");
      return value ? NarrowType::get(value->t().data_type()) : nullptr;
    }
    if (op == "QuantizeLinear") {
      const auto *named = findAttribute(node.attribute(), "output_dtype");
      bool hasZeroPoint = node.input_size() > 2 && !node.input(2).empty();
      return assign(hasZeroPoint || !named ? getInputType(2)
                                           : NarrowType::get(named->i()));
    }
    if (llvm::is_contained(kDequantizers, op)) {
      assign(getInputType(0));
      return nullptr;
    }
    if (llvm::is_contained(kMovers, op))
      return getInputType(0);
    if (!llvm::is_contained(kReaders, op))
      for (int position : llvm::seq(node.input_size()))
        if (const NarrowType *type = getInputType(position))
          refuse(getNodeLocation(context, node), *type);
    return nullptr;
  }

  MLIRContext *context;
  Table types;
};
} // namespace

void onnx::traceNarrowValues(Location loc, proto::GraphProto &graph) {
  NarrowTracer(loc.getContext()).visit(graph);
}
