//===- MaskedStores.h -----------------------------------------------------===//
//
// Works around a fault of LLVM 22 in masked stores.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_COMPILER_MASKEDSTORES_H
#define DYNTENSOR_LIB_COMPILER_MASKEDSTORES_H

#include "llvm/IR/Module.h"

namespace mlir::dyn {

/// Turns each store of integers under a constant mask into plain stores. For
/// AVX-512, LLVM 22 merges a truncation into such a store, and then forgets it
/// if only one lane is set, which overwrites the elements that follow.
void expandConstantMaskedStores(llvm::Module &module);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_COMPILER_MASKEDSTORES_H
