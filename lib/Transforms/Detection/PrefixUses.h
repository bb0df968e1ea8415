//===- PrefixUses.h -------------------------------------------------------===//
//
// Finds out whether only the start of an axis is ever used.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_DETECTION_PREFIXUSES_H
#define DYNTENSOR_LIB_TRANSFORMS_DETECTION_PREFIXUSES_H

#include "DynTensor/Dialect/Dyn/ShapeContext.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::dyn {

/// Follows the entries along one axis of a tensor to their uses.
class PrefixUses {
public:
  explicit PrefixUses(ShapeContext &shapes) : shapes(shapes) {}

  /// Fails unless all that is computed from `tensor` would be the same if
  /// `axis` were cut short, to any size that is no less than each of
  /// `getCounts`.
  LogicalResult follow(Value tensor, int64_t axis);

  /// A count that is negative at run time stands for all entries.
  ArrayRef<Size> getCounts() const { return counts; }
  /// Takes the size of the axis out of the types that would change with it.
  void relaxTypes();

private:
  LogicalResult followUse(OpOperand &use, int64_t axis);
  LogicalResult followSize(Value size);
  LogicalResult followSlice(Operation *op, int64_t axis);
  LogicalResult followGather(OpOperand &use, int64_t axis);
  Size dropOwnSize(Size end) const;

  ShapeContext &shapes;
  /// The tensors that have one entry for each of the first one's, and along
  /// which axis.
  llvm::MapVector<Value, int64_t> carriers;
  SmallVector<Size> counts;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_DETECTION_PREFIXUSES_H
