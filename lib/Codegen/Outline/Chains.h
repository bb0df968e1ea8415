//===- Chains.h -----------------------------------------------------------===//
//
// Finds the kernels that can run together on a band of rows at a time, so that
// what passes between them stays in the cache.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_OUTLINE_CHAINS_H
#define DYNTENSOR_LIB_CODEGEN_OUTLINE_CHAINS_H

#include "Window.h"

namespace mlir::dyn {

struct Stage {
  /// Ops are handles, whose accessors are not const.
  mutable FormulaOp kernel;
  /// The axes that number the rows, outermost first. Without windows, their
  /// sizes are the same in all stages, and in all but the last they are
  /// adjacent.
  SmallVector<int64_t> rowAxes;
  /// How the next stage reads the last row axis, unless it does so in step.
  std::optional<Window> window = std::nullopt;
};

/// Each stage but the last is read only by the next one, and only in or near
/// the row that that one is computing. A single stage has no row axes.
using Chain = SmallVector<Stage, 1>;

/// Puts each kernel under `root` in one chain. The chains are in the order of
/// their last stages.
std::vector<Chain> formChains(Operation *root);

/// Returns the size of the packed weights that a chain reads for each band.
int64_t countWeightBytes(const Chain &chain);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_OUTLINE_CHAINS_H
