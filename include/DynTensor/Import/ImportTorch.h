//===- ImportTorch.h ----------------------------------------------------===//
//
// Translates a program of torch.export to the dyn dialect.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_IMPORT_IMPORTTORCH_H
#define DYNTENSOR_IMPORT_IMPORTTORCH_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::dyn {

/// Returns a module whose function `@main` is the program, or null after
/// emitting an error. `program` is what `dyntensor.torch.serialize` writes: the
/// graph as JSON, a null byte, and the bytes of the weights. Both ends come
/// from one build, so the format has no versions.
OwningOpRef<ModuleOp> importTorch(llvm::MemoryBufferRef program,
                                  MLIRContext *context);

/// Returns the ops that need no decomposition. A name without an overload, such
/// as `aten::add`, stands for all of them.
std::vector<StringRef> listTorchOps();

} // namespace mlir::dyn

#endif // DYNTENSOR_IMPORT_IMPORTTORCH_H
