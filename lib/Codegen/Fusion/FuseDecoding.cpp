//===- FuseDecoding.cpp ---------------------------------------------------===//
//
// Has a product decode its quantised weights in registers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Loops.h"
#include "BlockProduct.h"
#include "CodedMatrix.h"
#include "DynTensor/Codegen/Passes.h"
#include "Schedule/TargetAttr.h"
#include "Vectorize/IndexBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_FUSEDECODINGPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static bool isMatrixOfWeights(FormulaOp kernel) {
  RankedTensorType type = kernel.getType();
  SmallVector<tensor::ExtractOp> reads = getReads(kernel);
  return !kernel.getSchedule() && type.getRank() == 2 &&
         type.hasStaticShape() && type.getElementType().isF32() &&
         !reads.empty() && llvm::all_of(reads, [](tensor::ExtractOp read) {
           return matchPattern(read.getTensor(), m_Constant());
         });
}

/// Returns the axis of the matrix that `user` sums over, if it is the factor of
/// a product that takes one whole column.
static std::optional<int64_t> getDepthAxis(Operation *user) {
  auto read = dyn_cast<tensor::ExtractOp>(user);
  auto product = dyn_cast<ContractOp>(user->getParentOp());
  if (!read || !product || product.getSizes().size() != 1 ||
      product->getParentOfType<FormulaOp>().getSchedule())
    return std::nullopt;
  for (int64_t axis : {0, 1})
    if (read.getIndices()[axis] == product.getBody()->getArgument(0) &&
        read.getIndices()[1 - axis].getParentBlock() != product.getBody() &&
        getConstantIntValue(product.getSizes().front()) ==
            read.getTensor().getType().getDimSize(axis))
      return axis;
  return std::nullopt;
}

/// Returns true for a read outside all loops, as that of an embedding whose
/// table a product shares.
static bool isLookUp(Operation *user) {
  auto reader = user->getParentOfType<FormulaOp>();
  return isa<tensor::ExtractOp>(user) && reader && !reader.getSchedule() &&
         getEnclosingAxes(user, *reader.getBody()).empty();
}

/// Gives the product around `read` an axis each for blocks, words and codes.
static void fuse(tensor::ExtractOp read, CodedMatrix &matrix,
                 int64_t depthAxis) {
  auto product = cast<ContractOp>(read->getParentOp());
  ImplicitLocOpBuilder builder(product.getLoc(), product);
  IndexBuilder math(builder);
  auto sizes = llvm::map_to_vector(matrix.getDepthSizes(), [&](int64_t size) {
    return math.constant(size);
  });
  auto buildFactors = [&](OpBuilder &, ValueRange depth) {
    IRMapping mapping;
    mapping.map(product.getBody()->getArgument(0),
                math.linearize(depth, getAsOpFoldResult(sizes)));
    for (Operation &op : product.getBody()->without_terminator()) {
      if (&op != read)
        builder.clone(op, mapping);
      else
        mapping.map(read,
                    matrix.buildElement(builder, depth,
                                        read.getIndices()[1 - depthAxis]));
    }
    return std::array{mapping.lookupOrDefault(product.getFactors()[0]),
                      mapping.lookupOrDefault(product.getFactors()[1])};
  };
  auto fused =
      ContractOp::create(builder, sizes, product.getInit(), buildFactors);
  fused.setRelaxed(product.getRelaxed());
  product.replaceAllUsesWith(fused.getResult());
  product.erase();
}

static void fuseIntoProducts(FormulaOp kernel, const Target &target) {
  // Integers need their own order of the codes, which all products must share.
  bool prefersBytes = true;
  llvm::SmallSetVector<int64_t, 2> axes;
  for (Operation *user : kernel->getUsers())
    if (std::optional<int64_t> axis = getDepthAxis(user)) {
      axes.insert(*axis);
      prefersBytes &= BlockProduct::match(cast<tensor::ExtractOp>(user), target)
                          .has_value();
    } else if (!isLookUp(user)) {
      return;
    }
  if (axes.size() != 1)
    return;
  std::optional<CodedMatrix> matrix =
      CodedMatrix::match(kernel, axes.front(), prefersBytes);
  if (!matrix) {
    emitRemark(kernel.getLoc(),
               "the weights are computed on each call, since they are not "
               "small integers with parameters for whole blocks of 16 or more");
    return;
  }
  // A product of the matrix with itself no longer has one axis for its second
  // read.
  while (!kernel->use_empty()) {
    auto read = cast<tensor::ExtractOp>(*kernel->user_begin());
    if (IRRewriter rewriter(read); isLookUp(read))
      rewriter.replaceOp(read,
                         inlineElement(rewriter, kernel, read.getIndices()));
    else if (!getDepthAxis(read))
      return;
    else if (auto product = matrix->hasBytes()
                                ? BlockProduct::match(read, target)
                                : std::nullopt)
      product->build(*matrix, read.getIndices()[1 - axes.front()]);
    else
      fuse(read, *matrix, axes.front());
  }
  kernel.erase();
}

namespace {
struct FuseDecodingPass final
    : dyn::impl::FuseDecodingPassBase<FuseDecodingPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Target> target = getTarget(getOperation(), features);
    if (failed(target))
      return signalPassFailure();
    for (FormulaOp kernel : collectKernels(getOperation()))
      if (isMatrixOfWeights(kernel))
        fuseIntoProducts(kernel, *target);
  }
};
} // namespace
