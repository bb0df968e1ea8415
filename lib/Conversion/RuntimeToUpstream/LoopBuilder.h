//===- LoopBuilder.h ------------------------------------------------------===//
//
// Builds loops that read and write tensors element by element.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_LOOPBUILDER_H
#define DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_LOOPBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace mlir::dyn {

/// Each loop yields an edited version of the tensors that it was given, which
/// bufferization therefore updates in place.
class LoopBuilder : public ImplicitLocOpBuilder {
public:
  using Values = SmallVector<Value>;
  using Relation = arith::CmpIPredicate;

  LoopBuilder(Location loc, const OpBuilder &builder)
      : ImplicitLocOpBuilder(loc, builder) {}

  /// \name Scalars
  /// \{
  Value getIndex(int64_t value);
  Value getBool(bool value);
  Value add(Value lhs, Value rhs) { return make<arith::AddIOp>(lhs, rhs); }
  Value add(Value lhs, int64_t rhs) { return add(lhs, getIndex(rhs)); }
  Value subtract(Value lhs, Value rhs) { return make<arith::SubIOp>(lhs, rhs); }
  Value multiply(Value lhs, Value rhs) { return make<arith::MulIOp>(lhs, rhs); }
  Value multiply(ValueRange factors);
  Value both(Value lhs, Value rhs) { return make<arith::AndIOp>(lhs, rhs); }
  Value either(Value lhs, Value rhs) { return make<arith::OrIOp>(lhs, rhs); }
  Value negate(Value truth) {
    return make<arith::XOrIOp>(truth, getBool(true));
  }
  Value compare(Relation relation, Value lhs, Value rhs) {
    return make<arith::CmpIOp>(relation, lhs, rhs);
  }
  Value isEqual(Value lhs, Value rhs) {
    return compare(Relation::eq, lhs, rhs);
  }
  Value isLess(Value lhs, Value rhs) {
    return compare(Relation::slt, lhs, rhs);
  }
  Value choose(Value condition, Value onTrue, Value onFalse) {
    return make<arith::SelectOp>(condition, onTrue, onFalse);
  }
  /// Returns `count + 1` if `condition` holds, and else `count`.
  Value countIf(Value condition, Value count) {
    return choose(condition, add(count, 1), count);
  }
  Value toIndex(Value integer);
  Value toInteger(Value index, Type type);
  /// Returns the row-major position of `indices` in a tensor of `sizes`.
  Value linearize(ValueRange indices, ValueRange sizes);
  /// Builds a `dynrt.check`.
  void require(Value condition, StringRef message);
  /// \}

  /// \name Tensors
  /// A tensor's type has the sizes that are constants. An `index` is stored as
  /// an integer, since not every tool takes tensors of indices.
  /// \{
  Value getSize(Value tensor, int64_t axis);
  Values getSizes(Value tensor);
  Value read(Value tensor, ValueRange indices);
  Value readIndex(Value tensor, ValueRange indices) {
    return toIndex(read(tensor, indices));
  }
  Value write(Value element, Value tensor, ValueRange indices);
  Value buildEmpty(ValueRange sizes, Type elementType);
  /// Builds a tensor from a formula for the element at some indices.
  Value generate(ValueRange sizes, Type elementType,
                 function_ref<Value(ValueRange)> formula);
  Value reshape(Value tensor, ValueRange sizes);
  Value flatten(Value tensor);
  /// Returns `length` positions of `axis`, from `start` on.
  Value slice(Value tensor, int64_t axis, Value start, Value length);
  /// Writes `part` into `whole`, from position `start` of `axis` on.
  Value place(Value part, Value whole, int64_t axis, Value start);
  /// \}

  /// \name Control flow
  /// \{
  using Step = function_ref<Values(Value index, ValueRange carried)>;
  Values forEach(Value begin, Value end, ValueRange inits, Step step);
  Values forEach(Value end, ValueRange inits, Step step) {
    return forEach(getIndex(0), end, inits, step);
  }
  /// Visits all indices within `sizes`, in row-major order.
  Values forEachPosition(
      ValueRange sizes, ValueRange inits,
      function_ref<Values(ValueRange indices, ValueRange carried)> step);
  /// Repeats `step` while the first of the values is true.
  Values repeat(ValueRange inits, function_ref<Values(ValueRange)> step);
  /// Returns what `update` builds if `condition` holds, and else `unchanged`.
  Values updateIf(Value condition, ValueRange unchanged,
                  function_ref<Values()> update);
  /// \}

  /// Builds or folds an op with one result.
  template <typename OpT, typename... Args>
  Value make(Args &&...args) {
    return OpBuilder::createOrFold<OpT>(getLoc(), std::forward<Args>(args)...);
  }

private:
  Value toElement(Value scalar, Type type) {
    return scalar.getType() == type ? scalar : toInteger(scalar, type);
  }
  /// Runs `build` with this builder at the place of `nested`.
  Values buildAt(OpBuilder &nested, function_ref<Values()> build);
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_LOOPBUILDER_H
