//===- Formulas.h ---------------------------------------------------------===//
//
// Steps that several families of composed ops share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_FORMULAS_H
#define DYNTENSOR_BUILDER_FORMULAS_H

#include "DynTensor/Builder/Term.h"

namespace mlir::dyn::frontend {

/// Returns an `index` as an int64 tensor of rank 0.
inline Term toTerm(TensorBuilder &builder, Value size) {
  return {builder, builder.packSizes(size, {})};
}

/// Returns an int64 of rank 0. A `double` operand cannot hold each of them.
inline Term toTerm(TensorBuilder &builder, int64_t number) {
  return toTerm(builder, builder.index(number));
}

/// Returns the int64 vector from 0 up to, but without, the `index` `end`.
inline Term countUpTo(TensorBuilder &builder, Value end) {
  return {builder, builder.arange(builder.getI64Type(), end)};
}

/// Returns the numbers below `count`, along one axis of a tensor of `rank`.
inline Term countAlong(TensorBuilder &builder, Type type, Value count,
                       int64_t axis, int64_t rank) {
  return Term(builder, builder.arange(type, count)).alignWithAxis(axis, rank);
}

/// Returns the floats from `start` up to, but without, `limit`.
Term floatRange(Term start, Term limit, Term step);

/// Returns `tensor`, whose use fails unless `condition` holds.
inline Term guard(SizeBuilder &sizes, Term tensor, Condition condition,
                  const SizeMessage &message) {
  return {tensor.getBuilder(), sizes.guard(tensor, condition, message)};
}

/// Returns `operand`, checked to broadcast against `target` without making it
/// larger.
Term broadcastOnto(Term operand, Value target);

/// Returns `tensor`, checked to have `shape`. Errors call it `name`.
Term requireShape(SizeBuilder &sizes, Term tensor, ArrayRef<Size> shape,
                  StringRef name);

/// Returns `tensor`, whose use fails unless all of `conditions` hold.
Term requireAll(Term tensor, Term conditions, const Twine &message);

/// Fails the call unless the `i1` holds. `text` is taken literally.
void assertThat(OpBuilder &builder, Location loc, Value condition,
                StringRef text);

/// Returns the axes from `first` up to, but without, `end`.
inline SmallVector<int64_t> getAxisRange(int64_t first, int64_t end) {
  return llvm::to_vector(llvm::seq(std::min(first, end), end));
}

/// Splits an axis into `groups` and the size of one group.
Term splitAxis(Term tensor, int64_t axis, Value groups);

/// Makes one axis of `axis` and the next.
Term mergeAxes(Term tensor, int64_t axis);

/// A vector counts as a matrix of one row on the left, or one column on the
/// right.
Term matmul(Term lhs, Term rhs);

/// Multiplies `inputs` from left to right.
Term einsum(TensorBuilder &builder, std::string equation, ValueRange inputs);

/// Returns `a - b cos(x) + c cos(2 x)`, where `x` goes round once in `period`.
Term cosineWindow(Term positions, Term period, double a, double b, double c);

/// Rounds, shifts by `zeroPoint` and saturates. The result is still floats.
Term quantizeToRange(Term scaled, Term zeroPoint, double least, double most);

/// Returns the distinct slices along `axis`, and the results of `dyn.unique`.
SmallVector<Value> findUnique(Term input, int64_t axis, bool isSorted);

Term exactGelu(Term x);
Term tanhGelu(Term x);

Term softmax(Term scores, ArrayRef<int64_t> axes);
Term logSoftmax(Term scores, ArrayRef<int64_t> axes);

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_FORMULAS_H
