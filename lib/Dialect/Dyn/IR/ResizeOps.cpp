//===- ResizeOps.cpp ------------------------------------------------------===//
//
// The shape function of the ops that resample.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"

#include <cmath>

using namespace mlir;
using namespace mlir::dyn;

Size dyn::getScaledSize(Size size, float scale) {
  // The numerator has at most 24 bits, so past this denominator nothing is
  // left.
  constexpr int64_t kMaxDenominator = int64_t(1) << 56;
  double numerator = scale;
  int64_t denominator = 1;
  while (numerator != std::floor(numerator)) {
    if (denominator == kMaxDenominator)
      return size * 0;
    numerator *= 2;
    denominator *= 2;
  }
  return floorDiv(size * static_cast<int64_t>(numerator), denominator);
}

template <typename OpT>
static LogicalResult checkOptions(ShapeInference &shapes, OpT op) {
  if (op.getMode() != ResizeMode::Nearest &&
      getElementTypeOrSelf(op.getInput()).isInteger(1))
    return shapes.reject("cannot interpolate booleans");
  Value roi = op.getRoi();
  if ((op.getCoordinates() == ResizeCoordinates::Crop) != bool(roi))
    return shapes.reject("must have a roi if and only if it crops");
  if (roi && cast<RankedTensorType>(roi.getType()).getRank() == 1) {
    Size length = shapes.getShape(roi).front();
    auto count = static_cast<int64_t>(op.getAxes().size());
    shapes.require(
        eq(length, 2 * count),
        {"has a roi of {} numbers for " + Twine(count) + " axes", length});
  }
  return success();
}

template <typename OpT>
static LogicalResult inferResize(ShapeInference &shapes, OpT op) {
  Shape shape = shapes.getShape(op.getInput());
  if (failed(shapes.checkAxes(op.getAxes(), shape.size())) ||
      failed(checkOptions(shapes, op)))
    return failure();
  for (const ResizedAxis &resized : op.getMixedAxes()) {
    Size from = shape[resized.axis];
    Size to;
    if (resized.size) {
      to = shapes.getValue(resized.size);
      shapes.require(
          ge(to, 0) && (ge(from, 1) || eq(to, 0)),
          {"cannot resize axis " + Twine(resized.axis) + " from {} to {}",
           {from, to}});
    } else {
      auto scale = cast<FloatAttr>(cast<Attribute>(resized.scale));
      to = getScaledSize(from, scale.getValue().convertToFloat());
    }
    shape[resized.axis] = to;
  }
  return shapes.addResult(shape);
}

SmallVector<ResizedAxis> ResizeOp::getMixedAxes() {
  Builder builder(getContext());
  SmallVector<ResizedAxis> axes;
  for (auto [position, axis] : llvm::enumerate(getAxes())) {
    ResizedAxis &resized = axes.emplace_back(ResizedAxis{axis, {}, {}});
    if (auto sizes = getSizes())
      resized.size = builder.getIndexAttr((*sizes)[position]);
    if (auto scales = getScales())
      resized.scale = builder.getF32FloatAttr((*scales)[position]);
  }
  return axes;
}

SmallVector<ResizedAxis> DynamicResizeOp::getMixedAxes() {
  SmallVector<ResizedAxis> axes;
  for (auto [position, axis] : llvm::enumerate(getAxes()))
    axes.push_back(
        {axis, getSizes()[position],
         getScales().empty() ? OpFoldResult() : getScales()[position]});
  return axes;
}

LogicalResult ResizeOp::inferShapes(ShapeInference &shapes) {
  auto sizes = getSizes();
  auto scales = getScales();
  size_t count = getAxes().size();
  if ((!sizes && !scales) || (sizes && sizes->size() != count) ||
      (scales && scales->size() != count))
    return shapes.reject("needs a size or a scale for each of its " +
                         Twine(count) + " axes");
  if (scales && !llvm::all_of(*scales, isValidScale))
    return shapes.reject("needs scales above 0 and at most " + Twine(kMaxSize));
  return inferResize(shapes, *this);
}

LogicalResult DynamicResizeOp::inferShapes(ShapeInference &shapes) {
  size_t count = getAxes().size();
  if (getSizes().size() != count ||
      (!getScales().empty() && getScales().size() != count))
    return shapes.reject(
        "needs a size, and a scale if any has one, for each of its " +
        Twine(count) + " axes");
  return inferResize(shapes, *this);
}
