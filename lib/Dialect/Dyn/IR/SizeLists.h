//===- SizeLists.h --------------------------------------------------------===//
//
// What shape functions do with a list of sizes, counts or axes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_DIALECT_DYN_IR_SIZELISTS_H
#define DYNTENSOR_LIB_DIALECT_DYN_IR_SIZELISTS_H

#include "DynTensor/Dialect/Dyn/ShapeInference.h"

namespace mlir::dyn {

Shape getValues(ShapeContext &context, ArrayRef<OpFoldResult> list);

/// Requires that each of `counts` is in `[0, kMaxSize]`, so that their sums and
/// their products with sizes do not wrap. `noun` names them in the error.
void requireCounts(ShapeInference &shapes, ArrayRef<Size> counts,
                   StringRef noun);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_DIALECT_DYN_IR_SIZELISTS_H
