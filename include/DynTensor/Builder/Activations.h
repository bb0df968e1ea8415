//===- Activations.h ------------------------------------------------------===//
//
// Functions of single elements that are composed from core ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_ACTIVATIONS_H
#define DYNTENSOR_BUILDER_ACTIVATIONS_H

#include "DynTensor/Builder/Term.h"

namespace mlir::dyn::frontend {

/// Is accurate near 0.
Term expMinusOne(Term x);
/// Below 0, this is `alpha * (exp(steepness * x) - 1)`.
Term elu(Term x, double alpha, double steepness = 1);
Term hardSigmoid(Term x, double slope, double offset);
Term hardSwish(Term x);
Term leakyRelu(Term x, double slope);
Term mish(Term x);
/// Keeps NaN.
Term sign(Term x);
Term softplus(Term x);

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_ACTIVATIONS_H
