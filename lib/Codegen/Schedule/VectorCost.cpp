//===- VectorCost.cpp -----------------------------------------------------===//
//
// Estimates what a formula costs per element, for each way to vectorise it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorCost.h"

#include "Analysis/Loops.h"
#include "Analysis/Work.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::dyn;

/// Costs are in vector loads.
static constexpr double kArithmeticCost = 0.5;
static constexpr double kUniformReadCost = 0.5;
static constexpr double kShuffledReadCost = 3;
static constexpr double kLaneMaskCost = 2;
static constexpr double kGatherCost = 12;
static constexpr double kHorizontalReductionCost = 12;
/// Loops across the lanes share loads among rows; a loop on its own cannot.
static constexpr double kUnsharedPenalty = 1.5;
/// The share of lanes that an axis of unknown size is assumed to fill.
static constexpr double kAssumedOccupancy = 0.8;

static Operation *findOp(Block &body, function_ref<bool(Operation *)> matches) {
  Operation *found = nullptr;
  body.walk([&](Operation *op) {
    if (!found && matches(op))
      found = op;
  });
  return found;
}

Operation *dyn::findUnevenLoop(Block &body, Variation &tile) {
  return findOp(body, [&](Operation *op) {
    auto contraction = dyn_cast<ContractOp>(op);
    return isLoop(op) &&
           llvm::any_of(contraction ? contraction.getSizes()
                                    : op->getOperands().take_front(3),
                        [&](Value bound) { return !tile.isUniform(bound); });
  });
}

Operation *dyn::findScalarOp(Block &body, Variation &lanes) {
  auto isSupported = [&](Operation *op) {
    if (isLoop(op) || (isRead(op) && !isa<kernel::ReadWordOp>(op)) ||
        op->hasTrait<OpTrait::IsTerminator>() ||
        isa<scf::IfOp, memref::StoreOp, UnrealizedConversionCastOp>(op))
      return true;
    if (llvm::all_of(op->getResults(),
                     [&](Value result) { return lanes.isUniform(result); }))
      return op->getNumRegions() == 0;
    return op->hasTrait<OpTrait::Vectorizable>() && op->getNumResults() == 1;
  };
  Operation *scalar = findOp(body, std::not_fn(isSupported));
  return scalar ? scalar : findUnevenLoop(body, lanes);
}

std::optional<vector::CombiningKind> dyn::matchReduction(scf::ForOp loop) {
  if (loop.getNumResults() != 1 || !loop.getRegionIterArg(0).hasOneUse() ||
      !loop.getInductionVar().getType().isIndex() ||
      !isOneInteger(loop.getStep()))
    return std::nullopt;
  Operation *combiner = *loop.getRegionIterArg(0).user_begin();
  if (combiner != loop.getYieldedValues().front().getDefiningOp() ||
      !combiner->hasOneUse() || loop.getResult(0).getType().isIndex())
    return std::nullopt;
  if (isa<arith::AddFOp, arith::MulFOp>(combiner) &&
      !bitEnumContainsAll(cast<arith::ArithFastMathInterface>(combiner)
                              .getFastMathFlagsAttr()
                              .getValue(),
                          arith::FastMathFlags::reassoc))
    return std::nullopt;
  return arith::getNeutralElement(combiner)
             ? linalg::getCombinerOpKind(combiner)
             : std::nullopt;
}

bool dyn::vectorizesItself(Operation *loop) {
  constexpr int64_t kFewSteps = 3;
  LoopAxis axis = getLoopAxes(loop).back();
  if (auto plain = dyn_cast<scf::ForOp>(loop);
      (plain && !matchReduction(plain)) || axis.estimateSize() <= kFewSteps)
    return false;
  Block &body = loop->getRegion(0).front();
  Variation lanes(body, axis.index);
  return canVectorize(body, lanes);
}

/// Returns the widest type that the loops of `body` carry, in bits.
static unsigned getAccumulatorBits(Block &body) {
  unsigned bits = 0;
  body.walk([&](Operation *op) {
    if (isLoop(op))
      for (Type type : op->getResultTypes())
        bits = std::max(bits, type.isIntOrFloat() ? type.getIntOrFloatBitWidth()
                                                  : 64);
  });
  return bits;
}

bool dyn::isOuterProduct(Block &body, Value index, int64_t columns) {
  Variation tile(body, index, columns);
  return llvm::any_of(body.getOps<ContractOp>(), [&](ContractOp contraction) {
    return tile.isUniform(contraction.getFactors()[0]) !=
           tile.isUniform(contraction.getFactors()[1]);
  });
}

int64_t dyn::getUsableLanes(Block &body, Value index, const Target &target) {
  constexpr int64_t kMinLanes = 4;
  int64_t most = target.getLanes(getAccumulatorBits(body));
  for (int64_t lanes = most; lanes >= kMinLanes; lanes /= 2)
    if (isOuterProduct(body, index, lanes))
      return lanes;
  return most;
}

double dyn::getDefaultReadCost(Operation *read, Access access) {
  if (access.kind == Access::Kind::Transposed &&
      isa<FormulaOp>(read->getParentOp()) &&
      getLoops(*read->getBlock()).empty())
    return kShuffledReadCost;
  if (access.kind == Access::Kind::Uniform)
    return kUniformReadCost;
  if (access.kind == Access::Kind::Strided)
    return kShuffledReadCost;
  return access.kind == Access::Kind::Contiguous ? 1 : kGatherCost;
}

/// Returns how many elements an instruction serves on average.
static double getBusyLanes(int64_t size, int64_t lanes) {
  if (ShapedType::isDynamic(size) || size == 0)
    return kAssumedOccupancy * static_cast<double>(lanes);
  return static_cast<double>(size) /
         static_cast<double>(llvm::divideCeil(size, lanes));
}

namespace {
struct CostModel {
  /// Returns the cost of running `op` once for all lanes.
  double getCost(Operation &op, Variation &variation) const {
    if (isRead(&op))
      return readCost(&op, Access::get(&op, variation));
    auto steps = static_cast<double>(estimateSteps(&op));
    double cost = kArithmeticCost * static_cast<double>(getArithmeticCost(&op));
    if (isLoop(&op) && op.getNumResults() == 1 &&
        variation.isUniform(op.getResult(0)) && vectorizesItself(&op)) {
      Block &body = op.getRegion(0).front();
      LoopAxis last = getLoopAxes(&op).back();
      Variation own(body, last.index);
      CostModel plain{lanes, getDefaultReadCost};
      return steps / static_cast<double>(last.estimateSize()) *
                 kHorizontalReductionCost +
             steps / getBusyLanes(last.estimateSize(), lanes) *
                 kUnsharedPenalty * (cost + plain.getCost(body, own));
    }
    if (auto branch = dyn_cast<scf::IfOp>(op);
        branch && !variation.isUniform(branch.getCondition()))
      cost += kLaneMaskCost;
    for (Region &region : op.getRegions())
      for (Block &block : region)
        cost += isRareArm(region) ? 0 : getCost(block, variation);
    return steps * cost;
  }

  double getCost(Block &block, Variation &variation) const {
    double cost = 0;
    for (Operation &op : block)
      cost += getCost(op, variation);
    return cost;
  }

  int64_t lanes;
  ReadCost readCost;
};
} // namespace

double dyn::estimateCost(Block &body, Value index, int64_t size,
                         const Target &target, ReadCost readCost) {
  int64_t lanes = getUsableLanes(body, index, target);
  // A packed panel is as wide as a tile, whatever that turns out to be.
  Variation variation(body, index, lanes);
  if (index && !canVectorize(body, variation))
    return std::numeric_limits<double>::infinity();
  double busyLanes = size == 1 ? 1 : getBusyLanes(size, lanes);
  double rowLength = static_cast<double>(
      ShapedType::isDynamic(size) ? kAssumedSize : std::max<int64_t>(size, 1));

  CostModel model{lanes, readCost};
  double cost = 1 / busyLanes;
  for (Operation &op : body) {
    bool isPerRow = !variation.dependsOnIndex(&op);
    cost += model.getCost(op, variation) / (isPerRow ? rowLength : busyLanes);
  }
  return cost;
}
