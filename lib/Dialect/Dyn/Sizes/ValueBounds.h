//===- ValueBounds.h ------------------------------------------------------===//
//
// Answers upstream's questions about bounds from the shape functions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_DIALECT_DYN_SIZES_VALUEBOUNDS_H
#define DYNTENSOR_LIB_DIALECT_DYN_SIZES_VALUEBOUNDS_H

#include "mlir/IR/Dialect.h"

namespace mlir::dyn::detail {

/// Implements `ValueBoundsOpInterface` for each op of `dialect` that has a
/// shape function.
void attachValueBounds(Dialect &dialect);

} // namespace mlir::dyn::detail

#endif // DYNTENSOR_LIB_DIALECT_DYN_SIZES_VALUEBOUNDS_H
