//===- DynOps.h -----------------------------------------------------------===//
//
// The ops of the dyn dialect.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_DYNOPS_H
#define DYNTENSOR_DIALECT_DYN_DYNOPS_H

#include "DynTensor/Dialect/Dyn/DynInterfaces.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::dyn {

namespace OpTrait {
/// Marks ops that broadcast their operands and work on each element alone.
template <typename ConcreteType>
class Elementwise : public mlir::OpTrait::TraitBase<ConcreteType, Elementwise> {
};
} // namespace OpTrait

/// What a static or dynamic slice takes of one axis, as written.
struct SliceBounds {
  int64_t axis;
  OpFoldResult start;
  OpFoldResult end;
  OpFoldResult step;
};

/// The same after wrapping and clamping: `start + i * step` for `i < length`.
struct SliceRange {
  Size start;
  Size step;
  Size length;
};
SliceRange getSliceRange(ShapeContext &context, Value input,
                         const SliceBounds &bounds);

/// What a static or dynamic resize does to one axis. Of size and scale, one may
/// be null.
struct ResizedAxis {
  int64_t axis;
  OpFoldResult size;
  OpFoldResult scale;
};

inline bool isValidScale(double scale) {
  return scale > 0 && scale <= kMaxSize;
}
/// Returns `floor(size * scale)` exactly, for a valid scale.
Size getScaledSize(Size size, float scale);

/// How a sliding window moves along one axis. Tap `t` of window `i` is at
/// `i * stride + t * dilation - padBefore`.
struct WindowAxis {
  Size inputSize;
  Size taps;
  int64_t stride;
  int64_t dilation;
  Size padBefore;
  Size padAfter;
  Size resultSize;
  /// Whether the last window may reach past the padding.
  bool mayOverhang;
};

/// Returns `items` without those at `axes`.
template <typename T>
SmallVector<T> dropAxes(ArrayRef<T> items, ArrayRef<int64_t> axes) {
  SmallVector<T> kept;
  for (auto [axis, item] : llvm::enumerate(items))
    if (!llvm::is_contained(axes, static_cast<int64_t>(axis)))
      kept.push_back(item);
  return kept;
}

/// Returns `items` with `filler` inserted so that it stands at `axes`.
template <typename T>
SmallVector<T> insertAxes(ArrayRef<T> items, ArrayRef<int64_t> axes, T filler) {
  SmallVector<T> all;
  for (int64_t axis : llvm::seq<int64_t>(items.size() + axes.size()))
    all.push_back(llvm::is_contained(axes, axis) ? filler
                                                 : items.consume_front());
  return all;
}

namespace detail {
SmallVector<OpFoldResult> getMixed(MLIRContext *context,
                                   ArrayRef<int64_t> constants);
SmallVector<OpFoldResult> getMixed(MLIRContext *context, ValueRange values);

LogicalResult inferElementwiseShape(Operation *op, ShapeInference &shapes);
Value buildElementwise(Operation *op, ElementBuilder &builder,
                       ValueRange indices);
} // namespace detail

} // namespace mlir::dyn

#define GET_OP_CLASSES
#include "DynTensor/Dialect/Dyn/DynOps.h.inc"

#endif // DYNTENSOR_DIALECT_DYN_DYNOPS_H
