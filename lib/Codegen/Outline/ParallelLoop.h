//===- ParallelLoop.h -----------------------------------------------------===//
//
// Builds the loop over the elements of a kernel.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_OUTLINE_PARALLELLOOP_H
#define DYNTENSOR_LIB_CODEGEN_OUTLINE_PARALLELLOOP_H

#include "ChainLoops.h"

namespace mlir::dyn {

/// Stores the element at some indices.
using ElementSink = function_ref<void(Value, ValueRange)>;

/// Builds an `scf.parallel` that computes a stage: all of it, or with `loops`
/// its current rows. Axes are merged where all reads allow, so that an index
/// may run on past its size, and the elements along unrolled axes are built
/// together.
void buildParallelLoop(ImplicitLocOpBuilder &builder, const Stage &stage,
                       ChainLoops *loops, ElementSink store);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_OUTLINE_PARALLELLOOP_H
