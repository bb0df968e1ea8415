//===- Loops.cpp ----------------------------------------------------------===//
//
// The stages that deal with loops and memory.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Transforms/Passes.h"
#include "Stages.h"

using namespace mlir;
using namespace mlir::dyn;

void dyn::addLoopOptimizations(OpPassManager &manager) {
  manager.addPass(createHoistInvariantsPass());
  manager.addPass(createGrowInPlacePass());
  // The trip count is plain only until the loop is cut into chunks.
  manager.addPass(createReserveArraysPass());
  manager.addPass(createBatchProjectionsPass());
  addCleanUp(manager);
}

void dyn::addMemoryManagement(OpPassManager &functions) {
  functions.addPass(createInsertPollsPass());
  functions.addPass(createPlaceResultsPass());
  functions.addPass(createCountReferencesPass());
}
