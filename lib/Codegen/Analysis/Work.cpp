//===- Work.cpp -----------------------------------------------------------===//
//
// Estimates how long a kernel runs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Work.h"

#include "Variation.h"
#include "Vectorize/IndexBuilder.h"

using namespace mlir;
using namespace mlir::dyn;

/// What moving an element to or from memory counts as, in scalar operations.
static constexpr int64_t kMemoryWork = 6;

/// Builds an estimate of the scalar operations in one run of `block`.
static Value buildBlockWork(ImplicitLocOpBuilder &builder, Block &block,
                            Kernel kernel) {
  bool isOutermost = &block == &kernel.getBody();
  int64_t fixed = isOutermost ? kMemoryWork : 0;
  Value work = arith::ConstantIndexOp::create(builder, 0);
  for (Operation &op : block) {
    fixed += isOutermost && isa<tensor::ExtractOp>(op) ? kMemoryWork
                                                       : getArithmeticCost(&op);
    Value steps = arith::ConstantIndexOp::create(
        builder, isa<scf::ForOp>(op) ? kAssumedSize : 1);
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      Value end = loop.getUpperBound();
      if (end.getType().isIndex() &&
          !kernel->isAncestor(end.getParentBlock()->getParentOp()))
        steps = builder.createOrFold<arith::MaxSIOp>(
            end, arith::ConstantIndexOp::create(builder, 0));
      // A loop that is the same along a row runs once per row.
      int64_t axis = getInnermostAxis(kernel.getType().getShape());
      if (isOutermost && axis >= 0 &&
          !Variation(block, kernel.getIndex(axis))
               .dependsOnIndex(loop.getResult(0)))
        steps = arith::ConstantIndexOp::create(builder, 1);
    }
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        if (!isRareArm(region))
          work = builder.createOrFold<arith::AddIOp>(
              work, builder.createOrFold<arith::MulIOp>(
                        buildBlockWork(builder, nested, kernel), steps));
  }
  return builder.createOrFold<arith::AddIOp>(
      work, arith::ConstantIndexOp::create(builder, fixed));
}

int64_t dyn::countPackedWeights(Kernel kernel) {
  int64_t count = 0;
  for (tensor::ExtractOp read : kernel.getReads())
    if (read->hasAttr(kPaddedAttrName))
      count += read.getTensor().getType().getNumElements();
  return count;
}

Value dyn::buildWork(ImplicitLocOpBuilder &builder, Kernel kernel) {
  IndexBuilder math(builder);
  Value work = buildBlockWork(builder, kernel.getBody(), kernel);
  for (auto [axis, size] : llvm::enumerate(kernel.getSizes()))
    if (!kernel.isSelectorAxis(static_cast<int64_t>(axis)))
      work = math.multiply(work, size);
  // Weights come from memory, however few rows use them.
  Value weights = math.minimum(work, math.constant(countPackedWeights(kernel)));
  return math.add(work, math.multiply(weights, math.constant(kMemoryWork)));
}
