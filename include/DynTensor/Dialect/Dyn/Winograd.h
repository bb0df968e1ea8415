//===- Winograd.h ---------------------------------------------------------===//
//
// Which convolutions can run by Winograd's algorithm.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_WINOGRAD_H
#define DYNTENSOR_DIALECT_DYN_WINOGRAD_H

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Weights/Storage.h"

namespace mlir::dyn {

/// The attribute that asks for a `dyn.conv` to be computed in square tiles of 2
/// or 4 results a side. It is ignored where it does not apply.
constexpr llvm::StringLiteral kWinogradTileAttrName = "winograd_tile";

/// Returns the filter of a dense f32 convolution with a constant 3x3 filter and
/// unit strides, if `op` is one.
std::optional<ConstantData> getWinogradFilter(ConvOp op);

/// Like `getWinogradFilter`, but returns null for a filter in a resource.
DenseElementsAttr matchWinogradFilter(ConvOp op);

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_WINOGRAD_H
