//===- UpstreamChecks.h ---------------------------------------------------===//
//
// Run-time checks for what upstream's ops leave undefined.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_UPSTREAMCHECKS_H
#define DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_UPSTREAMCHECKS_H

#include "mlir/IR/Operation.h"

namespace mlir::dyn {

/// Inserts around `op` the checks that it needs, if any. Those of a linalg
/// op cover all its accesses only if `hasMonotoneMaps`.
void insertChecks(Operation *op);

/// Returns true if no index of a linalg op falls as one of its loops advances.
bool hasMonotoneMaps(Operation *op);

/// Returns true if all that can fail in the body of a linalg op is reads and
/// assertions, whose operands can be computed ahead of it.
bool canCheckInFront(Operation *root);
/// Adds those checks, after which the body cannot fail.
void checkInFront(Operation *root);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_UPSTREAMTORUNTIME_UPSTREAMCHECKS_H
