//===- Reads.cpp ----------------------------------------------------------===//
//
// How a kernel's result is read by other kernels.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reads.h"
#include "Analysis/Loops.h"
#include "Analysis/Variation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace mlir::dyn;

/// Compares two indices by how they are computed.
static bool isSameIndex(Value lhs, Value rhs, unsigned depth = 6) {
  if (lhs == rhs)
    return true;
  Operation *left = lhs.getDefiningOp();
  Operation *right = rhs.getDefiningOp();
  if (!left || !right || depth == 0 || left->getNumResults() != 1 ||
      left->getNumRegions() > 0 || !isMemoryEffectFree(left))
    return false;
  auto checkOperand = [&](Value first, Value second) {
    return success(isSameIndex(first, second, depth - 1));
  };
  return OperationEquivalence::isEquivalentTo(
      left, right, checkOperand, nullptr,
      OperationEquivalence::IgnoreLocations);
}

SmallVector<tensor::ExtractOp> dyn::getDistinctReads(FormulaOp producer) {
  llvm::MapVector<Operation *, SmallVector<tensor::ExtractOp>> readsByKernel;
  for (Operation *user : producer->getUsers())
    if (auto consumer = user->getParentOfType<FormulaOp>();
        consumer && !consumer.getSchedule() && isa<tensor::ExtractOp>(user))
      readsByKernel[consumer].push_back(cast<tensor::ExtractOp>(user));

  SmallVector<tensor::ExtractOp> distinct;
  for (auto &[consumer, reads] : readsByKernel) {
    consumer->walk(
        [](LoopLikeOpInterface loop) { moveLoopInvariantCode(loop); });
    DominanceInfo dominance(consumer);
    for (tensor::ExtractOp &read : reads) {
      auto *earlier = llvm::find_if(reads, [&](tensor::ExtractOp other) {
        return other && dominance.properlyDominates(other.getResult(), read) &&
               llvm::equal(
                   other.getIndices(), read.getIndices(),
                   [](Value lhs, Value rhs) { return isSameIndex(lhs, rhs); });
      });
      if (earlier == reads.end()) {
        distinct.push_back(read);
        continue;
      }
      read.replaceAllUsesWith(earlier->getResult());
      std::exchange(read, nullptr).erase();
    }
  }
  return distinct;
}

static bool isSameAlongRow(Operation *op, FormulaOp kernel) {
  return !Variation(*kernel.getBody(),
                    kernel.getIndex(kernel.getInnermostAxis()))
              .dependsOnIndex(op);
}

int64_t dyn::countVisits(tensor::ExtractOp read, FormulaOp consumer) {
  Block &body = *consumer.getBody();
  int64_t visits = 1;
  bool isInLoop = !getEnclosingAxes(read, body).empty();
  SmallVector<unsigned> parallelUses(read.getIndices().size());
  auto addLoop = [&](Value index, std::optional<int64_t> size,
                     bool isHoistedFrom, bool isParallel) {
    Variation variation(body, index);
    bool isUsed = false;
    for (auto [position, uses] :
         llvm::zip_equal(read.getIndices(), parallelUses)) {
      if (!variation.dependsOnIndex(position))
        continue;
      isUsed = true;
      // Sliding windows overlap.
      if (!isParallel && uses > 0)
        visits = kAssumedSize;
      uses += isParallel;
    }
    // What a loop reads for several results is a scalar there, not a vector.
    if (!isUsed && !isHoistedFrom && size != 1 && isInLoop)
      visits = kAssumedSize;
    if (!isUsed && !isHoistedFrom)
      visits =
          std::min(visits * std::min(size.value_or(kAssumedSize), kAssumedSize),
                   kAssumedSize);
  };

  ArrayRef<int64_t> shape = consumer.getType().getShape();
  for (auto [axis, size] : llvm::enumerate(shape)) {
    bool isRow = static_cast<int64_t>(axis) == getInnermostAxis(shape) &&
                 isSameAlongRow(body.findAncestorOpInBlock(*read), consumer);
    addLoop(consumer.getIndex(static_cast<int64_t>(axis)),
            ShapedType::isStatic(size) ? std::optional(size) : std::nullopt,
            isRow, /*isParallel=*/true);
  }
  for (LoopAxis axis : getEnclosingAxes(read, body))
    addLoop(axis.index, axis.getStaticSize(),
            /*isHoistedFrom=*/false, /*isParallel=*/false);
  return visits;
}

bool dyn::mayBeBroadcast(tensor::ExtractOp read, FormulaOp consumer) {
  return llvm::any_of(getProducers(consumer, read), [&](Operation *op) {
    auto select = dyn_cast<arith::SelectOp>(op);
    return select && select.getType().isIndex() &&
           isZeroInteger(select.getTrueValue()) &&
           !consumer.getRegion().isAncestor(
               select.getCondition().getParentRegion());
  });
}

bool dyn::isUnsharedWindow(tensor::ExtractOp read, FormulaOp consumer) {
  Block &body = *consumer.getBody();
  auto movesWith = [&](BlockArgument index) {
    Variation variation(body, index);
    return consumer.getType().getDimSize(index.getArgNumber()) == 1 ||
           llvm::any_of(read.getIndices(), [&](Value position) {
             return variation.getKind(position) == Variation::Kind::Linear;
           });
  };
  return !getEnclosingAxes(read, body).empty() &&
         llvm::all_of(body.getArguments(), movesWith);
}
