//===- RTOps.h ------------------------------------------------------------===//
//
// The dynrt dialect: what lowered programs ask of the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_RT_RTOPS_H
#define DYNTENSOR_DIALECT_RT_RTOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "DynTensor/Dialect/RT/RTDialect.h.inc"

#define GET_OP_CLASSES
#include "DynTensor/Dialect/RT/RTOps.h.inc"

namespace mlir::dynrt {

/// The unit attribute that marks a function as a kernel.
constexpr llvm::StringLiteral kKernelAttrName = "dynrt.kernel";
/// On a launch whose kernel works band by band: the result's axes that number
/// the rows.
constexpr llvm::StringLiteral kRowAxesAttrName = "dynrt.row_axes";

/// Returns the signless type in which an element is stored: a byte for `i1`.
Type getStorageType(Type elementType);

/// Returns the elements as they lie in memory, in row-major order.
SmallVector<char, 0> getStorage(DenseElementsAttr elements);

} // namespace mlir::dynrt

#endif // DYNTENSOR_DIALECT_RT_RTOPS_H
