//===- GraphImporter.h ----------------------------------------------------===//
//
// Imports the nodes of a graph, and resolves the names that connect them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_GRAPHIMPORTER_H
#define DYNTENSOR_LIB_IMPORT_GRAPHIMPORTER_H

#include "DynTensor/Builder/ValueType.h"
#include "Path.h"
#include "Protos.h"

namespace mlir::dyn::onnx {

/// Returns a location such as `Conv '/stem/conv'`.
Location getNodeLocation(MLIRContext *context, const proto::NodeProto &node);

/// Returns the inputs that a caller provides. Old exporters list weights too.
SmallVector<const proto::ValueInfoProto *>
getTrueInputs(const proto::GraphProto &graph);

/// As `importTensor`, but bad data is a ModelError.
ElementsAttr importWeight(Location loc, const proto::TensorProto &tensor);

/// Imports one graph. Types recorded in the file, other than those of the
/// model's inputs, are often stale and so are ignored.
///
/// A node that needs to know something that is decided at run time, such as a
/// rank, is imported once per answer, in the arms of a fork. So are the nodes
/// that depend on it, until the arms agree on the ranks of all values that are
/// still used. A fork that must be closed sooner leaves unranked values, whose
/// next user opens a new one; the code therefore grows linearly.
class GraphImporter {
public:
  explicit GraphImporter(int64_t opset);

  /// Takes a value per true input, and returns one per output.
  SmallVector<Value> importGraph(const TensorBuilder &builder,
                                 const proto::GraphProto &graph,
                                 ValueRange arguments);
  SmallVector<Value> importSubgraph(const TensorBuilder &builder,
                                    Path &enclosing,
                                    const proto::GraphProto &graph,
                                    ValueRange arguments) const;

  /// Returns the types to which the values that a loop carries have been found
  /// to widen from `initial`. They outlive one import of the enclosing loop, so
  /// that nesting does not multiply the rounds of widening.
  SmallVector<ValueType> &getCarriedTypes(const proto::NodeProto &loop,
                                          ArrayRef<ValueType> initial);

private:
  struct ModelState;
  class Liveness;

  GraphImporter(const GraphImporter &parent, Path &enclosing)
      : model(parent.model), enclosing(&enclosing), depth(parent.depth + 1) {}

  /// Imports a node on `path`, or in its arms if it depends on them.
  void importNode(Path &path, const proto::NodeProto &node, Liveness &liveness);
  /// Runs the node's importer once for each path that it makes.
  void exploreNode(Path &path, const proto::NodeProto &node);

  std::shared_ptr<ModelState> model;
  Path *enclosing = nullptr;
  int depth = 0;
  Path *root = nullptr;
};

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_GRAPHIMPORTER_H
