//===- Resize.h -----------------------------------------------------------===//
//
// Lowers the ops that resample.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_RESIZE_H
#define DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_RESIZE_H

#include "Lowering.h"

namespace mlir::dyn {

/// What a static and a dynamic resize have in common.
struct Resize {
  template <typename OpT>
  explicit Resize(OpT op)
      : input(op.getInput()), roi(op.getRoi()), axes(op.getMixedAxes()),
        mode(op.getMode()), coordinates(op.getCoordinates()),
        rounding(op.getRounding()),
        cubicCoefficient(op.getCubicCoefficient().convertToFloat()),
        extrapolation(op.getExtrapolation().convertToFloat()),
        excludesOutside(op.getExcludeOutside()),
        antialiases(op.getAntialias()) {}

  Value input;
  Value roi;
  SmallVector<ResizedAxis> axes;
  ResizeMode mode;
  ResizeCoordinates coordinates;
  ResizeRounding rounding;
  float cubicCoefficient;
  float extrapolation;
  bool excludesOutside;
  bool antialiases;
};

Value lowerResize(Lowering &lowering, const Resize &resize,
                  ArrayRef<Size> shape);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_DYNTOLINALG_RESIZE_H
