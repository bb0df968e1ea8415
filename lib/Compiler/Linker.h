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

/// Writes a shared library that needs only the `libraries` of its options and
/// the system's C and C++ libraries. Its inputs lie beside it meanwhile.
class Linker {
public:
  /// Fails if this build cannot link for the architecture of `backend`.
  static llvm::Error checkSupport(const Backend &backend);

  Linker(const Backend &backend, llvm::StringRef libraryPath)
      : backend(backend), libraryPath(libraryPath) {}
  Linker(const Linker &) = delete;
  Linker &operator=(const Linker &) = delete;
  ~Linker();

  llvm::Error addFile(llvm::function_ref<void(llvm::raw_ostream &)> write);
  llvm::Error addObjects(llvm::ArrayRef<ObjectCode> objects);
  llvm::Error link(const CompileOptions &options);

private:
  llvm::Error addBytes(llvm::StringRef bytes);
  llvm::Error addScripts();
  llvm::Error addNativeRuntime(const CompileOptions &options);
  llvm::Error addForeignRuntime(const CompileOptions &options);

  const Backend &backend;
  std::string libraryPath;
  std::vector<std::string> arguments;
  std::vector<std::string> scratchFiles;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_LINKER_H
