//===- PassSteps.h --------------------------------------------------------===//
//
// Numbers, times and skips the passes of a pipeline as it runs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_PASSSTEPS_H
#define DYNTENSOR_LIB_COMPILER_PASSSTEPS_H

#include "mlir/Pass/Pass.h"

#include <set>

namespace mlir::dyn {

/// Handles the actions of a context that has no threads. Passes are numbered
/// from 1; those that a pass runs itself count as part of it, and a pass that
/// is repeated to a fixed point keeps its number.
class PassSteps {
public:
  struct Step {
    std::string name;
    double seconds = 0;
  };

  /// Skips the passes in `skipped`, and all after the first one whose name or
  /// number is `last`.
  PassSteps(std::set<int64_t> skipped, StringRef last)
      : skipped(std::move(skipped)), last(last) {}

  void handle(function_ref<void()> run, const PassExecutionAction &action);

  ArrayRef<Step> getSteps() const { return steps; }
  bool hasReachedLast() const { return lastNumber.has_value(); }

private:
  std::set<int64_t> skipped;
  std::string last;
  std::optional<int64_t> lastNumber;
  SmallVector<Step> steps;
  DenseMap<const Pass *, int64_t> numbers;
  bool isInPass = false;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_PASSSTEPS_H
