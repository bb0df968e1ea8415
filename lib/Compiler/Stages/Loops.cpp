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
  manager.addPass(createCarryScalarsPass());
  addCleanUp(manager);
  manager.addPass(createHoistInvariantsPass());
  // A loop may turn out to count once its counter is a scalar and its bound is
  // outside.
  manager.addPass(createWhileToForPass());
  manager.addPass(createGrowInPlacePass());
  // The trip count is plain only until the loop is cut into chunks.
  manager.addPass(createReserveArraysPass());
  manager.addPass(createBatchProjectionsPass());
  manager.addPass(createFoldWeightsPass());
  addCleanUp(manager);
}

void dyn::addMemoryManagement(OpPassManager &functions) {
  functions.addPass(createInsertPollsPass());
  functions.addPass(createPlaceResultsPass());
  functions.addPass(createCountReferencesPass());
}
