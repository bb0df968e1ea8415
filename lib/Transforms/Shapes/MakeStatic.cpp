//===- MakeStatic.cpp -----------------------------------------------------===//
//
// Replaces a dynamic op whose operands are constant by its static twin.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MakeStatic.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

static std::optional<SmallVector<int64_t>> getConstants(ValueRange values) {
  return getConstantIntValues(getAsOpFoldResult(values));
}

namespace {
/// Rewrites `DynamicOp` by a function that builds its static form, or returns
/// null if an operand is not constant.
template <typename DynamicOp, Operation *(*BuildStatic)(OpBuilder &, DynamicOp)>
struct MakeStatic final : OpRewritePattern<DynamicOp> {
  using OpRewritePattern<DynamicOp>::OpRewritePattern;

  LogicalResult matchAndRewrite(DynamicOp op,
                                PatternRewriter &rewriter) const override {
    // Such an op may be in a branch that is never taken, and its static form
    // would not verify.
    std::string error;
    if (failed(inferResultTypes(op, error)))
      return rewriter.notifyMatchFailure(op, "the op is certain to fail");
    Operation *replacement = BuildStatic(rewriter, op);
    if (!replacement)
      return rewriter.notifyMatchFailure(op, "an operand is not constant");
    rewriter.replaceOp(op, replacement);
    return success();
  }
};
} // namespace

static Operation *buildStaticTopK(OpBuilder &builder, DynamicTopKOp op) {
  std::optional<int64_t> k = getConstantIntValue(op.getK());
  if (!k)
    return nullptr;
  return TopKOp::create(builder, op.getLoc(), op->getResultTypes(),
                        op.getInput(), *k, op.getAxis(), op.getSmallest());
}

/// Serves ops whose operands are a tensor and then a list of integers.
template <typename StaticOp, typename DynamicOp>
static Operation *buildWithList(OpBuilder &builder, DynamicOp op) {
  auto list = getConstants(op->getOperands().drop_front());
  if (!list)
    return nullptr;
  return StaticOp::create(builder, op.getLoc(), op.getType(), op->getOperand(0),
                          *list);
}

template <typename DynamicOp, typename StaticOp>
using MakeListStatic =
    MakeStatic<DynamicOp, buildWithList<StaticOp, DynamicOp>>;

static Operation *buildStaticSlice(OpBuilder &builder, DynamicSliceOp op) {
  auto starts = getConstants(op.getStarts());
  auto ends = getConstants(op.getEnds());
  auto steps = getConstants(op.getSteps());
  if (!starts || !ends || !steps)
    return nullptr;
  return SliceOp::create(builder, op.getLoc(), op.getType(), op.getInput(),
                         op.getAxes(), *starts, *ends, *steps);
}

static Operation *buildStaticSplit(OpBuilder &builder, DynamicSplitOp op) {
  auto sizes = getConstants(op.getSizes());
  if (!sizes)
    return nullptr;
  return SplitOp::create(builder, op.getLoc(), op->getResultTypes(),
                         op.getInput(), op.getAxis(), *sizes);
}

static Operation *buildStaticPad(OpBuilder &builder, DynamicPadOp op) {
  auto low = getConstants(op.getLow());
  auto high = getConstants(op.getHigh());
  if (!low || !high)
    return nullptr;
  return PadOp::create(builder, op.getLoc(), op.getType(), op.getMode(),
                       op.getInput(), op.getValue(), *low, *high);
}

static Operation *buildStaticArange(OpBuilder &builder, DynamicArangeOp op) {
  auto range = getConstantIntValues(op.getMixedRange());
  if (!range)
    return nullptr;
  return ArangeOp::create(builder, op.getLoc(), op.getType(), (*range)[0],
                          (*range)[1], (*range)[2]);
}

static Operation *buildStaticOneHot(OpBuilder &builder, DynamicOneHotOp op) {
  std::optional<int64_t> depth = getConstantIntValue(op.getDepth());
  if (!depth)
    return nullptr;
  return OneHotOp::create(builder, op.getLoc(), op.getType(), op.getIndices(),
                          op.getOn(), op.getOff(), *depth, op.getAxis());
}

/// Sizes need not be constant if they are those that the scales imply.
static Operation *buildStaticResize(OpBuilder &builder, DynamicResizeOp op) {
  ShapeContext context;
  SmallVector<float> scales;
  bool areSizesImplied = !op.getScales().empty();
  for (auto [axis, size, scale] :
       llvm::zip(op.getAxes(), op.getSizes(), op.getScales())) {
    APFloat constant(0.0F);
    if (!matchPattern(scale, m_ConstantFloat(&constant)) ||
        !isValidScale(constant.convertToFloat()))
      return nullptr;
    scales.push_back(constant.convertToFloat());
    areSizesImplied &=
        context.getValue(size) ==
        getScaledSize(context.getDim(op.getInput(), axis), scales.back());
  }
  auto sizes = getConstants(op.getSizes());
  if (!sizes && !areSizesImplied)
    return nullptr;
  return ResizeOp::create(
      builder, op.getLoc(), op.getType(), op.getInput(), op.getAxes(),
      areSizesImplied ? nullptr : builder.getDenseI64ArrayAttr(*sizes),
      scales.empty() ? nullptr : builder.getDenseF32ArrayAttr(scales),
      op.getRoi(), op.getMode(), op.getCoordinates(), op.getRounding(),
      op.getCubicCoefficient(), op.getExtrapolation(), op.getExcludeOutside(),
      op.getAntialias());
}

void dyn::populateMakeStaticPatterns(RewritePatternSet &patterns) {
  patterns.add<MakeListStatic<DynamicBroadcastOp, BroadcastOp>,
               MakeListStatic<DynamicFillOp, FillOp>,
               MakeListStatic<DynamicReshapeOp, ReshapeOp>,
               MakeListStatic<DynamicSqueezeOp, SqueezeOp>,
               MakeListStatic<DynamicTileOp, TileOp>,
               MakeListStatic<DynamicUnsqueezeOp, UnsqueezeOp>,
               MakeStatic<DynamicArangeOp, buildStaticArange>,
               MakeStatic<DynamicOneHotOp, buildStaticOneHot>,
               MakeStatic<DynamicPadOp, buildStaticPad>,
               MakeStatic<DynamicResizeOp, buildStaticResize>,
               MakeStatic<DynamicSliceOp, buildStaticSlice>,
               MakeStatic<DynamicSplitOp, buildStaticSplit>,
               MakeStatic<DynamicTopKOp, buildStaticTopK>>(
      patterns.getContext());
}
