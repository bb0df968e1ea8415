//===- FoldWeights.cpp ----------------------------------------------------===//
//
// Computes ops on weights, and folds affine maps into filters.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Rounding.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Transforms/Passes.h"
#include "DynTensor/Weights/Storage.h"
#include "Evaluation.h"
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

/// The most elements of a table that is built from fewer.
static constexpr int64_t kMaxTableElements = int64_t(1) << 22;

/// Returns true if `weights` are only dequantised, and then multiplied by.
static bool isDecodedByProducts(Value weights, int depth = 5) {
  return depth >= 0 && llvm::all_of(weights.getUses(), [&](OpOperand &use) {
           Operation *user = use.getOwner();
           if (isa<MatMulOp>(user))
             return use.getOperandNumber() == 1;
           return isa<CastOp, MulOp, SubOp, TransposeOp>(user) &&
                  isDecodedByProducts(user->getResult(0), depth - 1);
         });
}

/// Returns true for an op that its users do as they read or pack their weights:
/// a cast of narrow numbers, which thus stay small, or a transposition.
static bool isDoneOnTheFly(Operation *op) {
  Type type = op->getResult(0).getType();
  if (isa<TransposeOp>(op))
    return belongsInResource(cast<ShapedType>(type)) &&
           llvm::all_of(op->getUses(), [](OpOperand &use) {
             return isa<MatMulOp>(use.getOwner()) &&
                    use.getOperandNumber() == 1;
           });
  if (!isa<CastOp>(op))
    return false;
  Type stored = getElementTypeOrSelf(op->getOperand(0));
  if (auto matrix = cast<ShapedType>(op->getOperand(0).getType());
      stored.isInteger(8) && matrix.getRank() == 2 &&
      belongsInResource(matrix) && isDecodedByProducts(op->getResult(0)))
    return true;
  bool widensIntegers = (stored.isInteger(8) || stored.isInteger(16)) &&
                        getElementTypeOrSelf(type).isSignlessInteger(32);
  return (widensIntegers || getComputeType(stored) != stored) &&
         llvm::all_of(op->getUsers(),
                      llvm::IsaPred<ConvOp, ConvTransposeOp, MatMulOp>);
}

/// Returns the elements of an op's result, saturating, if they are known.
static std::optional<uint64_t> countElements(Operation *op) {
  auto type = op->getNumResults() == 1
                  ? dyn_cast<RankedTensorType>(op->getResult(0).getType())
                  : nullptr;
  if (!type || !type.hasStaticShape())
    return std::nullopt;
  uint64_t count = 1;
  for (uint64_t size : type.getShape())
    count = llvm::SaturatingMultiply(count, size);
  return count;
}

/// Returns the ops that lead from constants to a costly op.
static DenseSet<Operation *> findTableOps(Operation *root) {
  DenseSet<Operation *> constant;
  SmallVector<Operation *> pending;
  root->walk([&](Operation *op) {
    auto isConstant = [&](Value operand) {
      return matchPattern(operand, m_Constant()) ||
             constant.contains(operand.getDefiningOp());
    };
    if ((!hasEvaluation(op) && !isa<ReshapeOp, SqueezeOp, UnsqueezeOp>(op)) ||
        countElements(op).value_or(UINT64_MAX) > kMaxTableElements ||
        !llvm::all_of(op->getOperands(), isConstant))
      return;
    constant.insert(op);
    if (isa<CosOp, ErfOp, ExpOp, LogOp, PowOp, ReduceOp, SinOp, TanhOp>(op))
      pending.push_back(op);
  });
  DenseSet<Operation *> tables;
  while (!pending.empty())
    if (Operation *op = pending.pop_back_val();
        constant.contains(op) && tables.insert(op).second)
      for (Value operand : op->getOperands())
        pending.push_back(operand.getDefiningOp());
  return tables;
}

namespace {

struct EvaluateConstants final : RewritePattern {
  EvaluateConstants(MLIRContext *context, DenseSet<Operation *> tableOps)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context),
        tableOps(std::move(tableOps)) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!hasEvaluation(op) || !countElements(op) || isDoneOnTheFly(op))
      return rewriter.notifyMatchFailure(op, "the op is left to run");
    int64_t limit = tableOps.contains(op) ? kMaxTableElements : 0;
    for (Value operand : op->getOperands()) {
      if (!matchPattern(operand, m_Constant()))
        return rewriter.notifyMatchFailure(op, "an operand is not constant");
      if (std::optional<ConstantData> data = ConstantData::match(operand))
        limit += data->countStored();
    }
    if (countElements(op) > std::min<uint64_t>(limit, kMaxFoldedElements) ||
        canFail(op))
      return rewriter.notifyMatchFailure(op, "the op grows or can fail");
    ElementsAttr result = evaluateConstant(op);
    if (!result)
      return rewriter.notifyMatchFailure(op, "the formula is not simple");
    rewriter.replaceOpWithNewOp<ConstantOp>(op, result.getType(), result);
    return success();
  }

  DenseSet<Operation *> tableOps;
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
    std::optional<ConstantData> data = ConstantData::match(operand);
    if (!data || data->getType().getRank() > rank)
      return std::nullopt;
    auto features = static_cast<int64_t>(scales.size());
    int64_t position = axis - (rank - data->getType().getRank());
    if (data->size() != 1 && (position < 0 || data->size() != features ||
                              data->getType().getDimSize(position) != features))
      return std::nullopt;
    return llvm::map_to_vector(llvm::seq(features), [&](int64_t feature) {
      return static_cast<double>(data->getElement<float>(feature));
    });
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
    std::optional<ConstantData> weights =
        ConstantData::match(op->getOperand(1));
    if (!type.getElementType().isF32() || type.isDynamicDim(axis) || !weights ||
        weights->size() == 0 || weights->size() > kMaxFoldedElements)
      return rewriter.notifyMatchFailure(op, "there are no f32 weights");
    AffineChain chain(op.getResult(), axis);
    if (chain.getOps().empty() ||
        (chain.getOps().size() == 1 && isa<AddOp>(chain.getOps().front())))
      return rewriter.notifyMatchFailure(op, "there is at most a bias");
    if (rounding.isMagnified(op.getResult()))
      return rewriter.notifyMatchFailure(op, "the last bit may be magnified");

    int64_t features = type.getDimSize(axis);
    int64_t run = kIsConv ? weights->size() / features : 1;
    std::vector<float> scaled;
    scaled.reserve(weights->size());
    while (static_cast<int64_t>(scaled.size()) < weights->size())
      for (double scale : chain.getScales())
        for (int64_t step = 0; step < run; ++step)
          scaled.push_back(static_cast<float>(
              scale * weights->template getElement<float>(
                          static_cast<int64_t>(scaled.size()))));
    SmallVector<float> bias(chain.getShifts());
    auto isFinite = [](float value) { return std::isfinite(value); };
    if (!llvm::all_of(scaled, isFinite) || !llvm::all_of(bias, isFinite))
      return rewriter.notifyMatchFailure(op, "a folded value is not finite");

    auto store = [&](ShapedType type, ArrayRef<float> values) -> Value {
      return ConstantOp::create(
          rewriter, op.getLoc(), type,
          buildConstant(type, [&](MutableArrayRef<char> bytes) {
            std::memcpy(bytes.data(), values.data(), bytes.size());
          }));
    };
    Value filter = store(weights->getType(), scaled);
    rewriter.modifyOpInPlace(op, [&] { op->setOperand(1, filter); });

    Operation *last = chain.getOps().back();
    rewriter.setInsertionPoint(last);
    Value result = op.getResult();
    if (llvm::any_of(bias, [](float value) { return value != 0; })) {
      SmallVector<int64_t> shape(type.getRank() - axis, 1);
      shape.front() = features;
      result = AddOp::create(rewriter, last->getLoc(), type, result,
                             store(type.clone(shape), bias));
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
    apply<EvaluateConstants>(findTableOps(getOperation()));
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
