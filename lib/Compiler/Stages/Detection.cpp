//===- Detection.cpp ------------------------------------------------------===//
//
// The stage that rewrites detection post-processing.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/Passes.h"
#include "Stages.h"

using namespace mlir;
using namespace mlir::dyn;

void dyn::addDetectionRewrites(OpPassManager &manager) {
  manager.addPass(createLimitSelectionsPass());
  manager.addPass(createLabelNMSPass());
  manager.addPass(createScatterRowsPass());
}
