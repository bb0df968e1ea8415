//===- Merging.h ----------------------------------------------------------===//
//
// Finds one type for values that meet, after a branch, around a loop or in a
// list.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_MERGING_H
#define DYNTENSOR_LIB_IMPORT_OPS_MERGING_H

#include "../TensorBuilder.h"

namespace mlir::dyn::onnx {

/// SequenceEmpty does not say what its items will be. Until one is added, the
/// array has an unranked item type, which here means that it is empty.
bool isUntypedArray(Type type);

Type mergeTypes(TensorBuilder &builder, Type lhs, Type rhs);
/// `type` must have come from merging the type of `value`.
Value castToMerged(TensorBuilder &builder, Value value, Type type);

/// Appends to an array, whose item type widens to admit `item`.
Value appendItem(TensorBuilder &builder, Value array, Value item);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_MERGING_H
