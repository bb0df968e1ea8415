//===- Resampling.cpp ---------------------------------------------------===//
//
// Imports interpolation and the sampling of grids.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Sampling.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

namespace {
struct ResampledAxis {
  int64_t axis;
  Value size;
  /// An f64, if the program gives one.
  Value scale;
};
} // namespace

/// One overload of each op takes either sizes or a list of scales, and the
/// other takes sizes, and a scale for each axis as its last arguments.
static SmallVector<ResampledAxis> getAxes(Node &node, Term x) {
  SmallVector<int64_t> axes = getAxisRange(2, getRank(x));
  SmallVector<Value> sizes = node["output_size"].getSizes();
  std::vector<Argument> scales = node["scale_factors"].getItems();
  for (StringRef name : {"scales", "scales_d", "scales_h", "scales_w"})
    if (Argument scale = node[name])
      scales.push_back(scale);
  if ((sizes.empty() ? scales.size() : sizes.size()) != axes.size() ||
      (!scales.empty() && scales.size() != axes.size()))
    node.fail("needs a size or a scale for each of " + Twine(axes.size()) +
              " axes");

  SmallVector<ResampledAxis> result;
  for (auto [place, axis] : llvm::enumerate(axes)) {
    Value scale =
        scales.empty() ? Value() : scales[place].getAs(node.getF64Type());
    if (!sizes.empty()) {
      result.push_back({axis, sizes[place], scale});
      continue;
    }
    // A whole scale keeps the size in integers, which later passes can follow.
    Term size = toTerm(node, x.getSize(axis));
    std::optional<double> literal = scales[place].getLiteral();
    size = literal && *literal == std::floor(*literal) ? size * *literal
                                                       : size.toFloat() * scale;
    result.push_back({axis, node.unpackSize(size), scale});
  }
  return result;
}

/// Which element is nearest depends on rounding, so this computes as PyTorch
/// does, in f32.
template <bool IsCentred>
static Value importNearest(Node &node) {
  Term x = node[0].getOperand();
  Type real = node.getF32Type();
  for (auto [axis, size, scale] : getAxes(node, x)) {
    Term old = toTerm(node, x.getSize(axis));
    Term step = scale ? (old.toFloat().constant(1) / scale).to(real)
                      : old.to(real) / toTerm(node, size).to(real);
    Term positions = countUpTo(node, size).to(real);
    positions = (IsCentred ? positions + 0.5 : positions) * step;
    x = x.gather(minimum(positions.toTypeOf(old), old - 1), axis);
  }
  return x;
}

template <ResizeMode Mode, bool Antialiases = false>
static Value importInterpolation(Node &node) {
  Term x = node[0].getOperand();
  bool alignsCorners = node["align_corners"].getBool();
  if (Antialiases && alignsCorners)
    node.refuse("antialias is not supported together with align_corners");
  SmallVector<int64_t> axes;
  SmallVector<Value> sizes;
  SmallVector<Value> scales;
  for (auto [axis, size, given] : getAxes(node, x)) {
    axes.push_back(axis);
    sizes.push_back(size);
    if (!given || alignsCorners)
      continue;
    Term scale = node.wrap(given);
    // These copy an axis whose size stays the same.
    if (Mode == ResizeMode::Linear || Antialiases) {
      Term old = toTerm(node, x.getSize(axis));
      scale = where(isEqual(old, toTerm(node, size)), 1, scale);
    }
    scales.push_back(node.unpackScalar(scale, node.getF32Type()));
  }
  return x.apply<DynamicResizeOp>(
      axes, sizes, scales, /*roi=*/Value(), Mode,
      alignsCorners ? ResizeCoordinates::AlignCorners
                    : ResizeCoordinates::HalfPixel,
      ResizeRounding::Floor, APFloat(Antialiases ? -0.5F : -0.75F),
      /*extrapolation=*/APFloat(0.0F), /*exclude_outside=*/Antialiases,
      Antialiases);
}

static Value importGridSampler(Node &node) {
  constexpr ResizeMode kModes[] = {ResizeMode::Linear, ResizeMode::Nearest,
                                   ResizeMode::Cubic};
  constexpr Border kBorders[] = {Border::Zeros, Border::Edge,
                                 Border::Reflection};
  uint64_t mode = node["interpolation_mode"].getInt();
  uint64_t border = node["padding_mode"].getInt();
  if (mode >= std::size(kModes) || border >= std::size(kBorders))
    node.refuse("the mode is not known");
  Term image = node[0].getOperand().widen();
  return sampleGrid(image, node[1].getOperand().widen(), kModes[mode],
                    kBorders[border], node["align_corners"].getBool());
}

void torch::registerResamplingOps(OpRegistry &registry) {
  registry.add("_upsample_bicubic2d_aa",
               importInterpolation<ResizeMode::Cubic, true>);
  registry.add("_upsample_bilinear2d_aa",
               importInterpolation<ResizeMode::Linear, true>);
  registry.add("_upsample_nearest_exact1d _upsample_nearest_exact2d "
               "_upsample_nearest_exact3d",
               importNearest<true>);
  registry.add("grid_sampler grid_sampler_2d grid_sampler_3d",
               importGridSampler);
  registry.add("upsample_bicubic2d", importInterpolation<ResizeMode::Cubic>);
  registry.add("upsample_bilinear2d upsample_linear1d upsample_trilinear3d",
               importInterpolation<ResizeMode::Linear>);
  registry.add("upsample_nearest1d upsample_nearest2d upsample_nearest3d",
               importNearest<false>);
}
