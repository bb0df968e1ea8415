//===- Stages.h -----------------------------------------------------------===//
//
// The stages that the named pipelines are made of.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_STAGES_STAGES_H
#define DYNTENSOR_LIB_COMPILER_STAGES_STAGES_H

#include "mlir/Pass/PassManager.h"

namespace mlir::dyn {

/// Canonicalises, and merges equal ops.
void addCleanUp(OpPassManager &manager);
/// Infers purity, and dissolves dataflow blocks.
void addPurityInference(OpPassManager &manager);
void addDetectionRewrites(OpPassManager &manager);
void addLoopOptimizations(OpPassManager &manager);
/// Lowers calls of kernels and of external functions.
void addEffectLowering(OpPassManager &manager);
/// Decides when each launched kernel's result is allocated and freed.
void addMemoryManagement(OpPassManager &functions);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_STAGES_STAGES_H
