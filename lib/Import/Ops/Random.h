//===- Random.h -----------------------------------------------------------===//
//
// Imports ops that draw random numbers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_RANDOM_H
#define DYNTENSOR_LIB_IMPORT_OPS_RANDOM_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::dyn::onnx {

/// Declares the runtime's source of randomness, if the module calls it. An
/// op's importer cannot, as its block may not be part of the module yet.
void declareRandomSource(ModuleOp module);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_RANDOM_H
