//===- Requantize.h -------------------------------------------------------===//
//
// Merges the scales around the quantisation of a product's result.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_REQUANTIZE_H
#define DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_REQUANTIZE_H

#include "DynTensor/Dialect/Dyn/DynOps.h"

namespace mlir::dyn {

/// Removes the divisions that quantise `dequantized`, which is sums of integers
/// times their scale. Narrowing has changed its last bits already, and a
/// division takes as long as a short sum.
void foldRequantization(MulOp dequantized);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_PRODUCTS_REQUANTIZE_H
