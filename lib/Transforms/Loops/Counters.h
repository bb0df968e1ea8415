//===- Counters.h ---------------------------------------------------------===//
//
// Counts the steps of loops without overflow.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_LOOPS_COUNTERS_H
#define DYNTENSOR_LIB_TRANSFORMS_LOOPS_COUNTERS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::dyn {

/// Returns the number of steps, if it is a constant. Upstream's
/// `getStaticTripCount` is wrong where the bounds are far apart for their type.
std::optional<uint64_t> countSteps(scf::ForOp loop);

/// Makes a counter of fewer than 64 bits a signed index, in which neither the
/// distance of the bounds nor the last increment overflows.
void widenCounter(scf::ForOp loop);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_LOOPS_COUNTERS_H
