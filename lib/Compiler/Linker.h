//===- Linker.h -----------------------------------------------------------===//
//
// Links a model's code and weights with the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_LINKER_H
#define DYNTENSOR_LIB_COMPILER_LINKER_H

#include "Backend.h"
#include "DynTensor/Compiler/Compiler.h"

namespace mlir::dyn {

/// Writes a shared library that needs only the `libraries` of `options` and the
/// system's C and C++ libraries. The linker's inputs lie beside it meanwhile.
llvm::Error
linkModel(llvm::ArrayRef<ObjectCode> objects,
          llvm::function_ref<void(llvm::raw_ostream &)> writeWeights,
          const CompileOptions &options, llvm::StringRef libraryPath);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_LINKER_H
