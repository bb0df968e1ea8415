//===- ShapeContext.h -----------------------------------------------------===//
//
// Gives SSA values their symbolic sizes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_SHAPECONTEXT_H
#define DYNTENSOR_DIALECT_DYN_SHAPECONTEXT_H

#include "DynTensor/Dialect/Dyn/SizeAlgebra.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"

namespace mlir::dyn {

/// Maps tensors to shapes and integer scalars to sizes. A fresh context knows
/// only types and scalar arithmetic; an analysis adds to that with `bind`.
/// It refers to values, so it must not outlive any that it has seen.
class ShapeContext : public SizeAlgebra {
public:
  enum class Scalars : uint8_t {
    /// Every scalar is an unknown, as a verifier must take it.
    Opaque,
    /// Scalars are traced through the ops that define them.
    Traced,
  };

  explicit ShapeContext(Scalars scalars = Scalars::Traced) : scalars(scalars) {}

  Size getDim(Value tensor, int64_t axis);
  Shape getShape(Value tensor);
  /// Returns the value of an integer scalar.
  Size getValue(OpFoldResult scalar);

  void bind(Value tensor, ArrayRef<Size> shape);
  void bind(Value scalar, Size size);
  /// Drops what was bound to, or traced for, `value`.
  void forget(Value value);
  /// Traces the integer results of `op` now. A walk that assumes facts calls
  /// this on each op, so that a value is simplified only by the facts that hold
  /// where it is defined.
  void visitScalars(Operation *op);

private:
  Size getValue(Value scalar, unsigned depth);
  Size trace(Value scalar, unsigned depth);

  Scalars scalars;
  DenseMap<Value, Shape> shapes;
  DenseMap<Value, Size> values;
};

/// Returns true for the types of the scalars that have a Size.
bool isSizeType(Type type);

/// Returns the most static type for tensors of `shape`.
RankedTensorType getTensorType(ArrayRef<Size> shape, Type elementType);

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_SHAPECONTEXT_H
