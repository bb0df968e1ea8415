//===- IndexList.h --------------------------------------------------------===//
//
// Filters and sorts lists of indices.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_INDEXLIST_H
#define DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_INDEXLIST_H

#include "LoopBuilder.h"

namespace mlir::dyn {

/// The first `count` elements of a tensor of indices.
struct IndexList {
  /// Returns the element that `sortBest` has put in a place, counted from 0.
  Value getBest(LoopBuilder &builder, Value place) const {
    return builder.readIndex(indices,
                             builder.subtract(builder.add(count, -1), place));
  }

  Value indices;
  Value count;
};

/// Says whether the first index is strictly better than the second.
using Order = function_ref<Value(Value, Value)>;

/// Lists the indices below `end` that pass.
IndexList filter(LoopBuilder &builder, Value end,
                 function_ref<Value(Value)> passes);

/// Sorts the `k` best of a list, ties by lower index, in O(count + k log count)
/// steps.
IndexList sortBest(LoopBuilder &builder, IndexList list, Value k,
                   Order isBetter);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_INDEXLIST_H
