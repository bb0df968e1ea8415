//===- ValueBounds.cpp ----------------------------------------------------===//
//
// Answers upstream's questions about bounds from the shape functions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ValueBounds.h"

#include "DynTensor/Dialect/Dyn/DynInterfaces.h"
#include "DynTensor/Dialect/Dyn/ShapeInference.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;
using namespace mlir::dyn;

/// Returns null for a size that is not affine in the op's operands.
static AffineExpr toAffine(Size size, ValueBoundsConstraintSet &bounds) {
  switch (size->kind) {
  case SizeKind::Constant:
    return bounds.getExpr(size->constant);
  case SizeKind::Symbol:
    if (isa<ShapedType>(size->value.getType()))
      return bounds.getExpr(size->value, size->constant);
    return size->value.getType().isIndex() ? bounds.getExpr(size->value)
                                           : nullptr;
  case SizeKind::Sum: {
    AffineExpr sum = bounds.getExpr(size->constant);
    for (auto [part, factor] :
         llvm::zip_equal(size->operands, size->coefficients)) {
      AffineExpr term = toAffine(part, bounds);
      if (!term)
        return nullptr;
      sum = sum + term * factor;
    }
    return sum;
  }
  case SizeKind::FloorDiv: {
    std::optional<int64_t> divisor = size->operands[1].getConstant();
    AffineExpr dividend =
        divisor ? toAffine(size->operands[0], bounds) : nullptr;
    return dividend ? dividend.floorDiv(*divisor) : nullptr;
  }
  default:
    return nullptr;
  }
}

namespace {
struct ShapedOpBounds final
    : ValueBoundsOpInterface::FallbackModel<ShapedOpBounds> {
  void populateBoundsForIndexValue(Operation *, Value,
                                   ValueBoundsConstraintSet &) const {}

  void populateBoundsForShapedValueDim(Operation *op, Value result,
                                       int64_t axis,
                                       ValueBoundsConstraintSet &bounds) const {
    // Upstream follows scalars by itself, and decides where to stop.
    ShapeContext context(ShapeContext::Scalars::Opaque);
    ShapeInference shapes(context);
    if (failed(shapes.run(op)))
      return;
    Size size =
        shapes.getResults()[cast<OpResult>(result).getResultNumber()][axis];
    auto atMost = [&](Size most) {
      if (AffineExpr expr = most ? toAffine(most, bounds) : nullptr)
        bounds.bound(result)[axis] <= expr;
    };
    auto atLeast = [&](Size least) {
      if (AffineExpr expr = toAffine(least, bounds))
        bounds.bound(result)[axis] >= expr;
    };
    for (DataDependentSize dependent : shapes.getDataDependentSizes())
      if (dependent.symbol == size)
        return atMost(dependent.upperBound);
    if (size->kind == SizeKind::Min)
      llvm::for_each(size->operands, atMost);
    else if (size->kind == SizeKind::Max)
      llvm::for_each(size->operands, atLeast);
    else if (AffineExpr expr = toAffine(size, bounds))
      bounds.bound(result)[axis] == expr;
  }
};
} // namespace

void dyn::detail::attachValueBounds(Dialect &dialect) {
  for (RegisteredOperationName name :
       dialect.getContext()->getRegisteredOperations())
    if (&name.getDialect() == &dialect && name.hasInterface<ShapeOpInterface>())
      name.attachInterface<ShapedOpBounds>();
}
