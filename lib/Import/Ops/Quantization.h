//===- Quantization.h -----------------------------------------------------===//
//
// Steps that the quantised ops of ONNX and of ONNX Runtime share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_QUANTIZATION_H
#define DYNTENSOR_LIB_IMPORT_OPS_QUANTIZATION_H

#include "Formulas.h"

namespace mlir::dyn::onnx {

/// Stands for an axis where a scale or zero point must be a single number.
constexpr int64_t kPerTensor = -1;

/// Returns a scale or zero point in a shape that broadcasts against `tensor`.
/// A vector runs along `axis`.
Term getParameter(Node &node, size_t position, Value tensor, int64_t axis);

/// Repeats each of `parameters` along `axis` for a `block` of elements of
/// `tensor`, against which the result broadcasts.
Term spreadOverBlocks(Term parameters, Value tensor, int64_t axis,
                      int64_t block);

/// Returns an input as int32, less its zero point if it has one.
Term getCentred(Node &node, size_t position, size_t zeroPosition, int64_t axis);

/// Rounds, shifts by `zeroPoint` and saturates to its element type.
Term quantize(Node &node, Term scaled, Term zeroPoint);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_QUANTIZATION_H
