//===- ExternalCalls.h ----------------------------------------------------===//
//
// The calling conventions of functions that a program only declares.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_EXTERNALCALLS_H
#define DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_EXTERNALCALLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::dyn {

/// Makes `calls` pass memrefs in the place of tensors, and gives `function` the
/// signature that C defines it with.
LogicalResult lowerCFunction(func::FuncOp function,
                             ArrayRef<func::CallOp> calls);

/// Replaces `calls` by calls of the host, and erases `function`.
LogicalResult lowerHostFunction(func::FuncOp function,
                                ArrayRef<func::CallOp> calls);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_EXTERNALCALLS_H
