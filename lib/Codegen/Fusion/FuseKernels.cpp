//===- FuseKernels.cpp ----------------------------------------------------===//
//
// Replaces reads of a kernel by its formula, where that repeats little work.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Loops.h"
#include "Analysis/Variation.h"
#include "Analysis/Work.h"
#include "DynTensor/Codegen/Passes.h"
#include "FuseAttentions.h"
#include "Reads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"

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

/// Likewise, on work that a broadcast at run time would repeat. About as much
/// hides behind storing an element.
static constexpr int64_t kBroadcastBudget = 12;

/// Likewise, on each tap of a window, so that it can read bytes. Such a kernel
/// waits for the cache rather than for its arithmetic.
static constexpr int64_t kWideningBudget = 4;

/// A formula that costs more needs the elements along its unrolled axes to
/// share their work.
static constexpr int64_t kMaxUnsharedCost = 16;

/// Limits on a fused kernel, which bound compile time and register pressure.
static constexpr size_t kMaxOps = 768;
static constexpr size_t kMaxLoops = 4;
static constexpr size_t kMaxTensors = 32;

static size_t countOps(FormulaOp kernel) {
  size_t count = 0;
  kernel.getBody()->walk([&](Operation *) { ++count; });
  return count;
}

static size_t countTensors(ArrayRef<FormulaOp> kernels) {
  DenseSet<Value> tensors;
  for (FormulaOp kernel : kernels)
    for (tensor::ExtractOp read : getReads(kernel))
      tensors.insert(read.getTensor());
  return tensors.size();
}

/// Returns true for a kernel that only renumbers elements, or is one value.
static bool isView(FormulaOp kernel) {
  if (getArithmeticCost(*kernel.getBody()) > 0 || getReads(kernel).size() > 1)
    return false;
  return llvm::none_of(*kernel.getBody(),
                       [](Operation &op) { return op.getNumRegions() > 0; });
}

/// Returns true for a view with a constant around it, which may widen floats.
static bool isPaddedView(FormulaOp kernel) {
  auto isPlumbing = [](Operation *op) {
    bool isTest = llvm::all_of(op->getResultTypes(), [](Type type) {
      return type.isIndex() || type.isInteger(1);
    });
    return isTest || isa<arith::ConstantOp, arith::ExtFOp, scf::IfOp,
                         tensor::ExtractOp, UnrealizedConversionCastOp>(op)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  };
  return llvm::hasSingleElement(kernel.getOps<scf::IfOp>()) &&
         llvm::hasSingleElement(getReads(kernel)) &&
         !kernel.getBody()->walk(isPlumbing).wasInterrupted();
}

/// Returns true if the test of a padded view is decided by the outermost of
/// three or more loops around `read`, which can then skip the padding.
static bool padsOuterLoopOnly(FormulaOp producer, tensor::ExtractOp read) {
  Block &body = *read->getParentOfType<FormulaOp>().getBody();
  SmallVector<LoopAxis> loops = getEnclosingAxes(read, body);
  Value test = (*producer.getOps<scf::IfOp>().begin()).getCondition();
  auto decides = [&](LoopAxis loop) {
    return llvm::any_of(
        producer.getBody()->getArguments(), [&](BlockArgument index) {
          return Variation(*producer.getBody(), index).dependsOnIndex(test) &&
                 Variation(body, loop.index)
                     .dependsOnIndex(read.getIndices()[index.getArgNumber()]);
        });
  };
  return loops.size() >= 3 && isa<FloatType>(read.getType()) &&
         decides(loops.front()) &&
         llvm::none_of(llvm::drop_begin(loops), decides);
}

/// Returns true if a kernel with loops stays as easy to tile when it is
/// computed at `read`: each index is one of the consumer's, or two are the
/// group of one and its place there.
static bool keepsLoopsTileable(FormulaOp producer, tensor::ExtractOp read,
                               FormulaOp consumer) {
  if (read->getParentOp() != consumer ||
      getLoops(*producer.getBody()).size() +
              getLoops(*consumer.getBody()).size() >
          kMaxLoops)
    return false;
  auto isPlain = [&](Value index) {
    return getAxisOfIndex(consumer, index) || matchPattern(index, m_Constant());
  };
  auto isSplit = [&](Value outer, Value inner) {
    auto group = outer.getDefiningOp<arith::DivUIOp>();
    auto place = inner.getDefiningOp<arith::RemUIOp>();
    return group && place && group.getLhs() == place.getLhs() &&
           llvm::all_of(group->getOperands(), isPlain) &&
           isEqualConstantIntOrValue(group.getRhs(), place.getRhs());
  };
  for (ValueRange indices = read.getIndices(); !indices.empty();) {
    size_t taken =
        indices.size() > 1 && isSplit(indices[0], indices[1]) ? 2 : 1;
    if (taken == 1 && !isPlain(indices.front()))
      return false;
    indices = indices.drop_front(taken);
  }
  return true;
}

/// Returns true for a conversion of another kernel's numbers to fewer bits.
static bool narrowsKernel(FormulaOp kernel) {
  auto getBits = [](Type type) {
    return type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64;
  };
  unsigned bits = getBits(kernel.getType().getElementType());
  return bits > 1 && bits < 32 &&
         llvm::any_of(
             getReads(kernel),
             [&](tensor::ExtractOp read) {
               return read.getTensor().getDefiningOp<FormulaOp>() &&
                      getBits(read.getType()) > bits;
             });
}

/// Returns true if a kernel, with those that it reads, makes wider numbers of
/// bytes in at most `budget` instructions.
static bool widensBytes(FormulaOp kernel, int64_t budget = kWideningBudget) {
  budget -= std::max<int64_t>(getArithmeticCost(*kernel.getBody()), 1);
  auto reads =
      llvm::filter_to_vector(getReads(kernel), [](tensor::ExtractOp read) {
        return !read.getIndices().empty();
      });
  if (budget < 0 || reads.size() != 1 ||
      reads.front()->getParentOp() != kernel ||
      !llvm::equal(reads.front().getIndices(),
                   kernel.getBody()->getArguments()) ||
      kernel.getType().getElementType().isInteger(8))
    return false;
  auto source = reads.front().getTensor().getDefiningOp<FormulaOp>();
  return reads.front().getType().isInteger(8) ||
         (source && widensBytes(source, budget));
}

/// Returns true if the consumer runs more often than the producer.
static bool isInDeeperLoop(FormulaOp producer, FormulaOp consumer) {
  return consumer->getParentOfType<LoopLikeOpInterface>() !=
         producer->getParentOfType<LoopLikeOpInterface>();
}

static void inlineAt(tensor::ExtractOp read, FormulaOp producer) {
  auto consumer = read->getParentOfType<FormulaOp>();
  // Errors, remarks and profiles name the costly op first.
  SmallVector<Location> sources = {consumer.getLoc(), producer.getLoc()};
  if (hasLoops(*producer.getBody()))
    std::swap(sources.front(), sources.back());
  consumer->setLoc(FusedLoc::get(consumer.getContext(), sources));
  OpBuilder builder(read);
  read.replaceAllUsesWith(inlineElement(builder, producer, read.getIndices()));
  read.erase();
}

namespace {

class Fusion {
public:
  void visit(FormulaOp producer) {
    if (isView(producer) || isWidenedView(producer))
      inlineIntoAttentions(producer);
    SmallVector<tensor::ExtractOp> reads = getDistinctReads(producer);
    bool isInlined = isView(producer) || shouldInline(producer, reads);
    // A padded copy is cheap beside a dense convolution, and keeps its inner
    // loop free of tests. Other windows do too little per element to afford it.
    bool suitsWindows = !isInlined && widensBytes(producer);
    bool pads = !isInlined && isPaddedView(producer);
    for (tensor::ExtractOp read : reads)
      if (isInlined ||
          ((pads || suitsWindows) &&
           isUnsharedWindow(read, read->getParentOfType<FormulaOp>())) ||
          (pads && padsOuterLoopOnly(producer, read)))
        inlineAt(read, producer);
    if (producer.use_empty())
      producer.erase();
  }

private:
  bool shouldInline(FormulaOp producer, ArrayRef<tensor::ExtractOp> reads) {
    int64_t cost = getArithmeticCost(*producer.getBody());
    if (reads.empty() || !producer.getResult().hasNUses(reads.size()) ||
        (!producer.getUnrolledAxes().empty() && cost > kMaxUnsharedCost))
      return false;
    auto consumer = reads.front()->getParentOfType<FormulaOp>();
    if (isInDeeperLoop(producer, consumer) ||
        countOps(consumer) + reads.size() * countOps(producer) > kMaxOps ||
        countTensors({producer, consumer}) > kMaxTensors)
      return false;

    int64_t evaluations = 0;
    Spending spent = spending.lookup(consumer);
    for (tensor::ExtractOp read : reads) {
      if (!consumer->isAncestor(read))
        return false;
      // A product cannot follow into a branch, and would store its wide sums.
      if (read->getParentOp() != consumer && narrowsKernel(producer))
        return false;
      evaluations += countVisits(read, consumer);
      if (mayBeBroadcast(read, consumer))
        spent.underBroadcasts += cost;
    }
    spent.repeated += (evaluations - 1) * cost;
    bool repeats = hasLoops(*producer.getBody());
    if (evaluations > (repeats ? 1 : kMaxEvaluations) ||
        spent.repeated > kRecomputeBudget)
      return false;
    if (spent.underBroadcasts > kBroadcastBudget) {
      emitRemark(producer.getLoc(),
                 "the result is stored rather than fused into its reader, "
                 "whose sizes may broadcast it at run time");
      return false;
    }
    if (repeats && !keepsLoopsTileable(producer, reads.front(), consumer))
      return false;
    spending[consumer] = spent;
    return true;
  }

  struct Spending {
    int64_t repeated = 0;
    int64_t underBroadcasts = 0;
  };
  DenseMap<Operation *, Spending> spending;
};

struct FuseKernelsPass final : dyn::impl::FuseKernelsPassBase<FuseKernelsPass> {
  void runOnOperation() override {
    Fusion fusion;
    std::vector<FormulaOp> kernels = collectKernels(getOperation());
    for (FormulaOp kernel : llvm::reverse(kernels))
      if (!kernel.getSchedule())
        fusion.visit(kernel);
    finishAttentions(getOperation());
  }
};

} // namespace
