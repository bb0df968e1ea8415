//===- Window.h -----------------------------------------------------------===//
//
// What the importers of the convolutions share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_WINDOW_H
#define DYNTENSOR_LIB_IMPORT_OPS_WINDOW_H

#include "../Node.h"

namespace mlir::dyn::onnx {

/// Convolves `input` as the attributes of `node` say, without a bias.
Value importConvolution(Node &node, Value input, Value filter);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_WINDOW_H
