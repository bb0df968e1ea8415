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
  /// Takes "host", or LLVM's name of an x86-64 or AArch64 CPU.
  static llvm::Expected<Backend> create(llvm::StringRef cpu);
  /// Takes such names of one architecture, separated by commas. The most
  /// capable CPU comes first.
  static llvm::Expected<std::vector<Backend>> createAll(llvm::StringRef cpus);

  /// Returns the backend whose code runs on all CPUs of this architecture.
  Backend getBaseline() const;

  const llvm::Triple &getTriple() const { return triple; }
  /// Whether the CPU is of this machine's architecture.
  bool isNative() const;
  /// Returns all features of the CPU, as `Target::fromFeatures` takes them.
  std::string getFeatures() const;

  /// Works on all cores. Returns early if `goOn`, which it calls on this
  /// thread, returns false.
  llvm::Expected<std::vector<ObjectCode>>
  emitObjects(llvm::Module &module, llvm::function_ref<bool()> goOn) const;
  llvm::Expected<std::string> emitOptimizedIR(llvm::Module &module) const;
  llvm::Expected<std::string> emitAssembly(llvm::Module &module) const;

private:
  Backend(const llvm::Target &target, llvm::Triple triple, llvm::StringRef cpu,
          std::string features)
      : target(&target), triple(std::move(triple)), cpu(cpu),
        features(std::move(features)) {}

  std::unique_ptr<llvm::TargetMachine> createMachine(
      llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::Default) const;
  llvm::Error prepare(llvm::Module &module) const;
  llvm::Expected<ObjectCode>
  emit(llvm::Module &module, llvm::CodeGenFileType type,
       llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::Default) const;

  const llvm::Target *target;
  llvm::Triple triple;
  std::string cpu;
  std::string features;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_BACKEND_H
