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
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::dyn;

void dyn::addPurityInference(OpPassManager &manager) {
  manager.addPass(createDensifyConstantsPass());
  manager.addPass(createInferPurityPass());
  manager.addPass(createFlattenDataflowPass());
}

void dyn::addEffectLowering(OpPassManager &manager) {
  // LLVM has no power of integers, nor one with a 64-bit exponent.
  ConvertMathToFuncsOptions powers;
  powers.minWidthOfFPowIExponent = 64;
  manager.addPass(createConvertMathToFuncs(powers));
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createLowerAffinePass());

  functions.addPass(createLowerUpstreamOpsPass());
  manager.addPass(createLowerCallsPass());
}
