//===- DetectionPasses.td -------------------------------------------------===//
//
// Passes that rewrite the post-processing of detection models.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_DETECTIONPASSES_TD
#define DYNTENSOR_TRANSFORMS_DETECTIONPASSES_TD

include "mlir/Pass/PassBase.td"

#endif // DYNTENSOR_TRANSFORMS_DETECTIONPASSES_TD
