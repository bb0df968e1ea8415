//===- VectorCost.cpp -----------------------------------------------------===//
//
// Estimates what a formula costs per element, for each way to vectorise it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorCost.h"

#include "Analysis/Kernel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include "mlir/IR/Matchers.h"

#include <numeric>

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

bool dyn::canVectorize(Block &body, Variation &lanes) {
  auto isSupported = [&](Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return lanes.isUniform(loop.getLowerBound()) &&
             lanes.isUniform(loop.getUpperBound()) &&
             lanes.isUniform(loop.getStep());
    if (isRead(op) || op->hasTrait<OpTrait::IsTerminator>() ||
        isa<scf::IfOp, memref::StoreOp, UnrealizedConversionCastOp>(op))
      return true;
    if (llvm::all_of(op->getResults(),
                     [&](Value result) { return lanes.isUniform(result); }))
      return op->getNumRegions() == 0;
    return isa<linalg::IndexOp>(op) ||
           (op->hasTrait<OpTrait::Vectorizable>() && op->getNumResults() == 1);
  };
  return !body.walk([&](Operation *op) {
                return isSupported(op) ? WalkResult::advance()
                                       : WalkResult::interrupt();
              })
              .wasInterrupted();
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

bool dyn::vectorizesItself(scf::ForOp loop) {
  constexpr int64_t kFewSteps = 3;
  if (!matchReduction(loop) ||
      getStaticTripCount(loop).value_or(kAssumedSize) <= kFewSteps)
    return false;
  Variation lanes(*loop.getBody(), loop.getInductionVar());
  return canVectorize(*loop.getBody(), lanes);
}

unsigned dyn::getAccumulatorBits(Block &body) {
  unsigned bits = 0;
  body.walk([&](scf::ForOp loop) {
    for (Type type : loop.getResultTypes())
      bits = std::max(bits,
                      type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64);
  });
  return bits;
}

int64_t dyn::getGroupSize(Block &body, Value index) {
  constexpr int64_t kMinLanes = 4;
  if (!index)
    return 0;
  int64_t size = 0;
  for (Operation *user : index.getUsers()) {
    int64_t divisor = isa<arith::DivUIOp>(user)
                          ? getConstantIntValue(user->getOperand(1)).value_or(0)
                          : 0;
    if (divisor <= 0 || divisor % kMinLanes != 0)
      continue;
    Variation groups(body, user->getResult(0));
    if (llvm::any_of(getReadsInLoops(body), [&](Operation *read) {
          return !matchPattern(read->getOperand(0), m_Constant()) &&
                 groups.dependsOnIndex(read->getResult(0));
        }))
      size = std::gcd(size, divisor);
  }
  return size;
}

int64_t dyn::getUsableLanes(Block &body, Value index, const Target &target) {
  return std::gcd(target.getLanes(getAccumulatorBits(body)),
                  getGroupSize(body, index));
}

double dyn::getDefaultReadCost(Operation *read, Access access) {
  if (access.kind == Access::Kind::Transposed &&
      Kernel::match(read->getParentOp()) &&
      read->getBlock()->getOps<scf::ForOp>().empty())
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
    auto loop = dyn_cast<scf::ForOp>(op);
    int64_t steps = loop ? getStaticTripCount(loop).value_or(kAssumedSize) : 1;
    if (loop && loop.getNumResults() == 1 &&
        variation.isUniform(loop.getResult(0)) && vectorizesItself(loop)) {
      Variation own(*loop.getBody(), loop.getInductionVar());
      double vectors = static_cast<double>(steps) / getBusyLanes(steps, lanes);
      CostModel plain{lanes, getDefaultReadCost};
      return kHorizontalReductionCost +
             kUnsharedPenalty * vectors * plain.getCost(*loop.getBody(), own);
    }
    double cost = kArithmeticCost * static_cast<double>(getArithmeticCost(&op));
    if (auto branch = dyn_cast<scf::IfOp>(op);
        branch && !variation.isUniform(branch.getCondition()))
      cost += kLaneMaskCost;
    for (Region &region : op.getRegions())
      for (Block &block : region)
        cost += static_cast<double>(steps) * getCost(block, variation);
    return cost;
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
    bool isPerRow = llvm::none_of(op.getResults(), [&](Value result) {
      return variation.dependsOnIndex(result);
    });
    cost += model.getCost(op, variation) / (isPerRow ? rowLength : busyLanes);
  }
  return cost;
}
