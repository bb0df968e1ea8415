//===- NameLinalgOps.cpp --------------------------------------------------===//
//
// Replaces generic linalg ops by the named ones that do the same.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Conversion/Passes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_NAMELINALGOPSPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Returns the indexing map of `operand`, with the loops numbered in the order
/// in which they first index an axis: of the result, or else of an input.
static AffineMap getOrderedMap(linalg::LinalgOp op, OpOperand *operand) {
  SmallVector<AffineExpr> loops(op.getNumLoops());
  unsigned count = 0;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (AffineMap map : llvm::reverse(maps))
    for (AffineExpr expr : map.getResults())
      if (auto loop = dyn_cast<AffineDimExpr>(expr);
          loop && !loops[loop.getPosition()])
        loops[loop.getPosition()] = getAffineDimExpr(count++, op.getContext());
  return simplifyAffineMap(
      op.getMatchingIndexingMap(operand).replaceDimsAndSymbols(
          loops, {}, op.getNumLoops(), 0));
}

namespace {
/// A scalar in the body of a linalg op.
struct Formula {
  /// Returns the operand that the scalar is an element of, or null.
  OpOperand *getOperand() {
    auto argument = dyn_cast<BlockArgument>(value);
    return argument && argument.getOwner() == op.getBlock()
               ? op.getMatchingOpOperand(argument)
               : nullptr;
  }

  linalg::LinalgOp op;
  Value value;
};
} // namespace

/// Ignores fast-math flags. The named op's body bounds the recursion.
static bool isSame(Formula named, Formula generic) {
  OpOperand *lhs = named.getOperand();
  OpOperand *rhs = generic.getOperand();
  if (lhs && rhs)
    return lhs->get() == rhs->get() &&
           named.op.isDpsInit(lhs) == generic.op.isDpsInit(rhs) &&
           getOrderedMap(named.op, lhs) == getOrderedMap(generic.op, rhs);
  if (lhs)
    return lhs->get() == generic.value;
  Operation *left = named.value.getDefiningOp();
  Operation *right = generic.value.getDefiningOp();
  if (!left || !right || left->getName() != right->getName() ||
      left->getResultTypes() != right->getResultTypes() ||
      left->getNumOperands() == 0)
    return false;
  auto isSameOperand = [&](Value first, Value second) {
    return isSame({named.op, first}, {generic.op, second});
  };
  return llvm::equal(left->getOperands(), right->getOperands(),
                     isSameOperand) ||
         (left->hasTrait<mlir::OpTrait::IsCommutative>() &&
          llvm::equal(left->getOperands(), llvm::reverse(right->getOperands()),
                      isSameOperand));
}

static bool doesTheSame(linalg::LinalgOp named, linalg::LinalgOp generic) {
  auto getResult = [](linalg::LinalgOp op) {
    return Formula{op, op.getBlock()->getTerminator()->getOperand(0)};
  };
  return named.getNumLoops() == generic.getNumLoops() &&
         getOrderedMap(named, named.getDpsInitOperand(0)) ==
             getOrderedMap(generic, generic.getDpsInitOperand(0)) &&
         isSame(getResult(named), getResult(generic));
}

namespace {
/// Offers named ops for one generic op, and keeps the first that fits.
class Candidates {
public:
  explicit Candidates(linalg::GenericOp generic)
      : generic(generic), rewriter(generic) {}

  linalg::LinalgOp choose() {
    if (linalg::isaContractionOpInterface(generic)) {
      offer<linalg::MatmulOp, linalg::BatchMatmulOp>();
      offer<linalg::ContractOp>(generic.getIndexingMaps());
    } else if (linalg::isaConvolutionOpInterface(generic)) {
      offerConvolutions();
    } else if (generic.getNumReductionLoops() == 0 &&
               generic.getBody()->without_terminator().empty()) {
      // Later versions of MLIR lack the named ops for arithmetic.
      offerUpstreamChoice();
    }
    return chosen;
  }

private:
  void consider(linalg::LinalgOp named) {
    if (!chosen && doesTheSame(named, generic))
      chosen = named;
    else
      named->erase();
  }

  template <typename... OpTs, typename... Attributes>
  void offer(Attributes... attributes) {
    (consider(OpTs::create(rewriter, generic.getLoc(), generic.getResultTypes(),
                           generic.getInputs(), generic.getOutputs(),
                           attributes...)),
     ...);
  }

  void offerConvolutions() {
    FailureOr<linalg::ConvolutionDimensions> dims =
        linalg::inferConvolutionDims(generic);
    if (failed(dims) || dims->strides.size() != dims->dilations.size())
      return;
    Attribute strides = rewriter.getI64TensorAttr(dims->strides);
    Attribute dilations = rewriter.getI64TensorAttr(dims->dilations);
    if (dims->strides.size() == 1)
      offer<linalg::Conv1DNcwFcwOp, linalg::DepthwiseConv1DNcwCwOp,
            linalg::PoolingNcwMaxOp, linalg::PoolingNcwSumOp>(strides,
                                                              dilations);
    else if (dims->strides.size() == 2)
      offer<linalg::Conv2DNchwFchwOp, linalg::Conv2DNgchwGfchwOp,
            linalg::DepthwiseConv2DNchwChwOp, linalg::PoolingNchwMaxOp,
            linalg::PoolingNchwSumOp>(strides, dilations);
    else if (dims->strides.size() == 3)
      offer<linalg::Conv3DNcdhwFcdhwOp, linalg::DepthwiseConv3DNcdhwCdhwOp>(
          strides, dilations);
  }

  void offerUpstreamChoice() {
    auto copy = cast<linalg::GenericOp>(rewriter.clone(*generic));
    FailureOr<linalg::LinalgOp> named =
        linalg::specializeGenericOp(rewriter, copy);
    if (failed(named))
      copy.erase();
    else
      consider(*named);
  }

  linalg::GenericOp generic;
  IRRewriter rewriter;
  linalg::LinalgOp chosen;
};

struct NameLinalgOpsPass final
    : dyn::impl::NameLinalgOpsPassBase<NameLinalgOpsPass> {
  void runOnOperation() override {
    getOperation()->walk([](linalg::GenericOp generic) {
      if (generic.getNumResults() != 1 || !generic.hasPureTensorSemantics() ||
          generic.hasIndexSemantics() ||
          !isMemoryEffectFree(generic.getOperation()))
        return;
      if (linalg::LinalgOp named = Candidates(generic).choose())
        IRRewriter(generic).replaceOp(generic, named);
    });
  }
};
} // namespace
