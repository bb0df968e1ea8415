//===- Module.h -----------------------------------------------------------===//
//
// The first and the last steps of an import.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_MODULE_H
#define DYNTENSOR_BUILDER_MODULE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlir::dyn::frontend {

/// Returns the module that `fill` builds, verified and without what folding has
/// left behind. An ImportError becomes a diagnostic, and the result null.
OwningOpRef<ModuleOp> buildModule(MLIRContext *context, StringRef name,
                                  function_ref<void(ModuleOp)> fill);

/// Copies elements that lie in row-major order, a boolean as a byte.
DenseElementsAttr readDenseElements(RankedTensorType type, StringRef bytes);
/// The same, into a resource if they are many.
ElementsAttr readElements(RankedTensorType type, StringRef bytes);

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_MODULE_H
