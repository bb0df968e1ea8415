//===- FoldWeights.cpp ----------------------------------------------------===//
//
// Computes ops on weights, and folds affine maps into filters.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ConstantEvaluator.h"
#include "DynTensor/Analysis/Rounding.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <cmath>

namespace mlir::dyn {
#define GEN_PASS_DEF_FOLDWEIGHTSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// A larger result is computed when the model runs.
static constexpr int64_t kMaxFoldedElements = int64_t(1) << 26;

/// Returns true for a cast of 16-bit floats that its users can do as they read,
/// so that the weights stay half the size.
static bool widensWeightsOnTheFly(Operation *op) {
  if (!isa<CastOp>(op))
    return false;
  Type stored = getElementTypeOrSelf(op->getOperand(0));
  return getComputeType(stored) != stored &&
         llvm::all_of(op->getUsers(),
                      llvm::IsaPred<ConvOp, ConvTransposeOp, MatMulOp>);
}

namespace {
struct EvaluateConstants final : OpInterfaceRewritePattern<ElementOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(ElementOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (widensWeightsOnTheFly(op))
      return rewriter.notifyMatchFailure(op, "the weights would grow");
    int64_t storedElements = 0;
    for (Value operand : op->getOperands()) {
      Attribute constant;
      if (!matchPattern(operand, m_Constant(&constant)))
        return rewriter.notifyMatchFailure(op, "an operand is not constant");
      if (auto elements = dyn_cast<DenseElementsAttr>(constant))
        storedElements += elements.isSplat() ? 1 : elements.getNumElements();
    }
    auto type = cast<RankedTensorType>(op->getResult(0).getType());
    uint64_t count = 1;
    for (uint64_t size : type.getShape())
      count = llvm::SaturatingMultiply(count, size);
    if (!type.hasStaticShape() ||
        count > std::min<uint64_t>(storedElements, kMaxFoldedElements) ||
        canFail(op))
      return rewriter.notifyMatchFailure(op, "the op grows or can fail");
    DenseElementsAttr result = evaluateConstant(op);
    if (!result)
      return rewriter.notifyMatchFailure(op, "the formula is not simple");
    rewriter.replaceOpWithNewOp<ConstantOp>(op, type, result);
    return success();
  }
};

/// The map `x * scale + shift`, with a scale and a shift for each feature, that
/// a chain of ops applies to a tensor.
class AffineChain {
public:
  AffineChain(TypedValue<RankedTensorType> start, int64_t axis)
      : end(start), rank(start.getType().getRank()), axis(axis),
        scales(start.getType().getDimSize(axis), 1), shifts(scales.size(), 0) {
    while (end.hasOneUse() && absorb(*end.use_begin()))
      ops.push_back(end.getDefiningOp());
  }

  ArrayRef<Operation *> getOps() const { return ops; }
  ArrayRef<double> getScales() const { return scales; }
  ArrayRef<double> getShifts() const { return shifts; }

private:
  /// Returns a constant's value for each feature, if broadcasting it changes no
  /// shape.
  std::optional<SmallVector<double>> getPerFeature(Value operand) const {
    DenseElementsAttr elements;
    if (!matchPattern(operand, m_Constant(&elements)) ||
        elements.getType().getRank() > rank)
      return std::nullopt;
    auto features = static_cast<int64_t>(scales.size());
    int64_t position = axis - (rank - elements.getType().getRank());
    auto values = elements.getValues<float>();
    if (elements.getNumElements() == 1)
      return SmallVector<double>(features, values[0]);
    if (position < 0 || elements.getNumElements() != features ||
        elements.getType().getDimSize(position) != features)
      return std::nullopt;
    return SmallVector<double>(values.begin(), values.end());
  }

  bool absorb(OpOperand &use) {
    Operation *op = use.getOwner();
    bool isFirst = use.getOperandNumber() == 0;
    if (!isa<AddOp, MulOp>(op) && !(isFirst && isa<SubOp, DivOp>(op)))
      return false;
    std::optional<SmallVector<double>> values =
        getPerFeature(op->getOperand(isFirst ? 1 : 0));
    if (!values || canFail(op))
      return false;
    for (auto [value, scale, shift] :
         llvm::zip_equal(*values, scales, shifts)) {
      if (isa<AddOp, SubOp>(op)) {
        shift += isa<AddOp>(op) ? value : -value;
        continue;
      }
      double factor = isa<MulOp>(op) ? value : 1 / value;
      scale *= factor;
      shift *= factor;
    }
    end = op->getResult(0);
    return true;
  }

  Value end;
  int64_t rank;
  int64_t axis;
  SmallVector<double> scales;
  SmallVector<double> shifts;
  SmallVector<Operation *> ops;
};

template <typename OpT>
struct FoldAffineChain final : OpRewritePattern<OpT> {
  FoldAffineChain(MLIRContext *context, const RoundingAnalysis &rounding)
      : OpRewritePattern<OpT>(context), rounding(rounding) {}

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    constexpr bool kIsConv = std::is_same_v<OpT, ConvOp>;
    RankedTensorType type = op.getType();
    int64_t axis = kIsConv ? 1 : type.getRank() - 1;
    DenseElementsAttr weights;
    if (!type.getElementType().isF32() || type.isDynamicDim(axis) ||
        !matchPattern(op->getOperand(1), m_Constant(&weights)) ||
        weights.empty() || weights.getNumElements() > kMaxFoldedElements)
      return rewriter.notifyMatchFailure(op, "there are no f32 weights");
    AffineChain chain(op.getResult(), axis);
    if (chain.getOps().empty() ||
        (chain.getOps().size() == 1 && isa<AddOp>(chain.getOps().front())))
      return rewriter.notifyMatchFailure(op, "there is at most a bias");
    if (rounding.isMagnified(op.getResult()))
      return rewriter.notifyMatchFailure(op, "the last bit may be magnified");

    int64_t features = type.getDimSize(axis);
    int64_t run = kIsConv ? weights.getNumElements() / features : 1;
    std::vector<float> scaled;
    scaled.reserve(weights.getNumElements());
    for (auto [position, weight] : llvm::enumerate(weights.getValues<float>()))
      scaled.push_back(static_cast<float>(
          weight * chain.getScales()[position / run % features]));
    SmallVector<float> bias(chain.getShifts());
    auto isFinite = [](float value) { return std::isfinite(value); };
    if (!llvm::all_of(scaled, isFinite) || !llvm::all_of(bias, isFinite))
      return rewriter.notifyMatchFailure(op, "a folded value is not finite");

    auto buildConstant = [&](ShapedType type, ArrayRef<float> values) -> Value {
      return ConstantOp::create(rewriter, op.getLoc(), type,
                                DenseElementsAttr::get(type, values));
    };
    Value filter = buildConstant(weights.getType(), scaled);
    rewriter.modifyOpInPlace(op, [&] { op->setOperand(1, filter); });

    Operation *last = chain.getOps().back();
    rewriter.setInsertionPoint(last);
    Value result = op.getResult();
    if (llvm::any_of(bias, [](float value) { return value != 0; })) {
      SmallVector<int64_t> shape(type.getRank() - axis, 1);
      shape.front() = features;
      result = AddOp::create(rewriter, last->getLoc(), type, result,
                             buildConstant(type.clone(shape), bias));
    }
    rewriter.replaceOp(last, castTo(rewriter, last->getLoc(), result,
                                    last->getResult(0).getType()));
    for (Operation *absorbed : llvm::reverse(chain.getOps().drop_back()))
      rewriter.eraseOp(absorbed);
    return success();
  }

  const RoundingAnalysis &rounding;
};

struct FoldWeightsPass final : dyn::impl::FoldWeightsPassBase<FoldWeightsPass> {
  void runOnOperation() override {
    // A chain is folded once all its constants are known, and so only once.
    apply<EvaluateConstants>();
    apply<FoldAffineChain<ConvOp>, FoldAffineChain<MatMulOp>>(
        RoundingAnalysis(getOperation()));
  }

  template <typename... Patterns, typename... Arguments>
  void apply(const Arguments &...arguments) {
    RewritePatternSet patterns(&getContext());
    patterns.add<Patterns...>(&getContext(), arguments...);
    // Every intermediate state is valid, so it is no error not to converge.
    (void)applyPatternsGreedily(getOperation(), std::move(patterns),
                                GreedyRewriteConfig().setUseTopDownTraversal());
  }
};
} // namespace
