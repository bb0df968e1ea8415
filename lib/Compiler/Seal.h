//===- Seal.h -------------------------------------------------------------===//
//
// Gives a library the checksum by which loaders notice damage.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_SEAL_H
#define DYNTENSOR_LIB_COMPILER_SEAL_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace mlir::dyn {

/// Writes the seal that dyntensor.h describes into a linked library.
llvm::Error sealLibrary(llvm::StringRef path);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_SEAL_H
