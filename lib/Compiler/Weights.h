//===- Weights.h ----------------------------------------------------------===//
//
// Takes large constants past LLVM, straight into an object file.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_WEIGHTS_H
#define DYNTENSOR_LIB_COMPILER_WEIGHTS_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Module.h"

namespace mlir::dyn {

/// Refers to the bytes in the module's context, and copies none of them.
class Weights {
public:
  /// Turns the large constants of a module in the LLVM dialect into
  /// declarations.
  explicit Weights(ModuleOp module);

  /// Translates the module, or returns null after emitting an error.
  std::unique_ptr<llvm::Module> translate(llvm::LLVMContext &context) const;

  /// Writes an ELF object that defines what the module now declares, except
  /// for the symbols in `defined`, to which it adds its own. A symbol stands
  /// for its bytes, so the modules of one library share the weights they can.
  void writeObject(raw_ostream &stream, const llvm::Triple &triple,
                   llvm::StringSet<> &defined) const;

private:
  struct Weight {
    StringRef global;
    ArrayRef<char> bytes;
    std::string symbol;
  };

  ModuleOp module;
  SmallVector<Weight> weights;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_WEIGHTS_H
