//===- SkipPadding.h ------------------------------------------------------===//
//
// Keeps the loops of sliding windows out of the padding.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_VECTORIZE_SKIPPADDING_H
#define DYNTENSOR_LIB_CODEGEN_VECTORIZE_SKIPPADDING_H

#include "mlir/IR/Block.h"

namespace mlir::dyn {

/// Narrows each outer loop of a reduction in `body` to the steps whose terms
/// are not padding, if those are the same all over a tile, whose indices are
/// `tileIndices`.
void skipPadding(Block &body, ArrayRef<Value> tileIndices);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_VECTORIZE_SKIPPADDING_H
