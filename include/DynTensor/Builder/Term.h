//===- Term.h -------------------------------------------------------------===//
//
// Arithmetic notation for ops that are composed from core ones.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_TERM_H
#define DYNTENSOR_BUILDER_TERM_H

#include "DynTensor/Builder/TensorBuilder.h"

namespace mlir::dyn::frontend {

/// A ranked tensor together with a builder, so that a composition reads like
/// its formula: `x * sigmoid(x * alpha)`. Operands broadcast, and a number
/// takes the element type of the term beside it.
class Term : public Value {
public:
  /// A tensor or a number.
  class Operand {
  public:
    Operand(Value tensor) : tensor(tensor) {}
    Operand(double number) : number(number) {}

    Value materialize(Term beside) const {
      return tensor ? tensor : beside.getBuilder().scalarLike(beside, number);
    }

  private:
    Value tensor;
    double number = 0;
  };

  Term(TensorBuilder &builder, Value tensor)
      : Value(tensor), builder(&builder) {}

  TensorBuilder &getBuilder() const { return *builder; }
  Type getElementType() const { return getTensorType(*this).getElementType(); }
  bool isFloat() const { return isa<FloatType>(getElementType()); }
  Value getSize(int64_t axis) const { return builder->getSize(*this, axis); }

  /// Returns a scalar of this term's element type.
  Term constant(double number) const {
    return wrap(builder->scalarLike(*this, number));
  }
  Term to(Type elementType) const {
    return wrap(builder->convert(*this, elementType));
  }
  Term toTypeOf(Value other) const { return to(getElementTypeOrSelf(other)); }
  /// Converts 16-bit floats to f32.
  Term widen() const {
    return isFloat() && getElementType().getIntOrFloatBitWidth() < 32
               ? to(builder->getF32Type())
               : *this;
  }

  /// Widens floats, and converts anything else to f64.
  Term toFloat() const {
    return isFloat() ? widen() : to(builder->getF64Type());
  }

  /// Applies an op that keeps the element type.
  template <typename OpT, typename... Args>
  Term apply(Args &&...args) const {
    return wrap(builder->make<OpT>(*this, std::forward<Args>(args)...));
  }

  /// \name Layout
  /// \{
  Term reshape(ArrayRef<Value> sizes) const {
    return wrap(builder->reshape(*this, sizes));
  }
  Term transpose(ArrayRef<int64_t> permutation) const {
    return llvm::equal(permutation, llvm::seq(getRank(*this)))
               ? *this
               : apply<TransposeOp>(permutation);
  }
  Term squeeze(ArrayRef<int64_t> axes) const {
    return wrap(builder->squeeze(*this, axes));
  }
  Term unsqueeze(ArrayRef<int64_t> axes) const {
    return wrap(builder->unsqueeze(*this, axes));
  }
  Term slice(int64_t axis, Value start, Value end) const {
    return wrap(builder->slice(*this, axis, start, end));
  }
  Term slice(int64_t axis, Value start, Value end, Value step) const {
    return apply<DynamicSliceOp>(ArrayRef(axis), start, end, step);
  }
  Term gather(Value indices, int64_t axis) const {
    return apply<GatherOp>(indices, axis);
  }
  /// Repeats a scalar.
  Term fill(ArrayRef<Value> sizes) const {
    return wrap(builder->fill(*this, sizes));
  }
  Term alignWithAxis(int64_t axis, int64_t rank) const {
    return wrap(builder->alignWithAxis(*this, axis, rank));
  }
  /// \}

  /// \name Reductions, which leave a size of 1 unless told otherwise
  /// \{
  Term reduce(Reduction kind, ArrayRef<int64_t> axes,
              bool keepAxes = true) const {
    return axes.empty() ? *this
                        : wrap(builder->reduce(kind, *this, axes, keepAxes));
  }
  /// Returns a scalar.
  Term reduceAll(Reduction kind) const {
    return reduce(kind, llvm::to_vector(llvm::seq(getRank(*this))),
                  /*keepAxes=*/false);
  }
  Term sum(ArrayRef<int64_t> axes, bool keepAxes = true) const {
    return reduce(Reduction::Sum, axes, keepAxes);
  }
  Term mean(ArrayRef<int64_t> axes, bool keepAxes = true) const {
    return reduce(Reduction::Mean, axes, keepAxes);
  }
  /// \}

  friend Term operator-(Term x) { return x.apply<NegOp>(); }
  friend Term abs(Term x) { return x.apply<AbsOp>(); }
  friend Term cos(Term x) { return x.apply<CosOp>(); }
  friend Term erf(Term x) { return x.apply<ErfOp>(); }
  friend Term exp(Term x) { return x.apply<ExpOp>(); }
  friend Term floor(Term x) { return x.apply<FloorOp>(); }
  friend Term log(Term x) { return x.apply<LogOp>(); }
  friend Term log1p(Term x) { return x.apply<Log1pOp>(); }
  friend Term roundEven(Term x) { return x.apply<RoundOp>(); }
  friend Term sigmoid(Term x) { return x.apply<SigmoidOp>(); }
  friend Term sqrt(Term x) { return x.apply<SqrtOp>(); }
  friend Term square(Term x) { return x * x; }
  friend Term tanh(Term x) { return x.apply<TanhOp>(); }

  friend Term operator+(Term x, Operand y) { return x.combine<AddOp>(y); }
  friend Term operator-(Term x, Operand y) { return x.combine<SubOp>(y); }
  friend Term operator*(Term x, Operand y) { return x.combine<MulOp>(y); }
  friend Term operator/(Term x, Operand y) { return x.combine<DivOp>(y); }
  friend Term operator%(Term x, Operand y) { return x.combine<ModOp>(y); }
  friend Term operator&(Term x, Operand y) { return x.combine<AndOp>(y); }
  friend Term operator|(Term x, Operand y) { return x.combine<OrOp>(y); }
  friend Term operator^(Term x, Operand y) { return x.combine<XorOp>(y); }
  friend Term operator<<(Term x, Operand y) {
    return x.combine<ShiftLeftOp>(y);
  }
  friend Term operator>>(Term x, Operand y) {
    return x.combine<ShiftRightOp>(y);
  }
  friend Term maximum(Term x, Operand y) { return x.combine<MaxOp>(y); }
  friend Term minimum(Term x, Operand y) { return x.combine<MinOp>(y); }
  friend Term pow(Term x, Operand y) { return x.combine<PowOp>(y); }
  friend Term clamp(Term x, Operand low, Operand high) {
    return minimum(maximum(x, low), high);
  }

  friend Term isEqual(Term x, Operand y) {
    return x.compare(Predicate::Equal, y);
  }
  friend Term operator<(Term x, Operand y) {
    return x.compare(Predicate::Less, y);
  }
  friend Term operator<=(Term x, Operand y) {
    return x.compare(Predicate::LessEqual, y);
  }
  friend Term operator>(Term x, Operand y) {
    return x.compare(Predicate::Greater, y);
  }
  friend Term operator>=(Term x, Operand y) {
    return x.compare(Predicate::GreaterEqual, y);
  }
  friend Term where(Term condition, Term onTrue, Operand onFalse) {
    return onTrue.wrap(
        onTrue.builder->select(condition, onTrue, onFalse.materialize(onTrue)));
  }
  friend Term where(Term condition, double onTrue, Term onFalse) {
    return where(condition, onFalse.constant(onTrue), onFalse);
  }

private:
  Term wrap(Value tensor) const { return {*builder, tensor}; }
  template <typename OpT>
  Term combine(Operand other) const {
    return apply<OpT>(other.materialize(*this));
  }
  Term compare(Predicate predicate, Operand other) const {
    return wrap(builder->compare(predicate, *this, other.materialize(*this)));
  }

  TensorBuilder *builder;
};

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_TERM_H
