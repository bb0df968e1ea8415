//===- EmptyWindows.h -----------------------------------------------------===//
//
// Lets a convolution mean what one of linalg does on a small input.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_EMPTYWINDOWS_H
#define DYNTENSOR_DIALECT_DYN_EMPTYWINDOWS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::dyn {

/// On a `dyn.conv`, makes it no error if an axis of the result is empty.
constexpr llvm::StringLiteral kMayBeEmptyAttrName = "dyn.may_be_empty";

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_EMPTYWINDOWS_H
