//===- Window.h -----------------------------------------------------------===//
//
// The rows of one kernel that a row of another reads.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_OUTLINE_WINDOW_H
#define DYNTENSOR_LIB_CODEGEN_OUTLINE_WINDOW_H

#include "Analysis/Kernel.h"

namespace mlir::dyn {

/// Row `r` reads the rows from `r * stride + first` to `r * stride + last`,
/// each moved by the sum of `shifts`.
struct Window {
  /// Returns the window in which all reads of `producer` move along its `axis`
  /// as `consumer` advances along `readingAxis`.
  static std::optional<Window> match(FormulaOp producer, int64_t axis,
                                     FormulaOp consumer, int64_t readingAxis);

  /// Returns how many rows that many neighbouring ones read.
  int64_t countRowsFor(int64_t rows) const {
    return (rows - 1) * stride + last - first + 1;
  }

  int64_t stride = 1;
  int64_t first = 0;
  int64_t last = 0;
  /// Values from outside the kernels, with their factors.
  SmallVector<std::pair<Value, int64_t>, 1> shifts;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_OUTLINE_WINDOW_H
