//===- Resampling.cpp -----------------------------------------------------===//
//
// Imports ops that resample a tensor to other sizes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "Grids.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static constexpr float kCubicCoefficient = -0.75F;

namespace {
/// The axes that are resized, with a size each, and a scale each or none.
struct ResizeTarget {
  SmallVector<int64_t> axes;
  SmallVector<Value> sizes;
  SmallVector<Value> scales;
};
} // namespace

template <typename Enum>
static Enum getEnum(Node &node, StringRef name, StringRef fallback) {
  StringRef text = node.getString(name, fallback);
  std::optional<Enum> value = symbolizeEnum<Enum>(text);
  if (!value)
    node.refuse("the " + name + " '" + text + "' is not known");
  return *value;
}

static Value toFloat(Node &node, Value size) {
  return node.createOrFold<arith::SIToFPOp>(
      node.getF32Type(),
      node.createOrFold<arith::IndexCastOp>(node.getI64Type(), size));
}

static Value getFloat(Node &node, float value) {
  return arith::ConstantOp::create(node, node.getF32FloatAttr(value));
}

/// Rounds towards zero, and saturates.
static Value toSize(Node &node, Value number) {
  return node.unpackSize(tensor::FromElementsOp::create(
      node, RankedTensorType::get({}, number.getType()), number));
}

/// The product is rounded to f32, as in ONNX Runtime: 10 * 0.7 is 7, though the
/// f32 nearest to 0.7 is below it. For a scale of few bits the product is
/// exact, and the size is integer arithmetic that later passes can follow.
static Value scaleSize(Node &node, Value input, int64_t axis, Value scale) {
  constexpr double kMaxDenominator = 256;
  APFloat constant(0.0F);
  if (matchPattern(scale, m_ConstantFloat(&constant))) {
    float value = constant.convertToFloat();
    if (isValidScale(value) && std::fmod(value * kMaxDenominator, 1) == 0) {
      SizeBuilder sizes(node);
      return sizes.emit(getScaledSize(sizes.getDim(input, axis), value));
    }
  }
  return toSize(node, node.createOrFold<arith::MulFOp>(
                          toFloat(node, node.getSize(input, axis)), scale));
}

/// Makes `input` check the scales. Axes that are known to be kept are left out,
/// unless they are cropped.
static ResizeTarget getTargetOfScales(Node &node, Value &input,
                                      ArrayRef<int64_t> axes, Value scales,
                                      bool crops) {
  scales =
      node.convert(node.castToLength(scales, static_cast<int64_t>(axes.size())),
                   node.getF32Type());
  ResizeTarget target;
  for (auto [place, axis] : llvm::enumerate(axes)) {
    Value scale = node.createOrFold<tensor::ExtractOp>(
        scales, node.index(static_cast<int64_t>(place)));
    if (!crops && matchPattern(scale, m_OneFloat()))
      continue;
    Value isPositive = node.createOrFold<arith::CmpFOp>(
        arith::CmpFPredicate::OGT, scale, getFloat(node, 0));
    input = node.guard(input, isPositive,
                       "the scale of axis " + Twine(axis) + " is not positive");
    target.axes.push_back(axis);
    target.sizes.push_back(scaleSize(node, input, axis, scale));
    target.scales.push_back(scale);
  }
  return target;
}

static ResizeTarget getTargetOfSizes(Node &node, Value input,
                                     ArrayRef<int64_t> axes, Value sizes) {
  ResizeTarget target{
      llvm::to_vector(axes),
      node.unpackSizes(sizes, static_cast<int64_t>(axes.size())),
      {}};
  StringRef policy = node.getString("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch")
    return target;
  if (policy != "not_larger" && policy != "not_smaller")
    node.refuse("the keep_aspect_ratio_policy '" + policy + "' is not known");

  Value scale;
  for (auto [axis, size] : llvm::zip_equal(axes, target.sizes)) {
    Value wanted = toFloat(node, size);
    Value ratio = node.createOrFold<arith::DivFOp>(
        wanted, toFloat(node, node.getSize(input, axis)));
    if (!scale)
      scale = ratio;
    else if (policy == "not_larger")
      scale = node.createOrFold<arith::MinNumFOp>(scale, ratio);
    else
      scale = node.createOrFold<arith::MaxNumFOp>(scale, ratio);
  }
  for (auto [axis, size] : llvm::zip_equal(axes, target.sizes)) {
    Value exact = node.createOrFold<arith::MulFOp>(
        toFloat(node, node.getSize(input, axis)), scale);
    size = toSize(
        node, node.createOrFold<arith::AddFOp>(exact, getFloat(node, 0.5F)));
  }
  target.scales.assign(axes.size(), scale);
  return target;
}

/// Imports Upsample, and Resize at opset 10.
static Value importUpsample(Node &node) {
  Value input = node.getInput(0);
  Value scales;
  if (node.getOpset() >= 9) {
    scales = node.getInput(1);
  } else {
    SmallVector<float> values = node.getFloats("scales");
    scales = node.constant(DenseElementsAttr::get(
        RankedTensorType::get(static_cast<int64_t>(values.size()),
                              node.getF32Type()),
        ArrayRef(values)));
  }
  ResizeTarget target =
      getTargetOfScales(node, input, llvm::to_vector(llvm::seq(getRank(input))),
                        scales, /*crops=*/false);
  // Early exporters spell it "bilinear".
  ResizeMode mode = node.getString("mode", "nearest") == "bilinear"
                        ? ResizeMode::Linear
                        : getEnum<ResizeMode>(node, "mode", "nearest");
  return node.make<DynamicResizeOp>(
      input, target.axes, target.sizes, target.scales,
      /*roi=*/Value(), mode, ResizeCoordinates::Asymmetric,
      ResizeRounding::CeilIfShrinking, APFloat(kCubicCoefficient),
      /*extrapolation=*/APFloat(0.0F));
}

/// An empty tensor stands for an input that is left out.
static Value getUnlessEmpty(Node &node, size_t position) {
  Value tensor = node.getOptionalInput(position);
  return tensor && !llvm::is_contained(getTensorType(tensor).getShape(), 0)
             ? tensor
             : Value();
}

static Value importResize(Node &node) {
  if (node.getOpset() < 11)
    return importUpsample(node);
  Value input = node.getInput(0);
  int64_t rank = getRank(input);
  SmallVector<int64_t> axes = node.normalizeAxes(
      node.getInts("axes", llvm::to_vector(llvm::seq(rank))), rank);
  auto coordinates = getEnum<ResizeCoordinates>(
      node, "coordinate_transformation_mode", "half_pixel");

  Value roi;
  if (coordinates == ResizeCoordinates::Crop) {
    roi = getUnlessEmpty(node, 1);
    if (!roi)
      node.fail("tf_crop_and_resize needs a roi");
    roi = node.convert(
        node.castToLength(roi, 2 * static_cast<int64_t>(axes.size())),
        node.getF32Type());
  }

  Value scales = getUnlessEmpty(node, 2);
  Value sizes = getUnlessEmpty(node, 3);
  // Before opset 13 both are always there, and may be empty only at run time.
  if (scales && sizes) {
    auto isEmpty = [&](Value tensor) {
      Value count = node.getProduct(node.getSizes(tensor));
      return node.decide(node.createOrFold<arith::CmpIOp>(
          arith::CmpIPredicate::eq, count, node.index(0)));
    };
    if (isEmpty(scales))
      scales = nullptr;
    else if (isEmpty(sizes))
      sizes = nullptr;
  }
  if (!scales == !sizes)
    node.fail("needs either scales or sizes");
  ResizeTarget target =
      scales ? getTargetOfScales(node, input, axes, scales, bool(roi))
             : getTargetOfSizes(node, input, axes, sizes);
  return node.make<DynamicResizeOp>(
      input, target.axes, target.sizes, target.scales, roi,
      getEnum<ResizeMode>(node, "mode", "nearest"), coordinates,
      getEnum<ResizeRounding>(node, "nearest_mode", "round_prefer_floor"),
      APFloat(node.getFloat("cubic_coeff_a", kCubicCoefficient)),
      APFloat(node.getFloat("extrapolation_value", 0)),
      node.getInt("exclude_outside", 0) != 0, node.getInt("antialias", 0) != 0);
}

void onnx::registerResamplingOps(OpRegistry &registry) {
  registerGridOps(registry);
  registry.add("Resize", importResize);
  registry.add("Upsample", importUpsample);
}
