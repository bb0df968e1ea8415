//===- Lowering.h ---------------------------------------------------------===//
//
// The state and the building blocks shared by the lowerings of dyn ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_LOWERING_H
#define DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_LOWERING_H

#include "DynTensor/Analysis/Rounding.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::dyn {

/// Builds code in front of one op at a time, in program order, so that each
/// check is a fact for all that it dominates.
class Lowering : public ImplicitLocOpBuilder {
public:
  /// Builds a signless element from the indices of the loops.
  using Formula = function_ref<Value(ElementBuilder &, ValueRange)>;

  /// Confines emitted sizes to a block.
  class Scope {
  public:
    explicit Scope(Lowering &lowering) : sizes(lowering.emitter) {}

  private:
    SizeEmitter::Scope sizes;
  };

  explicit Lowering(Operation *root)
      : ImplicitLocOpBuilder(root->getLoc(), root->getContext()),
        rounding(root) {}

  ShapeContext &getShapes() { return shapes; }

  /// Returns the flags for the products that `op` sums. With `arcp`, the
  /// arithmetic that follows the sum may change its rounding too.
  arith::FastMathFlags getProductFlags(Operation *op) const;
  Value emit(Size size) { return emitter.emit(getLoc(), size); }
  Value emit(int64_t constant) { return emit(shapes.getConstant(constant)); }
  SmallVector<Value> emit(ArrayRef<Size> sizes) {
    return emitter.emit(getLoc(), sizes);
  }
  /// Takes a size that depends on data from the tensor that has it.
  void resolve(Size symbol, Value tensor);

  void check(const Requirement &requirement);
  void check(const ElementRequirement &requirement);

  /// Returns a builder for scalars at the end of `body`, whose sizes go here.
  ElementBuilder getElementBuilder(Block *body);

  /// Builds a tensor from a formula for its elements.
  Value buildParallel(ArrayRef<Size> shape, Type elementType, Formula formula);
  /// Builds a tensor whose elements each combine a term per position in
  /// `window`. `term` gets the element's indices, and then the position. A mean
  /// is summed.
  Value buildReduction(ArrayRef<Size> shape, ArrayRef<Size> window,
                       Type elementType, Reduction kind, Formula term);
  /// Builds a view of the elements of `source` from `offset` on.
  Value buildView(Value source, Size offset, ArrayRef<Size> shape);

  /// Whether our own code generator comes next, so that its dialect may be
  /// used.
  bool targetsKernels = false;

private:
  Value buildEmpty(ArrayRef<Size> shape, Type elementType);
  Value
  buildGeneric(Value init, ArrayRef<Size> loops,
               function_ref<Value(ElementBuilder &, ValueRange, Value)> body);

  RoundingAnalysis rounding;
  ShapeContext shapes;
  SizeEmitter emitter{*this};
};

/// Returns the scalar that leaves a reduction of `type` unchanged.
Value buildIdentity(ElementBuilder &builder, Reduction kind, Type type);
/// Returns a step of a reduction of `type`, in an order that is free.
Value buildCombination(ElementBuilder &builder, Reduction kind, Type type,
                       Value accumulator, Value term);

/// Returns `lhs * rhs`, in a form that may be fused with an addition.
Value buildProductTerm(
    ElementBuilder &builder, Value lhs, Value rhs,
    arith::FastMathFlags flags = arith::FastMathFlags::contract);
/// Returns an element in the type that arithmetic on it is done in.
Value readForCompute(ElementBuilder &builder, Value tensor, ValueRange indices);
/// Returns the row-major position of `indices` in a tensor of `shape`.
Value linearize(ElementBuilder &builder, ValueRange indices,
                ArrayRef<Size> shape);
/// Converts accumulated sums to `elementType`. If `count` is given, they are
/// floats, and are first divided by the index that it builds.
Value finishReduction(Lowering &lowering, Value sums, Type elementType,
                      Lowering::Formula count = nullptr);
/// Builds means of integers, rounded towards zero, that are exact where a sum
/// would wrap. `buildSums` sums the windows of a tensor like `input`, and
/// `count` builds the number of terms as an index.
Value buildIntegerMean(Lowering &lowering, Value input,
                       function_ref<Value(Value)> buildSums,
                       Lowering::Formula count);

/// Reduces windows over `axes`, which are those of `input` from `first` on.
Value reduceWindows(Lowering &lowering, Value input, size_t first,
                    ArrayRef<WindowAxis> axes, Reduction kind);

/// Each of these builds the result of `op`, of `shape`, after its checks.
/// \{
Value lowerOp(Lowering &lowering, ReduceOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, MatMulOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, ConvOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, PoolOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, ConvTransposeOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, ArgReduceOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, PoolArgMaxOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, RoiAlignOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, RoiPoolOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, ScatterElementsOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, ScatterNDOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, ScanOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, DetOp op, ArrayRef<Size> shape);
Value lowerOp(Lowering &lowering, DFTOp op, ArrayRef<Size> shape);
/// \}

/// Builds `op` from products and reductions, which store all of its scores.
Value spellOutAttention(Lowering &lowering, AttentionOp op);
/// Builds `op` as a `kernel.attention`, or else says why not and spells it out.
Value lowerToAttentionKernel(Lowering &lowering, AttentionOp op);

/// Lowers an op that the runtime implements. Returns null for any other.
Operation *lowerToRuntimeCall(Lowering &lowering, Operation *op);
/// Lowers an op on arrays. Returns null for any other.
Operation *lowerArrayOp(Lowering &lowering, Operation *op);
/// Lowers an op that only moves elements, and has no formula. Returns nothing
/// for any other.
SmallVector<Value> lowerLayoutOp(Lowering &lowering, Operation *op,
                                 ArrayRef<Shape> shapes);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_LOWERING_H
