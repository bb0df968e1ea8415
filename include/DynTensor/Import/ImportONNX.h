//===- ImportONNX.h -------------------------------------------------------===//
//
// Translates an ONNX model to the dyn dialect.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_IMPORT_IMPORTONNX_H
#define DYNTENSOR_IMPORT_IMPORTONNX_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::dyn {

/// Returns a module whose function `@main` is the model, or null after emitting
/// an error. Each op is located at the name of its node. The buffer's
/// identifier is taken as the path of the model.
OwningOpRef<ModuleOp> importONNX(llvm::MemoryBufferRef model,
                                 MLIRContext *context);

} // namespace mlir::dyn

#endif // DYNTENSOR_IMPORT_IMPORTONNX_H
