//===- Random.h -----------------------------------------------------------===//
//
// Draws random numbers. Each time that a draw runs, it gets a key from the
// runtime. Its elements are hashes of that key and their positions, so they are
// computed in parallel and fuse like any others.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_RANDOM_H
#define DYNTENSOR_BUILDER_RANDOM_H

#include "DynTensor/Builder/Term.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::dyn::frontend {

constexpr int64_t kNoSeed = -1;

/// Returns floats in `[0, 1)`, wide enough for `type`.
Term drawUniform(TensorBuilder &builder, ArrayRef<Value> sizes, Type type,
                 int64_t seed = kNoSeed);
/// Likewise from the standard normal distribution.
Term drawNormal(TensorBuilder &builder, ArrayRef<Value> sizes, Type type,
                int64_t seed = kNoSeed);
/// Draws `samples` columns of each row, in proportion to their `chances`.
Term drawClasses(Term chances, Value samples, Type type,
                 int64_t seed = kNoSeed);

/// Declares the runtime's source of randomness, if the module calls it. A draw
/// cannot, as its block may not be part of the module yet.
void declareRandomSource(ModuleOp module);

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_RANDOM_H
