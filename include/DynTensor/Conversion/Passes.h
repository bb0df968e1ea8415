//===- Passes.h -----------------------------------------------------------===//
//
// Passes that take dyn programs towards LLVM.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_CONVERSION_PASSES_H
#define DYNTENSOR_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::dyn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "DynTensor/Conversion/Passes.h.inc"

} // namespace mlir::dyn

#endif // DYNTENSOR_CONVERSION_PASSES_H
