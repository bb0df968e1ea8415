//===- SkipPadding.h ------------------------------------------------------===//
//
// Keeps the loops of sliding windows out of the padding.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_VECTORIZE_SKIPPADDING_H
#define DYNTENSOR_LIB_CODEGEN_VECTORIZE_SKIPPADDING_H

#include "mlir/IR/Block.h"
#include "mlir/IR/Operation.h"

namespace mlir::dyn {

/// Narrows each outer loop of a reduction in `body` to the steps whose terms
/// are not padding, if those are the same all over a tile, whose indices are
/// `tileIndices`.
void skipPadding(Block &body, ArrayRef<Value> tileIndices);

/// A test for padding in an innermost loop, whose window slides down the rows
/// of a tile. *Distances* count from the first tap of the tile's first row.
struct SlidingTest {
  static std::vector<SlidingTest> findAll(Block &body, Value rowIndex,
                                          Value columnIndex);

  int64_t getDistance(int64_t row, int64_t step) const {
    return row * rowStride + step * tapStride;
  }

  /// Returns the first and the last distance in a tile of `height` rows that
  /// lie beyond the usual padding, of half a window, wherever the tile is.
  std::pair<int64_t, int64_t> getInterior(int64_t height) const {
    int64_t margin = llvm::divideCeilSigned(getDistance(0, taps - 1), 2);
    return {margin, getDistance(height - 1, taps - 1) - margin};
  }

  Value result;
  Value tap;
  /// Their sum is the position of a row's first tap, which must be below
  /// `size`.
  SmallVector<Value> offsets;
  Value size;
  int64_t taps = 0;
  int64_t rowStride = 0;
  int64_t tapStride = 0;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_VECTORIZE_SKIPPADDING_H
