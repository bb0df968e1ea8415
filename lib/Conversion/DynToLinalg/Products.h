//===- Products.h ---------------------------------------------------------===//
//
// Builds products and convolutions as structured linalg ops. What an indexing
// map cannot say is a formula in front, which fusion folds into the reads.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_PRODUCTS_H
#define DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_PRODUCTS_H

#include "Lowering.h"

namespace mlir::dyn {

/// An operand of a contraction, and its indices in terms of the loops.
struct Factor {
  Value tensor;
  SmallVector<AffineExpr> indices;
};

/// Returns the narrower tensor that `tensor` is a cast of, if a product is
/// better off widening that as it reads, or else `tensor`.
Value getStoredOperand(Value tensor);

/// Builds sums of `type`. The first loops index the result, which has `shape`,
/// and the rest are summed over.
Value buildContraction(Lowering &lowering, ArrayRef<Size> shape, Type type,
                       const Factor &lhs, const Factor &rhs,
                       arith::FastMathFlags flags);

/// A convolution without padding.
struct Convolution {
  /// `batch x channels x positions...`
  Value input;
  /// `groups x features x channels x taps...`, with the sizes of one group. A
  /// single group has no axis.
  Value filter;
  SmallVector<int64_t> strides;
  SmallVector<int64_t> dilations;
  Shape resultSizes;
};

/// Returns `batch x groups x features x positions...`, of `type`. A single
/// group has no axis.
Value buildConvolution(Lowering &lowering, const Convolution &convolution,
                       Type type, arith::FastMathFlags flags);

/// Builds `tensor` with two axes in the place of `axis`.
Value splitAxis(Lowering &lowering, Value tensor, size_t axis, Size groups,
                Size groupSize);

/// Replaces the index of a feature, at `axis`, by that of its group and its
/// place there.
void splitFeature(ElementBuilder &builder, SmallVectorImpl<Value> &indices,
                  size_t axis, Size groupSize);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_PRODUCTS_H
