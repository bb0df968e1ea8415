//===- LoopSpace.h --------------------------------------------------------===//
//
// The parallel loops of a kernel, once its axes are merged.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_ANALYSIS_LOOPSPACE_H
#define DYNTENSOR_LIB_CODEGEN_ANALYSIS_LOOPSPACE_H

#include "Kernel.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::dyn {

/// Returns true if two axes always advance together through whole axes of the
/// result and of the tensors read. They can then be one loop, over the index of
/// the inner one, which runs on past its size.
bool canMergeAxes(FormulaOp kernel, int64_t outerAxis, int64_t innerAxis);

struct LoopSpace {
  struct Loop {
    /// The last of the merged axes.
    unsigned axis;
    Value index;
    /// Positive, or dynamic.
    int64_t size;
  };

  /// Leaves out the axes that have one element or are unrolled.
  static LoopSpace get(FormulaOp kernel);
  static LoopSpace get(scf::ParallelOp loop);

  /// Returns the loop that covers `axis`, or null.
  const Loop *find(unsigned axis) const;

  Block *body;
  /// Outermost first.
  SmallVector<Loop> loops;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_ANALYSIS_LOOPSPACE_H
