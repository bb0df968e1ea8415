//===- Purity.cpp ---------------------------------------------------------===//
//
// The stages that deal with effects.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Transforms/Passes.h"
#include "Stages.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::dyn;

void dyn::addPurityInference(OpPassManager &manager) {
  manager.addPass(createInferPurityPass());
  manager.addPass(createFlattenDataflowPass());
}

void dyn::addEffectLowering(OpPassManager &manager) {
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createLowerAffinePass());
  functions.addPass(createHoistPureCallsPass());
  functions.addPass(createLowerUpstreamOpsPass());
  manager.addPass(createLowerCallsPass());
}
