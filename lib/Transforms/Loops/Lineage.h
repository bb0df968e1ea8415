//===- Lineage.h ----------------------------------------------------------===//
//
// Follows a tensor that grows by concatenation.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_LOOPS_LINEAGE_H
#define DYNTENSOR_LIB_TRANSFORMS_LOOPS_LINEAGE_H

#include "DynTensor/Dialect/Dyn/DynOps.h"

namespace mlir::dyn {

/// Where a tensor goes, unchanged but for what is appended along one axis.
struct Lineage {
  /// Says where a tensor may go, and whether it comes back for more.
  struct Rules {
    /// Whether the lineage may go on through this user.
    function_ref<bool(Operation *)> admits;
    /// Whether a later step appends to the result of a concat, which has this
    /// lineage.
    function_ref<bool(ConcatOp, const Lineage &)> recurs;
  };

  /// Returns the lineage of `start` through only those concats that recur. Any
  /// other would take the room that the growing tensor needs next.
  static Lineage findGrowth(Value start, uint64_t axis, Rules rules);

  SetVector<Value> values;
  /// The values that are arguments or results of loops and branches.
  SetVector<Value> carriers;
  SetVector<ConcatOp> concats;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_LOOPS_LINEAGE_H
