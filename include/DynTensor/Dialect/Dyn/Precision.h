//===- Precision.h --------------------------------------------------------===//
//
// What a model allows a product to round.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_PRECISION_H
#define DYNTENSOR_DIALECT_DYN_PRECISION_H

#include "llvm/ADT/StringRef.h"

namespace mlir::dyn {

/// Allows a `dyn.matmul` with quantised weights to round its left operand to 8
/// bits, with a scale for each block of the weights or less. A rewrite may drop
/// it.
constexpr llvm::StringLiteral kMayQuantizeAttrName = "dyn.may_quantize";

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_PRECISION_H
