//===- Views.h ------------------------------------------------------------===//
//
// Sees through the ops that only scale, transpose or repeat a stack of
// matrices.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_VIEWS_H
#define DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_VIEWS_H

#include "DynTensor/Dialect/Dyn/ShapeContext.h"
#include "InferringBuilder.h"

namespace mlir::dyn {

/// Returns the number that a constant of one element holds.
std::optional<double> matchNumber(Value tensor);

/// A product or a quotient of a tensor and a positive number.
struct Scaling {
  static std::optional<Scaling> match(Value result);

  Value tensor;
  double factor;
};

/// Each returns true if that can be proved.
/// \{
inline bool isSameSize(Size lhs, Size rhs) { return eq(lhs, rhs).isTrue(); }
bool isSameShape(ArrayRef<Size> lhs, ArrayRef<Size> rhs);
/// \}

/// Returns the input of an op that changes only the shape.
Value matchReshape(Value result);

/// Returns the input of a reshape that changes only the axes before the last
/// two.
Value matchRestacking(ShapeContext &shapes, Value result);

/// A tensor as `factor * transpose(source, permutation)`.
class MatrixView {
public:
  /// With `keepsFactor`, a factor stays in the source.
  MatrixView(ShapeContext &shapes, Value tensor, bool keepsFactor = false);

  double getFactor() const { return factor; }
  void swapLastAxes() { std::swap(permutation.back(), permutation.end()[-2]); }

  /// If the source repeats each of its matrices along the last axis before
  /// them, returns the number of those that differ.
  std::optional<Size> countGroups() const;

  /// Builds the tensor without its factor, and with `dropsRepeats` of one
  /// matrix from each group.
  Value build(InferringBuilder &builder, bool dropsRepeats) const;

private:
  bool peel(bool keepsFactor);
  /// Returns what the source repeats, which has an axis of 1 after the groups.
  Value findRepeated() const;

  ShapeContext &shapes;
  Value source;
  SmallVector<int64_t> permutation;
  double factor = 1;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_VIEWS_H
