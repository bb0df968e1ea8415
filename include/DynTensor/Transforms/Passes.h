//===- Passes.h -----------------------------------------------------------===//
//
// Passes from dyn to dyn.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_PASSES_H
#define DYNTENSOR_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::dyn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "DynTensor/Transforms/Passes.h.inc"

} // namespace mlir::dyn

#endif // DYNTENSOR_TRANSFORMS_PASSES_H
