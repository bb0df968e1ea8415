//===- Folding.h ----------------------------------------------------------===//
//
// Type inference and folding, shared by the importer and the passes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_FOLDING_H
#define DYNTENSOR_DIALECT_DYN_FOLDING_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::dyn {

/// Returns the result types of `op` with every size that its shape function
/// makes static. Fails, setting `error`, if the op can never succeed.
FailureOr<SmallVector<Type>> inferResultTypes(Operation *op,
                                              std::string &error);

/// Computes the one result of `op` element by element, if it is small: as a
/// constant, or as `tensor.from_elements` of scalar arithmetic. This is how
/// chains of ops on shape tensors turn into arithmetic on sizes. Returns null,
/// having built nothing, where it does not apply.
Value scalarize(OpBuilder &builder, Operation *op);

/// Returns true if `op` gives its first operand unchanged, wherever it succeeds
/// and its result has that operand's shape.
bool isNoOpIfShapeIsKept(Operation *op);

/// Casts a tensor or array to a compatible type, unless it has that type.
Value castTo(OpBuilder &builder, Location loc, Value value, Type type);

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_FOLDING_H
