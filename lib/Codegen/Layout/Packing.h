//===- Packing.h ----------------------------------------------------------===//
//
// Decides which reads of a kernel go to packed panels.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_LAYOUT_PACKING_H
#define DYNTENSOR_LIB_CODEGEN_LAYOUT_PACKING_H

#include "Analysis/Loops.h"

namespace mlir::dyn {

/// How a read in a loop is laid out for tiles whose columns run along an axis:
/// `batch axes... x panels x loop axes... x columns`.
struct Packing {
  /// Returns nothing if the read is better off as it is, or cannot be packed.
  static std::optional<Packing> plan(tensor::ExtractOp read, FormulaOp kernel,
                                     int64_t columnAxis);

  /// The other axes of the kernel, and those of its loops, that the read moves
  /// with.
  SmallVector<int64_t> batchAxes;
  SmallVector<LoopAxis> loopAxes;

  /// Anything but a constant is packed on each run, which pays from this many
  /// rows on.
  int64_t leastRows = 0;
};

inline bool willBePacked(Operation *read, FormulaOp kernel,
                         int64_t columnAxis) {
  auto extract = dyn_cast<tensor::ExtractOp>(read);
  return extract && Packing::plan(extract, kernel, columnAxis);
}

/// Leaves `kernel` only the calls that have `leastRows`, and returns a copy
/// that has the others. Does nothing if the number of rows is static.
FormulaOp versionByRows(FormulaOp kernel, int64_t leastRows);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_LAYOUT_PACKING_H
