//===- TensorBuilder.h ----------------------------------------------------===//
//
// Builds dyn ops with inferred types, folding as it goes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_TENSORBUILDER_H
#define DYNTENSOR_BUILDER_TENSORBUILDER_H

#include "DynTensor/Builder/ImportError.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"

namespace mlir::dyn::frontend {

/// Returns the type of a value that is known to be a ranked tensor.
inline RankedTensorType getTensorType(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}
inline int64_t getRank(Value tensor) { return getTensorType(tensor).getRank(); }

/// The rank of an op often depends on the length or the values of a shape
/// tensor, so those must be folded before that op is built. Every method throws
/// an ImportError rather than build an invalid op.
class TensorBuilder : public ImplicitLocOpBuilder {
public:
  TensorBuilder(Location loc, const OpBuilder &builder)
      : ImplicitLocOpBuilder(loc, builder) {}

  [[noreturn]] void fail(const Twine &message) const {
    throw ImportError(getLoc(), message);
  }

  /// Rejects the model. On a path that is chosen at run time, `fail` only makes
  /// that path a run-time error; this is for faults that hold on every path.
  [[noreturn]] void refuse(const Twine &message) const {
    throw ModelError(getLoc(), message);
  }
  /// Builds an op that has a shape function, given its results' element types.
  template <typename OpT, typename... Args>
  SmallVector<Value> makeResults(ArrayRef<Type> elementTypes, Args &&...args) {
    auto types = llvm::map_to_vector(elementTypes, [](Type type) -> Type {
      return UnrankedTensorType::get(type);
    });
    return finish(
        OpT::create(*this, TypeRange(types), std::forward<Args>(args)...));
  }
  template <typename OpT, typename... Args>
  Value makeOf(Type elementType, Args &&...args) {
    return makeResults<OpT>(elementType, std::forward<Args>(args)...).front();
  }
  /// Builds an op whose result has the element type of its first operand.
  template <typename OpT, typename... Args>
  Value make(Value first, Args &&...args) {
    return makeOf<OpT>(getElementTypeOrSelf(first), first,
                       std::forward<Args>(args)...);
  }

  /// \name Tensors
  /// \{
  Value constant(ElementsAttr elements);
  /// Returns a tensor of rank 0.
  Value scalar(Type elementType, double value);
  Value scalarLike(Value tensor, double value) {
    return scalar(getElementTypeOrSelf(tensor), value);
  }
  /// Defers the rounding to a 16-bit float; see HalfFloats.h.
  Value convert(Value tensor, Type elementType);
  /// Converts, and rounds at once.
  Value roundTo(Value tensor, Type elementType);
  Value compare(Predicate predicate, Value lhs, Value rhs) {
    return makeOf<CompareOp>(getI1Type(), predicate, lhs, rhs);
  }
  Value select(Value condition, Value onTrue, Value onFalse) {
    return makeOf<SelectOp>(getElementTypeOrSelf(onTrue), condition, onTrue,
                            onFalse);
  }
  Value concat(ValueRange tensors, int64_t axis) {
    return makeOf<ConcatOp>(getElementTypeOrSelf(tensors.front()), tensors,
                            axis);
  }
  Value reshape(Value tensor, ValueRange sizes) {
    return make<DynamicReshapeOp>(tensor, sizes);
  }
  Value slice(Value tensor, int64_t axis, Value start, Value end);
  Value squeeze(Value tensor, ArrayRef<int64_t> axes);
  Value unsqueeze(Value tensor, ArrayRef<int64_t> axes);
  Value transpose(Value tensor, ArrayRef<int64_t> permutation) {
    return make<TransposeOp>(tensor, permutation);
  }
  /// Broadcasts both ways: a 1 in `sizes` keeps the tensor's size.
  Value broadcast(Value tensor, ValueRange sizes) {
    return make<DynamicBroadcastOp>(tensor, sizes);
  }
  Value tile(Value tensor, ValueRange repeats) {
    return make<DynamicTileOp>(tensor, repeats);
  }
  /// Without a `value`, of rank 0, a constant pad is zero.
  Value pad(Value tensor, ValueRange low, ValueRange high,
            PadMode mode = PadMode::Constant, Value value = {}) {
    return makeOf<DynamicPadOp>(getElementTypeOrSelf(tensor), mode, tensor,
                                value, low, high);
  }
  SmallVector<Value> split(Value tensor, int64_t axis, ValueRange sizes);
  /// `value` has rank 0.
  Value fill(Value value, ValueRange sizes) {
    return make<DynamicFillOp>(value, sizes);
  }
  Value fill(Type elementType, double value, ValueRange sizes) {
    return fill(scalar(elementType, value), sizes);
  }
  Value arange(Type elementType, Value start, Value limit, Value step) {
    return makeOf<DynamicArangeOp>(elementType, start, limit, step);
  }
  Value arange(Type elementType, Value count);
  Value oneHot(Value indices, Value depth, int64_t axis, Value on, Value off) {
    return makeOf<DynamicOneHotOp>(getElementTypeOrSelf(on), indices, on, off,
                                   depth, axis);
  }
  /// Returns `tensor`, whose use fails unless the `i1` `condition` holds. Each
  /// `{}` of the message stands for one of `sizes`.
  Value guard(Value tensor, Value condition, const Twine &message,
              ValueRange sizes = {}) {
    return make<RequireOp>(tensor, condition, message.str(), sizes);
  }
  /// Gives a vector a static length, which is checked at run time if need be.
  Value castToLength(Value vector, int64_t length);
  /// Returns the only element of a tensor, as a tensor of rank 0.
  Value getOnlyElement(Value tensor);
  Value reduce(Reduction kind, Value tensor, ArrayRef<int64_t> axes,
               bool keepAxes);
  /// Makes a vector broadcast along `axis` of a tensor of `rank`.
  Value alignWithAxis(Value vector, int64_t axis, int64_t rank);
  /// \}

  /// \name Sizes, as `index` scalars
  /// \{
  Value index(int64_t value);
  SmallVector<Value> indices(ArrayRef<int64_t> values);
  Value getSize(Value tensor, int64_t axis);
  SmallVector<Value> getSizes(Value tensor);
  Value getProduct(ValueRange sizes);
  /// Returns an int64 tensor of `shape`.
  Value packSizes(ValueRange sizes, ArrayRef<int64_t> shape);
  /// Returns the elements of an integer vector of static length, which has at
  /// most one per axis.
  SmallVector<Value> unpackSizes(Value tensor);
  /// Returns the elements of an integer vector that must have `length`.
  SmallVector<Value> unpackSizes(Value tensor, int64_t length);
  Value unpackSize(Value tensor);
  /// \}

  /// Returns the only element of a tensor, converted.
  Value unpackScalar(Value tensor, Type type);

  /// Wraps an axis that counts from the end.
  int64_t normalizeAxis(int64_t axis, int64_t rank) const;
  SmallVector<int64_t> normalizeAxes(ArrayRef<int64_t> axes,
                                     int64_t rank) const;

private:
  /// Infers the types of a new op, verifies it, and returns its results.
  SmallVector<Value> finish(Operation *op);
  /// Makes `op` work on f32 in place of 16-bit floats.
  SmallVector<Value> widenAndFold(Operation *op);
  SmallVector<Value> fold(Operation *op);
};

/// Lets an importer compute with sizes in the algebra of the shape functions.
/// It must not outlive the block that the builder inserts into.
class SizeBuilder : public ShapeContext {
public:
  explicit SizeBuilder(TensorBuilder &builder)
      : builder(builder), emitter(builder) {}

  /// These leave a deferred rounding unused.
  Shape getShape(Value tensor);
  Size getDim(Value tensor, int64_t axis);
  Shape getValues(ValueRange scalars);
  Value emit(Size size) { return emitter.emit(builder.getLoc(), size); }
  SmallVector<Value> emit(ArrayRef<Size> sizes) {
    return emitter.emit(builder.getLoc(), sizes);
  }
  /// Returns `tensor`, whose use fails unless `condition` holds.
  Value guard(Value tensor, Condition condition, const SizeMessage &message);

private:
  TensorBuilder &builder;
  SizeEmitter emitter;
};

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_TENSORBUILDER_H
