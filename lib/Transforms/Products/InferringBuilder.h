//===- InferringBuilder.h -------------------------------------------------===//
//
// Builds dyn ops whose types come from their shape functions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_INFERRINGBUILDER_H
#define DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_INFERRINGBUILDER_H

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"

namespace mlir::dyn {

class InferringBuilder : public ImplicitLocOpBuilder {
public:
  explicit InferringBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}

  template <typename OpT, typename... Args>
  Value make(int64_t rank, Type elementType, Args &&...args) {
    Type open = RankedTensorType::get(
        SmallVector<int64_t>(rank, ShapedType::kDynamic), elementType);
    return refine(OpT::create(*this, open, std::forward<Args>(args)...));
  }

  /// Builds an elementwise op, of the element type of its last operand.
  template <typename OpT, typename... Values>
  Value map(Values... operands) {
    Value last = std::array<Value, sizeof...(Values)>{operands...}.back();
    return make<OpT>(std::max({getRank(operands)...}),
                     getElementTypeOrSelf(last), operands...);
  }

  Value convert(Value tensor, Type elementType) {
    if (getElementTypeOrSelf(tensor) == elementType)
      return tensor;
    return make<CastOp>(getRank(tensor), elementType, tensor);
  }

  Value getScalar(TypedAttr value) {
    auto type = RankedTensorType::get({}, value.getType());
    return ConstantOp::create(*this, type, DenseElementsAttr::get(type, value));
  }

  /// Sums along `axis`, and leaves it there with a size of 1.
  Value sumAlong(Value tensor, int64_t axis) {
    Type type = getElementTypeOrSelf(tensor);
    int64_t rank = getRank(tensor);
    Value sums = make<ReduceOp>(rank - 1, type, Reduction::Sum, tensor,
                                ArrayRef<int64_t>(axis));
    return make<UnsqueezeOp>(rank, type, sums, ArrayRef<int64_t>(axis));
  }

  /// Gives the one result of `op` the static sizes that its operands imply.
  static Value refine(Operation *op) {
    std::string error;
    if (FailureOr<SmallVector<Type>> types = inferResultTypes(op, error);
        succeeded(types))
      op->getResult(0).setType(types->front());
    return op->getResult(0);
  }

  /// Replaces `op` by a value of its shape.
  void replace(Operation *op, Value value) {
    op->getResult(0).replaceAllUsesWith(
        castTo(*this, getLoc(), value, op->getResult(0).getType()));
    op->erase();
  }

  static int64_t getRank(Value tensor) {
    return cast<ShapedType>(tensor.getType()).getRank();
  }
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_INFERRINGBUILDER_H
