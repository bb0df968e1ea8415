//===- Windows.h ----------------------------------------------------------===//
//
// Recognises how a linalg op slides windows over an input.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_UPSTREAMTODYN_WINDOWS_H
#define DYNTENSOR_LIB_CONVERSION_UPSTREAMTODYN_WINDOWS_H

#include "Raiser.h"

namespace mlir::dyn {

/// The loop of each axis of an operand.
using Loops = SmallVector<int64_t>;

/// An input whose axes are each read at `loop`, or else at
/// `loop * stride + tap * dilation`.
struct Windows {
  /// Fails for an input that is read in any other way.
  LogicalResult match(linalg::LinalgOp op, OpOperand &input);
  /// Takes over the padding of the input, if it changes no result.
  void absorbPadding(Reduction kind);
  /// Takes over zeros between the input's elements, with which front ends write
  /// a transposed convolution. `sizes` are those of the loops.
  void absorbSpreading(Raiser &raiser, ArrayRef<Size> sizes);
  /// Builds that convolution, from operands in the order of `dyn.conv`.
  Value buildTransposed(Raiser &raiser, Value images, Value filter,
                        int64_t groups) const;

  Value tensor;
  /// The loops of all axes, of those without a window, and of the others.
  Loops all, plain, spatial;
  Loops taps;
  SmallVector<int64_t> strides, dilations, pads;
  /// If zeros were taken over, how far apart the elements lay. `pads` then crop
  /// the result.
  SmallVector<int64_t> spread;
};

/// Returns true for a constant that leaves a sum, a minimum or a maximum as it
/// is.
bool isIdentityOf(Value value, Reduction kind);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_UPSTREAMTODYN_WINDOWS_H
