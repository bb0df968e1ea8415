//===- Merging.cpp --------------------------------------------------------===//
//
// Finds one type for values that meet, after a branch, around a loop or in a
// list.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Merging.h"

#include "DynTensor/Dialect/Dyn/Folding.h"

using namespace mlir;
using namespace mlir::dyn;

bool onnx::isUntypedArray(Type type) {
  auto array = dyn_cast<ArrayType>(type);
  return array && !array.getItemType().hasRank();
}

Type onnx::mergeTypes(TensorBuilder &builder, Type lhs, Type rhs) {
  if (isUntypedArray(lhs) && isa<ArrayType>(rhs))
    return rhs;
  if (isUntypedArray(rhs) && isa<ArrayType>(lhs))
    return lhs;
  Type merged = joinTypes(lhs, rhs);
  if (!merged || isa<UnrankedTensorType>(merged) || isUntypedArray(merged))
    builder.fail("one value would have to be both " + toString(lhs) + " and " +
                 toString(rhs));
  return merged;
}

Value onnx::castToMerged(TensorBuilder &builder, Value value, Type type) {
  if (isUntypedArray(value.getType()))
    return ArrayCreateOp::create(builder, type);
  return castTo(builder, builder.getLoc(), value, type);
}

Value onnx::appendItem(TensorBuilder &builder, Value array, Value item) {
  auto type = cast<ArrayType>(mergeTypes(builder, array.getType(),
                                         ArrayType::get(getTensorType(item))));
  array = castToMerged(builder, array, type);
  return ArrayAppendOp::create(builder, type, array,
                               castToMerged(builder, item, type.getItemType()));
}
