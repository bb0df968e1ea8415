//===- Backend.h ----------------------------------------------------------===//
//
// Turns LLVM IR into object code for one CPU.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_BACKEND_H
#define DYNTENSOR_LIB_COMPILER_BACKEND_H

#include "llvm/Support/Error.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::dyn {

using ObjectCode = llvm::SmallVector<char, 0>;

class Backend {
public:
  /// Fails for a CPU that LLVM does not know, or whose code this one cannot
  /// run.
  static llvm::Expected<Backend> create(llvm::StringRef cpu);

  /// Returns all features of the CPU, as `Target::fromFeatures` takes them.
  std::string getFeatures() const;
  llvm::Expected<ObjectCode> emitObject(llvm::Module &module);

private:
  explicit Backend(std::unique_ptr<llvm::TargetMachine> machine)
      : machine(std::move(machine)) {}

  void optimize(llvm::Module &module);

  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_BACKEND_H
