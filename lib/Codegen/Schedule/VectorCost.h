//===- VectorCost.h -------------------------------------------------------===//
//
// Estimates what a formula costs per element, for each way to vectorise it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_SCHEDULE_VECTORCOST_H
#define DYNTENSOR_LIB_CODEGEN_SCHEDULE_VECTORCOST_H

#include "Analysis/Variation.h"
#include "DynTensor/Codegen/Target.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::dyn {

/// Returns a loop in `body` that does not run equally long all over a tile.
Operation *findUnevenLoop(Block &body, Variation &tile);

/// Returns such a loop, or an op that has no vector form.
Operation *findScalarOp(Block &body, Variation &lanes);

inline bool canVectorize(Block &body, Variation &lanes) {
  return !findScalarOp(body, lanes);
}

/// Returns the kind of a loop that folds one term per step into one
/// accumulator, in an order that is free.
std::optional<vector::CombiningKind> matchReduction(scf::ForOp loop);

/// The accumulators that hide the latency of a loop that vectorises itself.
constexpr int64_t kReductionVectors = 4;

/// Returns true if a loop is best run with its last index across the lanes.
bool vectorizesItself(Operation *loop);

/// Returns true if `body` has a contraction of which one factor is the same
/// across `columns` columns of `index`, and the other is not. A tile then
/// multiplies a scalar per row with a vector per column.
bool isOuterProduct(Block &body, Value index, int64_t columns);

/// Returns the most lanes that a vector along `index` should have. One should
/// not straddle two groups of a convolution.
int64_t getUsableLanes(Block &body, Value index, const Target &target);

/// What a read of a panel costs, in vector loads.
constexpr double kPackedReadCost = 0.75;

/// Says what a read costs as a vector load.
using ReadCost = function_ref<double(Operation *, Access)>;
double getDefaultReadCost(Operation *read, Access access);

/// Returns the cost with `index`, which runs up to `size`, across the lanes.
/// With a null index, only loops that vectorise themselves are vector code.
double estimateCost(Block &body, Value index, int64_t size,
                    const Target &target,
                    ReadCost readCost = getDefaultReadCost);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_SCHEDULE_VECTORCOST_H
