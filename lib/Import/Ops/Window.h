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

/// How the window of a node moves over its first input.
struct WindowAttributes {
  explicit WindowAttributes(Node &node);

  SmallVector<int64_t> strides;
  SmallVector<int64_t> dilations;
  SmallVector<int64_t> pads;
  Padding padding = Padding::Explicit;
};

/// Returns `filter`, which must agree with any `kernel_shape`.
Value checkFilter(Node &node, Value filter);

/// Convolves `input` as the attributes of `node` say, without a bias.
Value importConvolution(Node &node, Value input, Value filter);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_WINDOW_H
