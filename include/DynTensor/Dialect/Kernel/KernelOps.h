//===- KernelOps.h --------------------------------------------------------===//
//
// The kernel dialect.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_KERNEL_KERNELOPS_H
#define DYNTENSOR_DIALECT_KERNEL_KERNELOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "DynTensor/Dialect/Kernel/KernelDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "DynTensor/Dialect/Kernel/KernelAttrs.h.inc"

#define GET_OP_CLASSES
#include "DynTensor/Dialect/Kernel/KernelOps.h.inc"

namespace mlir::dyn::kernel {

/// Returns the last axis whose size is not known to be 1, or -1.
int64_t getInnermostAxis(ArrayRef<int64_t> shape);

/// Returns what `kernel.unrolled` lists on a formula or a linalg op.
ArrayRef<int64_t> getUnrolledAxes(Operation *op);

/// Sets `kernel.unrolled` on a formula or a linalg op.
void setUnrolledAxes(Operation *op, ArrayRef<int64_t> axes);

} // namespace mlir::dyn::kernel

#endif // DYNTENSOR_DIALECT_KERNEL_KERNELOPS_H
