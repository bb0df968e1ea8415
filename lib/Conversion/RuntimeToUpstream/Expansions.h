//===- Expansions.h -------------------------------------------------------===//
//
// The forms, in upstream's dialects, of the functions of the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_EXPANSIONS_H
#define DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_EXPANSIONS_H

#include "DynTensor/Dialect/RT/RTOps.h"
#include "LoopBuilder.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::dyn {

/// A call of the runtime, whose integers have become signless.
struct RuntimeCall {
  Value operator[](unsigned position) const { return op->getOperand(position); }
  /// Returns an operand that stands for an attribute of the original op.
  int64_t getConstant(unsigned position) const;
  ShapedType getResultType(unsigned position = 0) const {
    return cast<ShapedType>(op->getResult(position).getType());
  }

  dynrt::CallOp op;
  /// Whether the elements of the first operand were unsigned.
  bool isUnsigned;
};

/// Builds the results of a call, in types that may be cast to the call's.
using Expansion = LoopBuilder::Values(LoopBuilder &, const RuntimeCall &);

// Selections.cpp and NMS.cpp
Expansion expandTopK, expandNonZero, expandUnique, expandNMS;
// Sweeps.cpp
Expansion expandScan, expandScatter, expandDeterminant, expandFindOffender,
    expandExtend;

/// Builds the result of a call on arrays, each given as the values that stand
/// for it. Returns nothing for any other call.
LoopBuilder::Values expandArrayCall(LoopBuilder &builder, dynrt::CallOp op,
                                    ArrayRef<ValueRange> operands);
/// Replaces each array by tensors and indices, and each call on it by loops.
LogicalResult expandArrays(ModuleOp module);

/// Makes all unsigned integers signless, as `arith` needs them to be.
LogicalResult dropSignedness(ModuleOp module);

/// Replaces each `dyn.call_kernel` by a call on copies of its tensors.
LogicalResult expandKernelCalls(ModuleOp module);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_EXPANSIONS_H
