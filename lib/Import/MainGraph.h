//===- MainGraph.h --------------------------------------------------------===//
//
// Builds the function for a model's top-level graph.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_MAINGRAPH_H
#define DYNTENSOR_LIB_IMPORT_MAINGRAPH_H

#include "DynTensor/Builder/ValueType.h"
#include "Protos.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::dyn::onnx {

/// As `importType`, and optionals too.
ValueType importValueType(Location loc, const proto::TypeProto &type);

/// Builds `@main`, whose arguments and results have the graph's names. An
/// optional one is an array with the attribute `dyn.optional`, and then an `i1`
/// that says whether it is present.
func::FuncOp importMainGraph(TensorBuilder builder,
                             const proto::GraphProto &graph, int64_t opset);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_MAINGRAPH_H
