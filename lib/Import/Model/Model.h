//===- Model.h ------------------------------------------------------------===//
//
// The steps that bring a model file into the one form that the importer reads.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_MODEL_MODEL_H
#define DYNTENSOR_LIB_IMPORT_MODEL_MODEL_H

#include "../Protos.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace mlir::dyn::onnx {

/// Subgraphs and function calls nest no deeper. This bounds the stack of every
/// recursive walk, ours and MLIR's.
constexpr unsigned kMaxNesting = 32;

/// Parses a model file. Like the other steps it throws an ImportError, at `loc`
/// where no node is to blame.
void parseModel(Location loc, StringRef bytes, proto::ModelProto &model);

/// Returns the version at which a model or function imports a domain.
std::optional<int64_t>
findOpset(const Repeated<proto::OperatorSetIdProto> &imports, StringRef domain);
/// Returns the version of the default domain, which must be a supported one.
std::optional<int64_t>
findDefaultOpset(Location loc,
                 const Repeated<proto::OperatorSetIdProto> &imports);

/// Replaces each call of a model-local function by the function's body.
void inlineFunctions(Location loc, proto::ModelProto &model);

/// Reports all unsupported ops at once. Then checks each node's numbers of
/// inputs and outputs, and the names of its attributes.
void checkOps(Location loc, proto::ModelProto &model);

/// Removes the nodes and initializers that no output depends on, so that their
/// types and their data do not matter.
void removeUnusedValues(proto::GraphProto &root);

/// Checks that all external data lies in the folder of `modelPath` or in its
/// download cache, and makes its locations absolute. Returns the files as the
/// model names them.
SmallVector<std::string> resolveExternalData(Location loc, StringRef modelPath,
                                             proto::GraphProto &graph);

/// Replaces sparse initializers and constants by dense ones.
void densifyTensors(Location loc, proto::GraphProto &graph);

/// Puts each node of each graph after those whose outputs it or its subgraphs
/// read. Nodes that are in such an order keep it.
void sortNodes(Location loc, proto::GraphProto &graph);

/// Refuses the uses of a `NarrowType` for which its wider stand-in will not do,
/// and tells quantising nodes of theirs. The nodes must be sorted.
void traceNarrowValues(Location loc, proto::GraphProto &graph);

/// Visits the graphs that are attributes of `node`.
void forEachSubgraph(proto::NodeProto &node,
                     function_ref<void(proto::GraphProto &)> visit);
/// Visits `graph`, then the graphs in it at any depth.
void walkGraphs(proto::GraphProto &graph,
                function_ref<void(proto::GraphProto &)> visit);
/// Visits the nodes of all those graphs.
void walkNodes(proto::GraphProto &graph,
               function_ref<void(proto::NodeProto &)> visit);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_MODEL_MODEL_H
