//===- Vision.cpp -------------------------------------------------------===//
//
// Imports the ops of torchvision.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../OpRegistry.h"
#include "DynTensor/Builder/Loops.h"
#include "DynTensor/Builder/Sampling.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::torch;

static Value importNMS(Node &node) {
  Type real = node.getF32Type();
  // torchvision compares with a double, which is the same as rounding it down.
  APFloat threshold(node["iou_threshold"].getFloat());
  bool isInexact = false;
  threshold.convert(APFloat::IEEEsingle(), APFloat::rmTowardNegative,
                    &isInexact);
  Value limit =
      node.unpackScalar(node.scalar(real, threshold.convertToFloat()), real);
  Term boxes = node[0].getAs(real).unsqueeze(0);
  Term scores = node[1].getAs(real).unsqueeze({0, 1});
  Value rows = node.makeOf<NMSOp>(
      node.getI64Type(), boxes, scores, node.index(INT64_MAX), limit,
      /*score_threshold=*/Value(), /*labels=*/Value(), /*centered=*/false);
  return readStep(node, rows, 1, node.index(2));
}

/// A region is the number of its image, and then its box.
template <typename OpT, typename... Options>
static Value poolRegions(Node &node, Options... options) {
  Term x = node[0].getOperand();
  Term regions = node["rois"].getOperand();
  Value one = node.index(1);
  Term boxes = regions.slice(1, one, node.index(kMaxSize));
  Term images = node.wrap(readStep(node, regions, 1, node.index(0)));
  SmallVector<int64_t> bins = {node["pooled_height"].getInt(),
                               node["pooled_width"].getInt()};
  return x.apply<OpT>(
      boxes, images.to(node.getI64Type()), bins,
      APFloat(static_cast<float>(node["spatial_scale"].getFloat())),
      options...);
}

static Value importRoiAlign(Node &node) {
  return poolRegions<RoiAlignOp>(
      node, Reduction::Mean,
      std::max<int64_t>(node["sampling_ratio"].getInt(), 0),
      node["aligned"].getBool());
}

static Value importRoiPool(Node &node) { return poolRegions<RoiPoolOp>(node); }

static Value importDeformConv(Node &node) {
  auto getPair = [&](const Twine &name) {
    return SmallVector<int64_t>{node[(name + "_h").str()].getInt(),
                                node[(name + "_w").str()].getInt()};
  };
  SmallVector<int64_t> pads = getPair("pad");
  pads.append(getPair("pad"));
  return DeformableConvolution{
      node[0].getOperand(),
      node["weight"].getOperand(),
      node["offset"].getOperand(),
      node["bias"].getOperand(),
      node["use_mask"].getBool() ? node["mask"].getOperand() : Value(),
      getPair("stride"),
      getPair("dilation"),
      pads,
      node["groups"].getInt(),
      node["offset_groups"].getInt()}
      .build();
}

void torch::registerVisionOps(OpRegistry &registry) {
  registry.add("torchvision::deform_conv2d", importDeformConv);
  registry.add("torchvision::nms", importNMS);
  registry.add("torchvision::roi_align", importRoiAlign);
  registry.add("torchvision::roi_pool", importRoiPool);
}
