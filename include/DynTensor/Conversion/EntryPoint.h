//===- EntryPoint.h -------------------------------------------------------===//
//
// What the compiler and `dyn-emit-entry-point` agree on.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_CONVERSION_ENTRYPOINT_H
#define DYNTENSOR_CONVERSION_ENTRYPOINT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::dyn {

/// A module's dictionary of the inputs that were given values at compile time.
constexpr llvm::StringLiteral kBoundInputsAttrName = "dyn.bound_inputs";

/// Returns the function `@main`, or else the only public one.
FailureOr<func::FuncOp> findModel(ModuleOp module);

} // namespace mlir::dyn

#endif // DYNTENSOR_CONVERSION_ENTRYPOINT_H
