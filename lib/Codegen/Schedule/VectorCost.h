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

/// Returns true if all ops of `body` have vector forms, and its loops run
/// equally long in all lanes.
bool canVectorize(Block &body, Variation &lanes);

/// Returns the kind of a loop that folds one term per step into one
/// accumulator, in an order that is free.
std::optional<vector::CombiningKind> matchReduction(scf::ForOp loop);

/// The accumulators that hide the latency of a loop that vectorises itself.
constexpr int64_t kReductionVectors = 4;

/// Returns true if a loop is best run with its own index across the lanes.
bool vectorizesItself(scf::ForOp loop);

/// Returns the widest type that the loops of `body` carry, in bits.
unsigned getAccumulatorBits(Block &body);

/// Returns the size of the groups along `index` within which loops read the
/// same input, as in a grouped convolution, or 0. A tile should not straddle
/// two.
int64_t getGroupSize(Block &body, Value index);

/// Returns the most lanes that a vector along `index` should have.
int64_t getUsableLanes(Block &body, Value index, const Target &target);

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
