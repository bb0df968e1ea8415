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
#include "DynTensor/Dialect/Dyn/SizeEmitter.h"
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

/// Builds views, and gives them the formulas of their sizes. It builds none
/// that provably changes nothing.
class ViewBuilder : public InferringBuilder {
public:
  ViewBuilder(ShapeContext &shapes, Operation *op)
      : InferringBuilder(op), shapes(shapes) {}

  Value bind(Value tensor, ArrayRef<Size> shape);
  Value reshape(Value tensor, ArrayRef<Size> shape) {
    return resize<DynamicReshapeOp>(tensor, shape);
  }
  Value broadcast(Value tensor, ArrayRef<Size> shape) {
    return resize<DynamicBroadcastOp>(tensor, shape);
  }

  /// Returns the sizes before those of the matrices.
  Shape getStack(Value tensor);
  /// Broadcasts the stack of `tensor` to that of `from`, and reshapes it to
  /// `to`.
  Value restack(Value tensor, Value from, ArrayRef<Size> to);

private:
  template <typename OpT>
  Value resize(Value tensor, ArrayRef<Size> shape) {
    if (isSameShape(shapes.getShape(tensor), shape))
      return tensor;
    return bind(make<OpT>(static_cast<int64_t>(shape.size()),
                          getElementTypeOrSelf(tensor), tensor,
                          emitter.emit(getLoc(), shape)),
                shape);
  }

  ShapeContext &shapes;
  SizeEmitter emitter{*this};
};

/// A tensor as `factor * transpose(reshape(source, shape), permutation)`.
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
  Value build(ViewBuilder &builder, bool dropsRepeats) const;

private:
  bool peel(bool keepsFactor);
  /// Returns the tensor of all copies, with an axis for them after the groups.
  Value findCopies() const;

  ShapeContext &shapes;
  Value source;
  Shape shape;
  SmallVector<int64_t> permutation;
  double factor = 1;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_VIEWS_H
