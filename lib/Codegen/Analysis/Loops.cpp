//===- Loops.cpp ----------------------------------------------------------===//
//
// Treats a formula's contractions and its other reductions alike.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loops.h"

using namespace mlir;
using namespace mlir::dyn;

std::optional<int64_t> LoopAxis::getStaticSize() const {
  std::optional<int64_t> steps =
      size ? getConstantIntValue(size) : std::nullopt;
  return steps < 0 ? std::nullopt : steps;
}

SmallVector<Operation *> dyn::getLoops(Block &body) {
  return llvm::filter_to_vector(llvm::make_pointer_range(body), isLoop);
}

bool dyn::hasLoops(Block &body) {
  return body
      .walk([](Operation *op) {
        return isLoop(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

SmallVector<LoopAxis> dyn::getLoopAxes(Operation *op) {
  SmallVector<LoopAxis> axes;
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    bool counts =
        isZeroInteger(loop.getLowerBound()) && isOneInteger(loop.getStep());
    axes.push_back(
        {loop.getInductionVar(), counts ? loop.getUpperBound() : Value()});
  } else if (auto contraction = dyn_cast<ContractOp>(op)) {
    for (auto [index, size] : llvm::zip_equal(
             contraction.getBody()->getArguments(), contraction.getSizes()))
      axes.push_back({index, size});
  }
  return axes;
}

SmallVector<LoopAxis> dyn::getEnclosingAxes(Operation *op, Block &body) {
  SmallVector<LoopAxis> axes;
  while (op->getBlock() != &body) {
    op = op->getParentOp();
    SmallVector<LoopAxis> outer = getLoopAxes(op);
    axes.insert(axes.begin(), outer.begin(), outer.end());
  }
  return axes;
}

int64_t dyn::estimateSteps(Operation *op) {
  constexpr int64_t kHuge = int64_t(1) << 30;
  int64_t steps = 1;
  for (LoopAxis axis : getLoopAxes(op))
    steps = std::min(steps * std::min(axis.estimateSize(), kHuge), kHuge);
  return steps;
}

std::optional<int64_t> dyn::getStaticTripCount(scf::ForOp loop) {
  return getLoopAxes(loop).front().getStaticSize();
}

bool dyn::isRareArm(Region &region) {
  auto repeats = [](Region &arm) {
    return !arm.empty() && !getLoops(arm.front()).empty();
  };
  Operation *branch = region.getParentOp();
  return isa<scf::IfOp>(branch) && repeats(region) &&
         !llvm::all_of(branch->getRegions(), repeats);
}
