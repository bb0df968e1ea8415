//===- Loops.h ------------------------------------------------------------===//
//
// Treats a formula's contractions and its other reductions alike.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_ANALYSIS_LOOPS_H
#define DYNTENSOR_LIB_CODEGEN_ANALYSIS_LOOPS_H

#include "Kernel.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::dyn {

/// What cost models assume of a size that is known only at run time.
constexpr int64_t kAssumedSize = 64;

/// An `scf.for`, or one K axis of a contraction.
struct LoopAxis {
  Value index;
  /// Null unless the index counts from 0 by 1.
  Value size;

  std::optional<int64_t> getStaticSize() const;
  int64_t estimateSize() const {
    return getStaticSize().value_or(kAssumedSize);
  }
};

inline bool isLoop(Operation *op) { return isa<scf::ForOp, ContractOp>(op); }

/// Returns the loops that stand directly in `body`.
SmallVector<Operation *> getLoops(Block &body);

/// Returns true if a loop stands anywhere in `body`.
bool hasLoops(Block &body);

/// Returns the axes of a loop, outermost first. Any other op has none.
SmallVector<LoopAxis> getLoopAxes(Operation *op);

/// Returns the axes of the loops in `body` around `op`, outermost first.
SmallVector<LoopAxis> getEnclosingAxes(Operation *op, Block &body);

/// Estimates how often the regions of `op` run, saturating.
int64_t estimateSteps(Operation *op);

std::optional<int64_t> getStaticTripCount(scf::ForOp loop);

/// Returns true for an arm of a branch that has loops where the other has none.
/// It is the careful way around a quick formula, and is taken to be rare.
bool isRareArm(Region &region);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_ANALYSIS_LOOPS_H
