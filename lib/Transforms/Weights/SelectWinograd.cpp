//===- SelectWinograd.cpp -------------------------------------------------===//
//
// Marks the convolutions that Winograd's algorithm speeds up.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/Winograd.h"
#include "DynTensor/Transforms/Passes.h"

#include <cmath>

namespace mlir::dyn {
#define GEN_PASS_DEF_SELECTWINOGRADPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// With fewer channels or features, the transforms cost more than they save.
static constexpr int64_t kMinChannels = 16;
/// A tile of 4 makes a filter 4 times as large. With more channels times
/// features than this, reading it takes longer than using it.
static constexpr int64_t kMaxPairsForLargeTile = int64_t(1) << 16;
/// Each transformed weight must serve this many tiles to be worth its read.
static constexpr int64_t kMinTiles = 8;

/// Returns true if the weights of one feature look designed rather than
/// trained. Their sums can be exact, which the algorithm's never are.
static bool mayBeExact(ArrayRef<float> weights) {
  constexpr int64_t kTaps = 9;
  constexpr float kFinestFraction = 256;
  int64_t channels = static_cast<int64_t>(weights.size()) / kTaps;
  int64_t used = llvm::count_if(llvm::seq(channels), [&](int64_t channel) {
    return llvm::any_of(weights.slice(channel * kTaps, kTaps),
                        [](float weight) { return weight != 0; });
  });
  auto isRound = [](float weight) {
    return weight * kFinestFraction == std::trunc(weight * kFinestFraction);
  };
  return used > 0 && (4 * used <= channels || llvm::all_of(weights, isRound));
}

static bool hasSuitableWeights(const ConstantData &filter) {
  // The transforms must not overflow.
  constexpr float kMaxWeight = 0x1p20F;
  std::vector<float> weights(filter.size() / filter.getType().getDimSize(0));
  for (int64_t next = 0; next < filter.size();) {
    for (float &weight : weights)
      if (weight = filter.getElement<float>(next++);
          !(std::abs(weight) < kMaxWeight))
        return false;
    if (mayBeExact(weights))
      return false;
  }
  return true;
}

static std::optional<int64_t> chooseTile(ConvOp op) {
  std::optional<ConstantData> filter = getWinogradFilter(op);
  if (!filter)
    return std::nullopt;
  auto decline = [&](StringRef reason) {
    emitRemark(op.getLoc(), "Winograd's algorithm is not used, since ")
        << reason;
    return std::nullopt;
  };
  int64_t features = filter->getType().getDimSize(0);
  int64_t channels = filter->getType().getDimSize(1);
  if (std::min(features, channels) < kMinChannels)
    return decline("there are too few channels");
  if (!hasSuitableWeights(*filter))
    return decline("the weights are huge, or may be meant to give exact sums");

  ArrayRef<int64_t> image = op.getType().getShape().drop_front(2);
  for (int64_t tile : {4, 2}) {
    bool hasEnoughTiles = ShapedType::isDynamicShape(image) ||
                          llvm::divideCeilSigned(image[0], tile) *
                                  llvm::divideCeilSigned(image[1], tile) >=
                              kMinTiles;
    if (hasEnoughTiles &&
        (tile == 2 || features * channels <= kMaxPairsForLargeTile))
      return tile;
  }
  return decline("the image is too small");
}

namespace {
struct SelectWinogradPass final
    : dyn::impl::SelectWinogradPassBase<SelectWinogradPass> {
  void runOnOperation() override {
    Builder builder(&getContext());
    getOperation()->walk([&](ConvOp op) {
      if (std::optional<int64_t> tile = chooseTile(op))
        op->setDiscardableAttr(kWinogradTileAttrName,
                               builder.getI64IntegerAttr(*tile));
    });
  }
};
} // namespace
