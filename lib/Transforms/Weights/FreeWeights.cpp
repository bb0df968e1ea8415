//===- FreeWeights.cpp ----------------------------------------------------===//
//
// Frees the weights that passes have replaced.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/Passes.h"
#include "DynTensor/Weights/Storage.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_FREEWEIGHTSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

namespace {

struct FreeWeightsPass final : dyn::impl::FreeWeightsPassBase<FreeWeightsPass> {
  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (!getOperation()->getParentOp())
      freeUnusedResources(getOperation());
  }
};

} // namespace
