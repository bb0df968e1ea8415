//===- SizedBuilder.h -----------------------------------------------------===//
//
// Builds dyn ops from symbolic sizes, for the detection rewrites.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_DETECTION_SIZEDBUILDER_H
#define DYNTENSOR_LIB_TRANSFORMS_DETECTION_SIZEDBUILDER_H

#include "DynTensor/Dialect/Dyn/DynOps.h"

namespace mlir::dyn {

/// Builds in front of one op. Result sizes are left for shape refinement to
/// fill in.
class SizedBuilder : public ImplicitLocOpBuilder {
public:
  SizedBuilder(Operation *op, ShapeContext &shapes)
      : ImplicitLocOpBuilder(op->getLoc(), op), shapes(shapes) {}

  ShapeContext &getShapes() { return shapes; }
  Value emit(Size size) { return emitter.emit(getLoc(), size); }
  SmallVector<Value> emit(ArrayRef<Size> sizes) {
    return emitter.emit(getLoc(), sizes);
  }

  template <typename OpT, typename... Args>
  Value makeOf(size_t rank, Type elementType, Args &&...args) {
    Type type = RankedTensorType::get(
        SmallVector<int64_t>(rank, ShapedType::kDynamic), elementType);
    return OpT::create(*this, type, std::forward<Args>(args)...);
  }
  /// Builds an op whose result has the element type of its first operand.
  template <typename OpT, typename... Args>
  Value make(size_t rank, Value first, Args &&...args) {
    return makeOf<OpT>(rank, getElementTypeOrSelf(first), first,
                       std::forward<Args>(args)...);
  }

  /// Keeps a check that a rewrite would otherwise lose.
  Value guard(Value tensor, const Requirement &requirement) {
    if (requirement.condition.isTrue())
      return tensor;
    Value holds = emitter.emit(getLoc(), requirement.condition);
    return RequireOp::create(*this, tensor.getType(), tensor, holds,
                             requirement.message.format,
                             emit(requirement.message.sizes));
  }

private:
  ShapeContext &shapes;
  SizeEmitter emitter{*this};
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_DETECTION_SIZEDBUILDER_H
