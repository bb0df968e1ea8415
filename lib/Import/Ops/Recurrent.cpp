//===- Recurrent.cpp ------------------------------------------------------===//
//
// Imports LSTM, GRU and RNN.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

void onnx::registerRecurrentOps(OpRegistry &registry) {}
