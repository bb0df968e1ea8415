//===- Growth.h -----------------------------------------------------------===//
//
// Appends to the elements of a tensor in amortised constant time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_SUPPORT_GROWTH_H
#define DYNTENSOR_LIB_RUNTIME_SUPPORT_GROWTH_H

#include "Context.h"

namespace dyntensor {

/// Returns room for `added` bytes right after the first `held` of `tensor`,
/// which is moved if need be, with room for `expected` in all.
///
/// The room lies past all that any tensor views, so it does not matter who else
/// refers to the buffer.
char *makeRoom(const char *site, Tensor &tensor, size_t held, size_t added,
               size_t expected = 0);

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_SUPPORT_GROWTH_H
