//===- PurityPasses.td ----------------------------------------------------===//
//
// Passes that infer and enforce purity.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_PURITYPASSES_TD
#define DYNTENSOR_TRANSFORMS_PURITYPASSES_TD

include "mlir/Pass/PassBase.td"

#endif // DYNTENSOR_TRANSFORMS_PURITYPASSES_TD
