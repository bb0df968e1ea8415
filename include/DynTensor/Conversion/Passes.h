//===- Passes.h -----------------------------------------------------------===//
//
// Passes that take dyn programs towards LLVM.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_CONVERSION_PASSES_H
#define DYNTENSOR_CONVERSION_PASSES_H

#include "DynTensor/Dialect/RT/Passes.h"
#include "mlir/Pass/Pass.h"

namespace mlir::dyn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "DynTensor/Conversion/Passes.h.inc"

/// Registers the conversions, and the passes on the dynrt ops that they make.
inline void registerDynConversionPasses() {
  registerDynLoweringPasses();
  registerDynRTPasses();
}

} // namespace mlir::dyn

#endif // DYNTENSOR_CONVERSION_PASSES_H
