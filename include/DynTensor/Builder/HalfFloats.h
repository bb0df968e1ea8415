//===- HalfFloats.h -------------------------------------------------------===//
//
// Lets 16-bit floats keep the range and precision of f32 between ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_HALFFLOATS_H
#define DYNTENSOR_BUILDER_HALFFLOATS_H

#include "DynTensor/Dialect/Dyn/DynOps.h"

namespace mlir::dyn::frontend {

inline bool isHalf(Type elementType) {
  return getComputeType(elementType) != elementType;
}

/// Returns an f32 tensor as one of the 16-bit `elementType`, by a cast that
/// `getUnrounded` sees through. Importers thus work with the model's types, and
/// the cast is left only where the 16 bits themselves are used.
Value deferRounding(ImplicitLocOpBuilder &builder, Value wide,
                    Type elementType);

/// Returns the f32 tensor behind a deferred rounding, and any other value as it
/// is.
Value getUnrounded(Value value);

/// Returns true if `op` has 16-bit operands, and should work on f32 instead.
/// Moving or comparing elements that are already rounded needs no more bits, so
/// weights keep their size.
bool needsWidening(Operation *op);

/// Makes a deferred rounding an ordinary cast. Other ops are unaffected.
void commitRounding(Operation *op);

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_HALFFLOATS_H
