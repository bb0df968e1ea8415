//===- Passes.h -----------------------------------------------------------===//
//
// Passes that turn linalg ops into vectorised, threaded kernels.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_CODEGEN_PASSES_H
#define DYNTENSOR_CODEGEN_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::dyn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "DynTensor/Codegen/Passes.h.inc"

} // namespace mlir::dyn

#endif // DYNTENSOR_CODEGEN_PASSES_H
