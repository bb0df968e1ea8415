//===- WinogradGuard.h ----------------------------------------------------===//
//
// Keeps the errors of Winograd's algorithm within each result's own window.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_WINOGRADGUARD_H
#define DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_WINOGRADGUARD_H

#include "Lowering.h"

namespace mlir::dyn {

/// The algorithm's error is relative to the largest input of a whole tile. So a
/// result is trusted only if its own window holds an input that is about as
/// large, and any other is computed directly. That covers outliers, windows of
/// zeros, NaN and infinities.
class WinogradGuard {
public:
  /// Builds the magnitudes of the windows and of the tiles.
  WinogradGuard(Lowering &lowering, ConvOp op, int64_t tile);

  /// Builds the element of the convolution at `indices`, by `interpolate` if
  /// that can be trusted.
  Value buildElement(ElementBuilder &builder, ValueRange indices,
                     function_ref<Value()> interpolate);

private:
  Value buildDirectly(ElementBuilder &builder, ValueRange indices);

  ConvOp op;
  int64_t tile;
  SmallVector<WindowAxis> axes;
  /// `batch x height x width`: the bits of the largest magnitude in a window.
  Value windows;
  /// The least magnitude of a trusted window in each tile, or NaN.
  Value thresholds;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_WINOGRADGUARD_H
