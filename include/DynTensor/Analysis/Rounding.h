//===- Rounding.h ---------------------------------------------------------===//
//
// Finds the floats whose last bit can decide something.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_ANALYSIS_ROUNDING_H
#define DYNTENSOR_ANALYSIS_ROUNDING_H

#include "mlir/IR/Operation.h"

namespace mlir::dyn {

/// A comparison, a floor or a cast turns a change in the last bit of a float
/// into a different answer. This analysis follows such ops back through any
/// number of others, so that a rewrite which changes rounding can keep away.
/// An op that it does not know counts as one of them. It takes linear time.
class RoundingAnalysis {
public:
  explicit RoundingAnalysis(Operation *root);

  /// Returns true if an error in the last bit of `value` may be magnified.
  bool isMagnified(Value value) const { return magnified.contains(value); }

private:
  DenseSet<Value> magnified;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_ANALYSIS_ROUNDING_H
