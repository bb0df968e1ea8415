//===- LowerKernelOps.h ---------------------------------------------------===//
//
// Lowers the ops of the kernel dialect that a kernel function holds.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_VECTORIZE_LOWERKERNELOPS_H
#define DYNTENSOR_LIB_CODEGEN_VECTORIZE_LOWERKERNELOPS_H

#include "DynTensor/Codegen/Target.h"
#include "mlir/IR/Operation.h"

namespace mlir::dyn {

/// Replaces each contraction under `root` by loops around one step.
void expandContractions(Operation *root);

/// Replaces what is left of the dialect once tiles are emitted: scalar reads,
/// and dot products.
void lowerReadsAndDots(Operation *root, const Target &target);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_VECTORIZE_LOWERKERNELOPS_H
