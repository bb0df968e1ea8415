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

using namespace mlir;
using namespace mlir::dyn;

void dyn::buildSimplifyPipeline(OpPassManager &manager) {
  addCleanUp(manager);
  manager.addPass(createDynamicToStaticPass());
  addCleanUp(manager);
  addDetectionRewrites(manager);
}
