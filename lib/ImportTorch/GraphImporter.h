//===- GraphImporter.h --------------------------------------------------===//
//
// Imports the calls of one graph in order.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORTTORCH_GRAPHIMPORTER_H
#define DYNTENSOR_LIB_IMPORTTORCH_GRAPHIMPORTER_H

#include "Node.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::dyn::torch {

/// A graph sees no values but its own.
class GraphImporter {
public:
  GraphImporter(const Program &program, size_t position)
      : program(program), position(position) {}

  /// Takes and returns values as they are stored.
  SmallVector<Value> import(TensorBuilder &builder, ValueRange inputs);
  SmallVector<Value> importCallee(TensorBuilder &builder, size_t callee,
                                  ValueRange inputs) const;

  /// An unknown name has null for its storage.
  TypedTensor lookup(StringRef name) const { return values.lookup(name); }

private:
  void importWeight(TensorBuilder &builder, const Declaration &weight);
  void importCall(TensorBuilder &builder, const Call &call);

  const Program &program;
  size_t position;
  llvm::StringMap<TypedTensor> values;
};

} // namespace mlir::dyn::torch

#endif // DYNTENSOR_LIB_IMPORTTORCH_GRAPHIMPORTER_H
