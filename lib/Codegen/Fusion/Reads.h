//===- Reads.h ------------------------------------------------------------===//
//
// How a kernel's result is read by other kernels.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_FUSION_READS_H
#define DYNTENSOR_LIB_CODEGEN_FUSION_READS_H

#include "Analysis/Kernel.h"

namespace mlir::dyn {

/// Returns the reads of `producer` in kernels that have no schedule yet, after
/// hoisting them out of loops that they ignore and merging those that are the
/// same.
SmallVector<tensor::ExtractOp> getDistinctReads(FormulaOp producer);

/// Returns how often `read` visits an element of its tensor, saturating. One
/// that is the same along a row is hoisted out of it, and so counts once.
int64_t countVisits(tensor::ExtractOp read, FormulaOp consumer);

/// Returns true if `read` may visit one element for a whole axis, which only
/// the sizes of a call decide.
bool mayBeBroadcast(tensor::ExtractOp read, FormulaOp consumer);

/// Returns true if `read` is in a loop, and moves in step with every axis of
/// `consumer`, as the window of a pool or of a depthwise convolution does.
bool isUnsharedWindow(tensor::ExtractOp read, FormulaOp consumer);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_FUSION_READS_H
