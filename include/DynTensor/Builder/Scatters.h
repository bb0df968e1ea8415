//===- Scatters.h ---------------------------------------------------------===//
//
// Scatters that are composed from core ones.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_SCATTERS_H
#define DYNTENSOR_BUILDER_SCATTERS_H

#include "DynTensor/Builder/Term.h"

namespace mlir::dyn::frontend {

/// Builds a scatter of `updates` into `input`, always at the same indices.
using Scatter = function_ref<Value(Value input, Value updates, ReductionAttr)>;

/// Returns means in a wider type; those of integers are rounded down. Without
/// `countsInput`, `input` must be 0 wherever it is updated.
Term scatterMean(Term input, Term updates, Scatter scatter, bool countsInput);

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_SCATTERS_H
