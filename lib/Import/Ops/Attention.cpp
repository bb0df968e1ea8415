//===- Attention.cpp ------------------------------------------------------===//
//
// Imports attention and its parts.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

void onnx::registerAttentionOps(OpRegistry &registry) {}
