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
/// identifier is taken as the path of the model, whose folder holds any
/// external data.
///
/// The module's `dyn.external_files` lists the files that were read, and its
/// `dyn.metadata` holds the model's, and under `dyntensor.declarations` its
/// other fields as JSON. `dyn.axis_names` on an argument or result
/// has the names that the model gives its sizes.
///
/// `onParsed` is called once `model` may be freed.
OwningOpRef<ModuleOp> importONNX(llvm::MemoryBufferRef model,
                                 MLIRContext *context,
                                 function_ref<void()> onParsed = nullptr);

/// Writes a Markdown page that lists the supported ops and the others.
void printONNXOpTable(raw_ostream &stream);

} // namespace mlir::dyn

#endif // DYNTENSOR_IMPORT_IMPORTONNX_H
