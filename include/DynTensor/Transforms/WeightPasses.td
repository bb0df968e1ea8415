//===- WeightPasses.td ----------------------------------------------------===//
//
// Passes that compute with constant tensors ahead of time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_WEIGHTPASSES_TD
#define DYNTENSOR_TRANSFORMS_WEIGHTPASSES_TD

include "mlir/Pass/PassBase.td"

#endif // DYNTENSOR_TRANSFORMS_WEIGHTPASSES_TD
