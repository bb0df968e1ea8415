//===- FuseKernels.cpp ----------------------------------------------------===//
//
// Computes elements where they are read. Kernels are visited from last to
// first, so all reads of a result are in their final place when its fate is
// decided.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Kernel.h"
#include "Analysis/Variation.h"
#include "DynTensor/Codegen/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_FUSEKERNELSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// How often an element may be computed in place of being stored once.
static constexpr int64_t kMaxEvaluations = 4;
/// The instructions per element that one kernel may spend on repeated work.
static constexpr int64_t kRecomputeBudget = 96;
/// A formula that costs more needs the elements along its selector axes to
/// share their work.
static constexpr int64_t kMaxUnsharedCost = 16;
/// Limits on a fused kernel, which bound compile time and register pressure.
static constexpr size_t kMaxOps = 768;
static constexpr size_t kMaxLoops = 4;

static size_t countOps(Kernel kernel) {
  size_t count = 0;
  kernel.getBody().walk([&](Operation *) { ++count; });
  return count;
}

static size_t countLoops(Kernel kernel) {
  return llvm::range_size(kernel.getBody().getOps<scf::ForOp>());
}

static bool hasLoops(Kernel kernel) {
  return kernel.getBody()
      .walk([](scf::ForOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

/// Returns true for a kernel that only renumbers elements, or is one value.
static bool isView(Kernel kernel) {
  if (getArithmeticCost(kernel.getBody()) > 0 || kernel.getReads().size() > 1)
    return false;
  return llvm::none_of(kernel.getBody(),
                       [](Operation &op) { return op.getNumRegions() > 0; });
}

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

/// Returns the reads of `producer` in kernels, after hoisting them out of loops
/// that they ignore and merging those that are the same.
static SmallVector<tensor::ExtractOp> getDistinctReads(Kernel producer) {
  llvm::MapVector<Operation *, SmallVector<tensor::ExtractOp>> readsByKernel;
  for (Operation *user : producer->getUsers())
    if (Kernel consumer = isa<tensor::ExtractOp>(user)
                              ? Kernel::getEnclosing(user)
                              : Kernel())
      readsByKernel[consumer.getOperation()].push_back(
          cast<tensor::ExtractOp>(user));

  SmallVector<tensor::ExtractOp> distinct;
  for (auto &[consumer, reads] : readsByKernel) {
    consumer->walk([](scf::ForOp loop) { moveLoopInvariantCode(loop); });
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

static bool isSameAlongRow(Operation *op, Kernel kernel) {
  Variation row(kernel.getBody(),
                kernel.getIndex(getInnermostAxis(kernel.getType().getShape())));
  return llvm::none_of(op->getResults(), [&](Value result) {
    return row.dependsOnIndex(result);
  });
}

/// Returns how often `read` visits an element of its tensor, saturating. One
/// that is the same along a row is hoisted out of it, and so counts once.
static int64_t countVisits(tensor::ExtractOp read, Kernel consumer) {
  Block &body = consumer.getBody();
  int64_t visits = 1;
  bool isInLoop = !getEnclosingLoops(read, body).empty();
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
  for (scf::ForOp loop : getEnclosingLoops(read, body))
    addLoop(loop.getInductionVar(), getStaticTripCount(loop),
            /*isHoistedFrom=*/false, /*isParallel=*/false);
  return visits;
}

/// Returns true if a kernel with loops stays as easy to tile when it is
/// computed at `read`.
static bool keepsLoopsTileable(Kernel producer, tensor::ExtractOp read,
                               Kernel consumer) {
  if (read->getBlock() != &consumer.getBody() ||
      countLoops(producer) + countLoops(consumer) > kMaxLoops)
    return false;
  auto isPlain = [](Value index) {
    return index.getDefiningOp<linalg::IndexOp>() ||
           matchPattern(index, m_Constant());
  };
  // Weights fix the axis that is vectorised. Without them it is likely the
  // last, which must then not be broadcast at run time.
  bool hasWeights =
      llvm::any_of(producer.getReads(), [&](tensor::ExtractOp nested) {
        return nested->getBlock() != &producer.getBody() &&
               matchPattern(nested.getTensor(), m_Constant());
      });
  return llvm::all_of(llvm::enumerate(read.getIndices()), [&](auto entry) {
    Value index = entry.value();
    auto select = index.template getDefiningOp<arith::SelectOp>();
    if (!select ||
        !(hasWeights || entry.index() + 1 < read.getIndices().size()))
      return isPlain(index);
    return !consumer->isAncestor(
               select.getCondition().getParentBlock()->getParentOp()) &&
           isPlain(select.getTrueValue()) && isPlain(select.getFalseValue());
  });
}

/// Returns true if the consumer runs more often than the producer.
static bool isInDeeperLoop(Kernel producer, Kernel consumer) {
  return consumer->getParentOfType<LoopLikeOpInterface>() !=
         producer->getParentOfType<LoopLikeOpInterface>();
}

namespace {
class Fusion {
public:
  void visit(Kernel producer) {
    SmallVector<tensor::ExtractOp> reads = getDistinctReads(producer);
    if (isView(producer) || shouldInline(producer, reads)) {
      for (tensor::ExtractOp read : reads) {
        Kernel consumer = Kernel::getEnclosing(read);
        // Errors and profiles name the costly op first.
        SmallVector<Location> sources = {consumer->getLoc(),
                                         producer->getLoc()};
        if (hasLoops(producer))
          std::swap(sources.front(), sources.back());
        consumer->setLoc(FusedLoc::get(consumer->getContext(), sources));
        OpBuilder builder(read);
        read.replaceAllUsesWith(
            producer.inlineElement(builder, read.getIndices()));
        read.erase();
      }
    }
    if (producer->use_empty())
      producer.erase();
  }

private:
  bool shouldInline(Kernel producer, ArrayRef<tensor::ExtractOp> reads) {
    if (reads.empty() || !producer.getResult().hasNUses(reads.size()) ||
        (producer.hasSelectorAxes() &&
         getArithmeticCost(producer.getBody()) > kMaxUnsharedCost))
      return false;
    Kernel consumer = Kernel::getEnclosing(reads.front());
    if (isInDeeperLoop(producer, consumer) ||
        countOps(consumer) + reads.size() * countOps(producer) > kMaxOps)
      return false;
    int64_t evaluations = 0;
    for (tensor::ExtractOp read : reads) {
      if (!consumer->isAncestor(read))
        return false;
      evaluations += countVisits(read, consumer);
    }
    if (hasLoops(producer))
      return evaluations <= 1 &&
             keepsLoopsTileable(producer, reads.front(), consumer);

    int64_t repeated =
        (evaluations - 1) * getArithmeticCost(producer.getBody());
    int64_t &spent = recomputed[consumer.getOperation()];
    if (evaluations > kMaxEvaluations || spent + repeated > kRecomputeBudget)
      return false;
    spent += repeated;
    return true;
  }

  DenseMap<Operation *, int64_t> recomputed;
};

struct FuseKernelsPass final : dyn::impl::FuseKernelsPassBase<FuseKernelsPass> {
  void runOnOperation() override {
    Fusion fusion;
    std::vector<Kernel> kernels = Kernel::collect(getOperation());
    for (Kernel kernel : llvm::reverse(kernels))
      fusion.visit(kernel);
  }
};
} // namespace
