//===- FuseAttentions.h ---------------------------------------------------===//
//
// What fusion does around an attention, which reads each element many times.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_FUSION_FUSEATTENTIONS_H
#define DYNTENSOR_LIB_CODEGEN_FUSION_FUSEATTENTIONS_H

#include "Analysis/Kernel.h"

namespace mlir::dyn {

/// Returns true for a kernel that only renumbers and widens floats.
bool isWidenedView(FormulaOp kernel);

/// Replaces the reads of `producer` in attentions by its formula.
void inlineIntoAttentions(FormulaOp producer);

/// Once other kernels are fused, takes in the masks that are the same for all
/// queries, and removes what only copies a result.
void finishAttentions(Operation *root);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_FUSION_FUSEATTENTIONS_H
