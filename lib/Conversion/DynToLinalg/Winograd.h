//===- Winograd.h ---------------------------------------------------------===//
//
// Lowers a 3x3 convolution by Winograd's algorithm.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_WINOGRAD_H
#define DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_WINOGRAD_H

#include "Lowering.h"

namespace mlir::dyn {

/// Builds the result of `op`, of `shape`. Returns null unless `op` asks for the
/// algorithm and can run by it.
Value lowerByWinograd(Lowering &lowering, ConvOp op, ArrayRef<Size> shape);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_WINOGRAD_H
