//===- Passes.h -----------------------------------------------------------===//
//
// Passes that prepare the code around kernels for the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_RT_PASSES_H
#define DYNTENSOR_DIALECT_RT_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::dyn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "DynTensor/Dialect/RT/Passes.h.inc"

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_RT_PASSES_H
