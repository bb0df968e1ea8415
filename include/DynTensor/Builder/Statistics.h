//===- Statistics.h -------------------------------------------------------===//
//
// Means, variances and sums, for normalisations and reductions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_STATISTICS_H
#define DYNTENSOR_BUILDER_STATISTICS_H

#include "DynTensor/Builder/Term.h"

namespace mlir::dyn::frontend {

/// The variance is taken from the centred values, because `E[x^2] - E[x]^2`
/// cancels when the mean is large.
struct Moments {
  Moments(Term x, ArrayRef<int64_t> axes)
      : mean(x.mean(axes)), centred(x - mean),
        variance(square(centred).mean(axes)) {}

  Term mean;
  Term centred;
  Term variance;
};

/// Returns `1 / sqrt(variance + epsilon)`.
Term invertDeviation(Term variance, double epsilon);

/// Returns the scale and the shift of a batch normalisation in inference.
std::pair<Term, Term> getNormalizingMap(Term mean, Term variance, Term weight,
                                        Term bias, double epsilon);

/// Drops the axes. The result has floats, and may be wider.
Term logSumExp(Term x, ArrayRef<int64_t> axes);
Term logCumSumExp(Term x, int64_t axis);

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_STATISTICS_H
