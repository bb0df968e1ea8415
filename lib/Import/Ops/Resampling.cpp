//===- Resampling.cpp -----------------------------------------------------===//
//
// Imports ops that pad and resample.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

void onnx::registerResamplingOps(OpRegistry &registry) {}
