//===- ElementBuilder.h ---------------------------------------------------===//
//
// Builds the scalar code that computes one element of a tensor.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_ELEMENTBUILDER_H
#define DYNTENSOR_DIALECT_DYN_ELEMENTBUILDER_H

#include "DynTensor/Dialect/Dyn/ShapeContext.h"
#include "DynTensor/Dialect/Dyn/SizeEmitter.h"
#include "mlir/IR/Builders.h"

namespace mlir::dyn {

/// Returns `type` without its signedness, which `arith` does not accept.
Type getSignlessType(Type type);

/// Returns the type that arithmetic on `type` is done in: f32 for 16-bit
/// floats.
Type getComputeType(Type type);

/// An OpBuilder for element formulas. Everything folds as it is built, so at
/// constant indices a formula over constants gives a constant.
class ElementBuilder : public ImplicitLocOpBuilder {
public:
  /// Sizes go through `emitter`, which inserts them ahead of the formula.
  ElementBuilder(Location loc, const OpBuilder &builder, ShapeContext &context,
                 SizeEmitter &emitter)
      : ImplicitLocOpBuilder(loc, builder), shapes(context), emitter(emitter) {}

  ShapeContext &getShapes() { return shapes; }
  Value emit(Size size) { return emitter.emit(getLoc(), size); }
  Value emit(Condition condition) { return emitter.emit(getLoc(), condition); }

  /// Builds or folds an op with one result.
  template <typename OpT, typename... Args>
  Value make(Args &&...args) {
    return OpBuilder::createOrFold<OpT>(getLoc(), std::forward<Args>(args)...);
  }

  Value getIndex(int64_t value);
  /// Returns a constant of a signless integer or float type.
  Value getScalar(Type type, double value);
  /// Returns `index * scale + offset`.
  Value scaleIndex(Value index, Size scale, Size offset);
  /// Turns an integer in `[-size, size)` into an index in `[0, size)`.
  Value wrapIndex(Value integer, Size size);

  /// Returns an element, signless. The indices must be in bounds.
  Value read(Value tensor, ValueRange indices);
  /// Returns the indices, in a tensor of `shape`, of the element that is
  /// broadcast to `indices` in a tensor of `resultShape`.
  SmallVector<Value> broadcastIndices(ArrayRef<Size> shape,
                                      ArrayRef<Size> resultShape,
                                      ValueRange indices);
  /// Picks one of two scalars by a condition on sizes.
  Value choose(Condition condition, Value onTrue, Value onFalse);
  /// Evaluates only one of two formulas, so each may read what the other must
  /// not.
  Value branch(Value condition, function_ref<Value()> onTrue,
               function_ref<Value()> onFalse);

  /// Converts a signless scalar between two element types, as `dyn.cast` does.
  Value convert(Value scalar, Type from, Type to);
  /// Gives `scalar` the signedness of `type`.
  Value setSignedness(Value scalar, Type type);

private:
  Value convertFloatToInteger(Value scalar, IntegerType type);

  ShapeContext &shapes;
  SizeEmitter &emitter;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_ELEMENTBUILDER_H
