//===- Purity.cpp ---------------------------------------------------------===//
//
// The stages that deal with effects.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/Passes.h"
#include "Stages.h"

using namespace mlir;
using namespace mlir::dyn;

void dyn::addPurityInference(OpPassManager &manager) {}

void dyn::addEffectLowering(OpPassManager &manager) {}
