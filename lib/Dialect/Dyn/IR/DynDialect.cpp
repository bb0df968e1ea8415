//===- DynDialect.cpp -----------------------------------------------------===//
//
// The dyn dialect, its attributes and its types.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynDialect.h"

#include "../Sizes/ValueBounds.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Effects.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

#include "DynTensor/Dialect/Dyn/DynDialect.cpp.inc"
#include "DynTensor/Dialect/Dyn/DynEnums.cpp.inc"
#include "DynTensor/Dialect/Dyn/DynInterfaces.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "DynTensor/Dialect/Dyn/DynAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "DynTensor/Dialect/Dyn/DynTypes.cpp.inc"

namespace {
/// Allows dyn ops to be inlined, but nothing to be inlined into a dataflow
/// block: a pure function may be impure op by op, on its own allocations.
struct DynInlinerInterface final : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool,
                       IRMapping &) const override {
    return true;
  }
};
} // namespace

void DynDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "DynTensor/Dialect/Dyn/DynOps.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "DynTensor/Dialect/Dyn/DynAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "DynTensor/Dialect/Dyn/DynTypes.cpp.inc"
      >();
  addInterfaces<DynInlinerInterface>();
  attachCallEffects<func::CallOp, func::CallIndirectOp>(*getContext());
  detail::attachValueBounds(*this);
}

Operation *DynDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                           Type type, Location loc) {
  if (auto elements = dyn_cast<ElementsAttr>(value))
    return elements.getType() == type
               ? ConstantOp::create(builder, loc, type, elements)
               : nullptr;
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

Type dyn::joinTypes(Type lhs, Type rhs) {
  if (isa<ArrayType>(lhs) && isa<ArrayType>(rhs)) {
    Type item = joinTypes(cast<ArrayType>(lhs).getItemType(),
                          cast<ArrayType>(rhs).getItemType());
    return item ? ArrayType::get(cast<TensorType>(item)) : Type();
  }
  auto left = dyn_cast<TensorType>(lhs);
  auto right = dyn_cast<TensorType>(rhs);
  if (!left || !right || left.getElementType() != right.getElementType())
    return {};
  if (!left.hasRank() || !right.hasRank() || left.getRank() != right.getRank())
    return UnrankedTensorType::get(left.getElementType());
  SmallVector<int64_t> shape;
  for (auto [leftSize, rightSize] :
       llvm::zip_equal(left.getShape(), right.getShape()))
    shape.push_back(leftSize == rightSize ? leftSize : ShapedType::kDynamic);
  return left.clone(shape);
}
