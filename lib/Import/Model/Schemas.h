//===- Schemas.h ----------------------------------------------------------===//
//
// What the ONNX standard says about the form of each op.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_MODEL_SCHEMAS_H
#define DYNTENSOR_LIB_IMPORT_MODEL_SCHEMAS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::dyn::onnx {

/// One version of an op.
struct Schema {
  struct Arity {
    int min;
    int max;
  };

  StringLiteral op;
  int64_t sinceOpset;
  Arity inputs;
  Arity outputs;
  /// The names, separated by ", ".
  StringLiteral attributes;
};

/// Returns all versions of all ops, sorted by op.
ArrayRef<Schema> getSchemas();

/// Returns the versions of an op, oldest first; none if it is not standard.
ArrayRef<Schema> getSchemas(StringRef op);

/// Returns the version that is in force at `opset`, or else the oldest: files
/// use some ops ahead of their time. The op must be standard.
const Schema &getSchema(StringRef op, int64_t opset);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_MODEL_SCHEMAS_H
