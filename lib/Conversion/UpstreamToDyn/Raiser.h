//===- Raiser.h -----------------------------------------------------------===//
//
// Builds the dyn ops that stand for one upstream op.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_UPSTREAMTODYN_RAISER_H
#define DYNTENSOR_LIB_CONVERSION_UPSTREAMTODYN_RAISER_H

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::dyn {

/// Maps a tensor to a smaller one that it is a broadcast of. Front ends spell
/// broadcasts out, where dyn ops do them as they read.
using CompactForms = DenseMap<Value, Value>;

/// Builds in front of an op that an analysis is about to visit, and binds the
/// shape of all that it builds. Once an op turns out to be invalid, every
/// method returns null, and takes null for a tensor.
class Raiser : public ImplicitLocOpBuilder {
public:
  /// Takes `requirements` to hold, and has the new ops check them.
  Raiser(Operation *op, ShapeContext &shapes, const CompactForms &compact,
         ArrayRef<Requirement> requirements);

  ShapeContext &getShapes() { return shapes; }
  bool hasShape(Value tensor, ArrayRef<Size> shape);

  /// Returns an operand, behind the checks if no other operand is yet.
  Value read(Value tensor);
  /// The same, but without any broadcast that made it.
  Value readCompact(Value tensor) { return read(getCompact(tensor)); }
  Value getCompact(Value tensor) const {
    return compact.lookup_or(tensor, tensor);
  }
  /// Puts a result behind the checks, unless an operand is.
  Value finish(Value tensor);

  template <typename OpT, typename... Args>
  Value build(Type elementType, Args &&...args) {
    return isBroken
               ? nullptr
               : infer(OpT::create(*this, UnrankedTensorType::get(elementType),
                                   std::forward<Args>(args)...));
  }
  /// Builds an op whose result has the element type of its first operand.
  template <typename OpT, typename... Args>
  Value apply(Value input, Args &&...args) {
    return input ? build<OpT>(getElementTypeOrSelf(input), input,
                              std::forward<Args>(args)...)
                 : nullptr;
  }

  SmallVector<Value> emit(ArrayRef<Size> sizes) {
    return emitter.emit(getLoc(), sizes);
  }
  /// Returns a tensor of rank 0.
  Value fromScalar(Value scalar);
  Value reshape(Value tensor, ArrayRef<Size> shape);
  Value reverse(Value tensor, ArrayRef<int64_t> axes);
  /// Reorders the axes of a tensor, which are labelled by `from`, to `to`.
  Value arrange(Value tensor, ArrayRef<int64_t> from, ArrayRef<int64_t> to);

private:
  struct Check {
    Value condition;
    std::string message;
    SmallVector<Value> values;
  };

  Value infer(Operation *op);

  ShapeContext &shapes;
  const CompactForms &compact;
  SizeAlgebra::Scope facts{shapes};
  SizeEmitter emitter{*this};
  SmallVector<Check, 0> pending;
  bool isBroken = false;
};

/// Returns true for the types that dyn computes in exactly as upstream does.
bool isPlainFloat(Type type);

/// Each returns a tensor that broadcasts to the op's only used result, or null
/// if no dyn ops do the same.
/// \{
Value raiseTensorOp(Raiser &raiser, Operation *op, ArrayRef<Size> shape);
Value raiseElementwise(Raiser &raiser, linalg::LinalgOp op);
Value raiseReduction(Raiser &raiser, linalg::LinalgOp op, OpResult result);
/// \}

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_UPSTREAMTODYN_RAISER_H
