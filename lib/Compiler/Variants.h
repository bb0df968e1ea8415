//===- Variants.h ---------------------------------------------------------===//
//
// Lets one library hold a model's code for several CPUs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_VARIANTS_H
#define DYNTENSOR_LIB_COMPILER_VARIANTS_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace mlir::dyn {

/// The runtime reaches generated code through symbols that start with
/// `dynrt_model_`. This defines each of them once: data as the variants agree
/// on it, and a function as a jump into the variant that
/// Runtime/Embedded/ChooseVariant.cpp has chosen.
class Variants {
public:
  explicit Variants(llvm::LLVMContext &context) : entries("entries", context) {}

  /// Takes a module in the same context, whose code needs `features`, and gives
  /// its symbols names of their own. An earlier variant is preferred.
  llvm::Error add(llvm::Module &module, std::string features);

  /// Returns the module that defines those symbols. Call it once, at the end.
  llvm::Module &finish();

private:
  void buildFeatures();
  void buildJump(llvm::Function &entry, llvm::Value *chosen);

  llvm::Module entries;
  std::vector<std::string> featuresByVariant;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_VARIANTS_H
