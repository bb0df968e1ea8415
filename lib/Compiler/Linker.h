//===- Linker.h -----------------------------------------------------------===//
//
// Links a model's object code and the runtime's support functions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_LINKER_H
#define DYNTENSOR_LIB_COMPILER_LINKER_H

#include "llvm/Support/Error.h"

namespace mlir::dyn {

/// Writes a shared library that needs only the system's C and C++ libraries.
llvm::Error linkModel(llvm::StringRef object, llvm::StringRef libraryPath);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_LINKER_H
