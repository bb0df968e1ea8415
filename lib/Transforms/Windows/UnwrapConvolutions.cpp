//===- UnwrapConvolutions.cpp ---------------------------------------------===//
//
// Turns unsqueeze, convolution, squeeze into one convolution.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_UNWRAPCONVOLUTIONSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Batch and channels come before the spatial axes.
static constexpr int64_t kLeadingAxes = 2;

namespace {
/// A convolution of an unsqueezed tensor, and the way to the matching squeeze.
class WrappedConvolution {
public:
  static std::optional<WrappedConvolution> match(ConvOp conv) {
    WrappedConvolution found(conv);
    if (!found.matchUnsqueeze() || !found.matchSqueeze())
      return std::nullopt;
    return found;
  }

  void unwrap(RewriterBase &rewriter) {
    rewriter.setInsertionPoint(squeeze);
    IRMapping narrowed;
    narrowed.map(unsqueeze.getResult(), unsqueeze.getInput());
    for (Operation *op : chain) {
      for (Value operand : op->getOperands())
        if (!narrowed.contains(operand) && getAxisIn(operand) >= 0)
          narrowed.map(operand, rewriter.createOrFold<SqueezeOp>(
                                    op->getLoc(), getNarrowType(operand),
                                    operand, ArrayRef(getAxisIn(operand))));
      Operation *copy = rewriter.clone(*op, narrowed);
      copy->getResult(0).setType(getNarrowType(op->getResult(0)));
      if (auto narrowConv = dyn_cast<ConvOp>(copy)) {
        int64_t spatial = axis - kLeadingAxes;
        narrowConv.setStrides(dropAxes(conv.getStrides(), ArrayRef(spatial)));
        narrowConv.setDilations(
            dropAxes(conv.getDilations(), ArrayRef(spatial)));
        narrowConv.setPads(dropAxes(conv.getPads(), getPadPositions()));
      }
    }
    rewriter.replaceOp(squeeze, castTo(rewriter, squeeze.getLoc(),
                                       narrowed.lookup(squeeze.getInput()),
                                       squeeze.getType()));
    for (Operation *op : llvm::reverse(chain))
      rewriter.eraseOp(op);
  }

private:
  explicit WrappedConvolution(ConvOp conv)
      : conv(conv), rank(conv.getType().getRank()) {}

  bool matchUnsqueeze() {
    unsqueeze = conv.getInput().getDefiningOp<UnsqueezeOp>();
    if (!unsqueeze || unsqueeze.getAxes().size() != 1 ||
        rank < kLeadingAxes + 2)
      return false;
    axis = unsqueeze.getAxes().front();
    return axis >= kLeadingAxes && isUnit(conv.getFilter()) &&
           llvm::all_of(getPadPositions(), [&](int64_t position) {
             return conv.getPads()[position] == 0;
           });
  }

  bool matchSqueeze() {
    chain = {conv};
    while (chain.back()->hasOneUse()) {
      Operation *user = *chain.back()->user_begin();
      squeeze = dyn_cast<SqueezeOp>(user);
      if (squeeze)
        return squeeze.getAxes() == ArrayRef(axis);
      if (!user->hasTrait<dyn::OpTrait::Elementwise>() ||
          user->getBlock() != conv->getBlock() ||
          getType(user->getResult(0)).getRank() != rank ||
          !llvm::all_of(user->getOperands(),
                        [&](Value operand) { return isUnit(operand); }))
        return false;
      chain.push_back(user);
    }
    return false;
  }

  static RankedTensorType getType(Value tensor) {
    return cast<RankedTensorType>(tensor.getType());
  }
  /// Negative for a tensor that broadcasts from a rank without the axis.
  int64_t getAxisIn(Value tensor) const {
    return axis - rank + getType(tensor).getRank();
  }
  bool isUnit(Value tensor) const {
    return getAxisIn(tensor) < 0 ||
           getType(tensor).getDimSize(getAxisIn(tensor)) == 1;
  }
  RankedTensorType getNarrowType(Value tensor) const {
    return RankedTensorType::Builder(getType(tensor))
        .dropDim(getAxisIn(tensor));
  }
  SmallVector<int64_t, 2> getPadPositions() const {
    return {axis - kLeadingAxes, axis + rank - 2 * kLeadingAxes};
  }

  ConvOp conv;
  int64_t rank;
  int64_t axis = 0;
  UnsqueezeOp unsqueeze;
  /// The convolution and the elementwise ops, each the only user of the last.
  SmallVector<Operation *> chain;
  SqueezeOp squeeze;
};

struct UnwrapConvolutionsPass final
    : dyn::impl::UnwrapConvolutionsPassBase<UnwrapConvolutionsPass> {
  void runOnOperation() override {
    SmallVector<ConvOp> convolutions;
    getOperation()->walk([&](ConvOp conv) { convolutions.push_back(conv); });
    IRRewriter rewriter(&getContext());
    for (ConvOp conv : convolutions)
      if (auto wrapped = WrappedConvolution::match(conv))
        wrapped->unwrap(rewriter);
  }
};
} // namespace
