//===- Simplify.cpp -------------------------------------------------------===//
//
// The dyn-simplify pipeline.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Compiler/Pipelines.h"
#include "DynTensor/Transforms/Passes.h"
#include "Stages.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::dyn;

/// Each pass reaches a fixed point of its own, so a second round rarely changes
/// anything. Repeating until none does makes the pipeline idempotent.
void dyn::buildSimplifyPipeline(OpPassManager &manager) {
  manager.addPass(
      createCompositeFixedPointPass("DynSimplify", [](OpPassManager &round) {
        // Unused and repeated pure calls go before their bodies are inlined.
        round.addPass(createInferPurityPass());
        round.addPass(createRefineShapesPass());
        round.addPass(createWhileToForPass());
        round.addPass(createInferArrayTypesPass());
        round.addPass(createInlineFunctionsPass());
        round.addPass(createUnwrapConvolutionsPass());
        addDetectionRewrites(round);
      }));
}
