//===- Indexing.h -------------------------------------------------------===//
//
// The ways to address elements that reading and writing share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORTTORCH_OPS_INDEXING_H
#define DYNTENSOR_LIB_IMPORTTORCH_OPS_INDEXING_H

#include "../Node.h"

namespace mlir::dyn::torch {

/// Drops leading axes of size 1, until `x` has at most `rank`.
Term dropLeadingAxes(Term x, size_t rank);

/// Slices by the arguments `start`, `end` and `step`.
Term applySlice(Node &node, Term x, int64_t axis);

/// Returns `tensor`, whose use fails if one of `indices` is negative. Only
/// Python's brackets count from the end.
Term requireNonNegative(Term tensor, Term indices);

/// Addresses elements by tensors of coordinates, as NumPy's advanced indexing.
struct Coordinates {
  /// Takes a tensor or None for each of the first axes.
  static Coordinates ofIndices(Node &node, Argument indices, Term x);
  /// Reads the arguments `offset`, `dim1` and `dim2`.
  static Coordinates ofDiagonal(Node &node, Term x);

  Term read(Term x) const;
  /// `updates` broadcasts to the shape that `read` gives.
  Term write(Term x, Term updates, ReductionAttr combiner = {}) const;

  SmallVector<int64_t> axes;
  /// One for each of `axes`, all of one shape.
  SmallVector<Value> indices;
  /// Where their axes come in the result.
  int64_t place;

private:
  /// Returns the order that brings `axes` to the front.
  SmallVector<int64_t> getOrder(int64_t rank) const;
};

} // namespace mlir::dyn::torch

#endif // DYNTENSOR_LIB_IMPORTTORCH_OPS_INDEXING_H
