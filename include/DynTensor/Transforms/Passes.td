//===- Passes.td ----------------------------------------------------------===//
//
// Passes from dyn to dyn.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_PASSES_TD
#define DYNTENSOR_TRANSFORMS_PASSES_TD

include "DynTensor/Transforms/CleanUpPasses.td"
include "DynTensor/Transforms/DetectionPasses.td"
include "DynTensor/Transforms/LoopPasses.td"
include "DynTensor/Transforms/ProductPasses.td"
include "DynTensor/Transforms/PurityPasses.td"
include "DynTensor/Transforms/ShapePasses.td"
include "DynTensor/Transforms/WeightPasses.td"
include "DynTensor/Transforms/WindowPasses.td"

#endif // DYNTENSOR_TRANSFORMS_PASSES_TD
