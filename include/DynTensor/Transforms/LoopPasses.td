//===- LoopPasses.td ------------------------------------------------------===//
//
// Passes that optimise loops and tensor arrays.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_LOOPPASSES_TD
#define DYNTENSOR_TRANSFORMS_LOOPPASSES_TD

include "mlir/Pass/PassBase.td"

#endif // DYNTENSOR_TRANSFORMS_LOOPPASSES_TD
