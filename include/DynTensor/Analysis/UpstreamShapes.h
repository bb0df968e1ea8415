//===- UpstreamShapes.h ---------------------------------------------------===//
//
// Shape functions for the ops of upstream's dialects.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_ANALYSIS_UPSTREAMSHAPES_H
#define DYNTENSOR_ANALYSIS_UPSTREAMSHAPES_H

#include "DynTensor/Dialect/Dyn/ShapeInference.h"

namespace mlir::dyn {

/// Records the shape of each result of an op of `tensor`, `linalg` or `tosa`,
/// and what the op requires of sizes for its behaviour to be defined. Fails for
/// an op that has no rule, or a tensor of unknown rank.
LogicalResult inferUpstreamShapes(Operation *op, ShapeInference &shapes);

namespace detail {
/// Returns the shape of the one result of a TOSA op, if that has a rule.
std::optional<Shape> inferTosaShape(Operation *op, ShapeInference &shapes);
} // namespace detail

} // namespace mlir::dyn

#endif // DYNTENSOR_ANALYSIS_UPSTREAMSHAPES_H
