//===- Compiler.h ---------------------------------------------------------===//
//
// Compiles a model to a shared library.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_COMPILER_COMPILER_H
#define DYNTENSOR_COMPILER_COMPILER_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <string>

namespace mlir::dyn {

enum class SourceFormat : uint8_t { ONNX, MLIR };

struct CompileOptions {
  /// LLVM's name of a CPU, such as "x86-64-v3", or "host".
  std::string cpu = "host";
};

/// Writes a library that holds the code, the weights and the runtime's support
/// functions. The error has every diagnostic, one per line.
llvm::Error compileModel(llvm::MemoryBufferRef source, SourceFormat format,
                         llvm::StringRef libraryPath,
                         const CompileOptions &options);

} // namespace mlir::dyn

#endif // DYNTENSOR_COMPILER_COMPILER_H
