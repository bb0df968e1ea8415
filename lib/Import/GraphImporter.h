//===- GraphImporter.h ----------------------------------------------------===//
//
// Imports the nodes of a graph, and resolves the names that connect them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_GRAPHIMPORTER_H
#define DYNTENSOR_LIB_IMPORT_GRAPHIMPORTER_H

#include "Protos.h"
#include "TensorBuilder.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::dyn::onnx {

/// Returns a location such as `Conv '/stem/conv'`.
Location getNodeLocation(MLIRContext *context, const proto::NodeProto &node);

/// Returns the inputs that a caller provides. Old exporters list weights too.
SmallVector<const proto::ValueInfoProto *>
getTrueInputs(const proto::GraphProto &graph);

/// Holds the names of one graph. Types recorded in the file, other than those
/// of the model's inputs, are often stale and so are ignored.
class GraphImporter {
public:
  explicit GraphImporter(int64_t opset, const GraphImporter *parent = nullptr)
      : opset(opset), parent(parent) {}

  /// Takes a value per true input, and returns one per output.
  SmallVector<Value> importGraph(TensorBuilder builder,
                                 const proto::GraphProto &graph,
                                 ValueRange arguments);
  SmallVector<Value> importSubgraph(const TensorBuilder &builder,
                                    const proto::GraphProto &graph,
                                    ValueRange arguments) const {
    return GraphImporter(opset, this).importGraph(builder, graph, arguments);
  }

private:
  void importNode(TensorBuilder builder, const proto::NodeProto &node);
  Value lookup(const TensorBuilder &builder, StringRef name) const;

  int64_t opset;
  const GraphImporter *parent;
  llvm::StringMap<Value> values;
};

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_GRAPHIMPORTER_H
