//===- BlockSums.cpp ------------------------------------------------------===//
//
// Keeps long sums from drifting. Once a running sum is much larger than its
// terms, each addition drops their low bits, and for like terms always in the
// same direction.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BlockSums.h"

#include "Analysis/Loops.h"
#include "IndexBuilder.h"
#include "Schedule/VectorCost.h"
#include "TileEmitter.h"
#include "VectorBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::dyn;

/// How many terms one accumulator takes in a block. A sum that is at most twice
/// as long stays whole.
static constexpr int64_t kPlainTerms = 32;
static constexpr int64_t kProductTerms = 256;
static constexpr int64_t kConvolutionTerms = 4096;

/// Returns the loops from `outermost` down that pass on one accumulator, if the
/// last adds a float to it in an order that is free.
static SmallVector<scf::ForOp> matchSum(scf::ForOp outermost) {
  SmallVector<scf::ForOp> nest = {outermost};
  while (nest.back().getNumResults() == 1 &&
         isOneInteger(nest.back().getStep())) {
    scf::ForOp loop = nest.back();
    Value yielded = loop.getYieldedValues().front();
    if (yielded.getDefiningOp<arith::AddFOp>() && matchReduction(loop))
      return nest;
    auto inner = yielded.getDefiningOp<scf::ForOp>();
    if (!inner || !loop.getRegionIterArg(0).hasOneUse() ||
        !loop.getInductionVar().getType().isIndex() ||
        !llvm::equal(inner.getInitArgs(), loop.getRegionIterArgs()))
      break;
    nest.push_back(inner);
  }
  return {};
}

/// Makes the last of `nest` run `steps` at a time, and the loops around those
/// blocks carry their total in `totalType`.
static void splitIntoBlocks(ArrayRef<scf::ForOp> nest, int64_t steps,
                            Type totalType) {
  scf::ForOp outermost = nest.front();
  scf::ForOp loop = nest.back();
  Type type = loop.getResult(0).getType();
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  IndexBuilder math(builder);
  auto convert = [&](Value value, Type to) {
    return convertScalarToDtype(builder, builder.getLoc(), value, to,
                                /*isUnsignedCast=*/false);
  };

  std::optional<int64_t> length = getStaticTripCount(loop);
  Value end = loop.getUpperBound();
  Value stride = math.constant(steps);
  auto blocks = scf::ForOp::create(builder, loop.getLowerBound(), end, stride,
                                   loop.getInitArgs());
  loop->replaceAllUsesWith(blocks);
  builder.setInsertionPointToStart(blocks.getBody());
  Value first = blocks.getInductionVar();
  loop.setLowerBound(math.constant(0));
  loop.setUpperBound(length && *length % steps == 0
                         ? stride
                         : math.minimum(math.subtract(end, first), stride));
  loop.getInitArgsMutable().assign(buildZeros(builder, type));
  loop->moveBefore(blocks.getBody(), blocks.getBody()->end());

  for (scf::ForOp carrier :
       llvm::concat<const scf::ForOp>(nest.drop_back(), ArrayRef(blocks))) {
    carrier.getRegionIterArg(0).setType(totalType);
    carrier.getResult(0).setType(totalType);
  }
  Value total = arith::AddFOp::create(builder, blocks.getRegionIterArg(0),
                                      convert(loop.getResult(0), totalType));
  scf::YieldOp::create(builder, total);

  builder.setInsertionPointToStart(loop.getBody());
  auto index = arith::AddIOp::create(builder, first, loop.getInductionVar());
  loop.getInductionVar().replaceAllUsesExcept(index, index);

  if (totalType == type)
    return;
  if (outermost == loop)
    outermost = blocks;
  builder.setInsertionPoint(outermost);
  outermost.getInitArgsMutable().assign(
      convert(outermost.getInitArgs().front(), totalType));
  builder.setInsertionPointAfter(outermost);
  Value narrowed = convert(outermost.getResult(0), type);
  outermost.getResult(0).replaceAllUsesExcept(narrowed,
                                              narrowed.getDefiningOp());
}

/// Returns the steps of `loop`, or a bound on them for a window's loop that
/// skips its padding.
static uint64_t countSteps(scf::ForOp loop) {
  Value end = loop.getUpperBound();
  if (auto narrowed = end.getDefiningOp<arith::MinSIOp>())
    return getConstantIntValue(narrowed.getLhs()).value_or(INT64_MAX);
  return getStaticTripCount(loop).value_or(INT64_MAX);
}

/// Returns `most` steps, or somewhat fewer that divide those of `loop`. Blocks
/// of one length can be unrolled.
static int64_t chooseEvenBlock(scf::ForOp loop, int64_t most) {
  constexpr int64_t kGranule = 4;
  if (std::optional<int64_t> length = getStaticTripCount(loop))
    for (int64_t steps = most; 2 * steps > most; steps -= kGranule)
      if (*length % steps == 0)
        return steps;
  return most;
}

static void blockSum(ArrayRef<scf::ForOp> nest, Variation &columns,
                     const Target &target) {
  scf::ForOp innermost = nest.back();
  Value sum = innermost.getYieldedValues().front();
  Type totalType = Float64Type::get(sum.getContext());
  if (sum.getType().getIntOrFloatBitWidth() > 64)
    return;

  uint64_t limit = kPlainTerms;
  if (columns.isUniform(sum) && vectorizesItself(innermost)) {
    // Each lane of several vectors is an accumulator.
    int64_t steps = kPlainTerms / 2 * kReductionVectors *
                    target.getLanes(sum.getType().getIntOrFloatBitWidth());
    if (countSteps(innermost) > 2 * static_cast<uint64_t>(steps))
      return splitIntoBlocks(nest, steps, totalType);
    nest = nest.drop_back();
  } else if (llvm::any_of(sum.getDefiningOp()->getOperands(), [](Value term) {
               return term.getDefiningOp<arith::MulFOp>() &&
                      allowsContraction(term.getDefiningOp());
             })) {
    // A tile has too many accumulators to widen them.
    limit = nest.size() > 1 ? kConvolutionTerms : kProductTerms;
    totalType = sum.getType();
  }

  uint64_t terms = 1;
  for (scf::ForOp loop : nest)
    terms = llvm::SaturatingMultiply(terms, countSteps(loop));
  if (terms <= 2 * limit)
    return;
  for (; countSteps(nest.back()) <= limit; nest = nest.drop_back())
    limit /= countSteps(nest.back());
  splitIntoBlocks(nest,
                  chooseEvenBlock(nest.back(), static_cast<int64_t>(limit)),
                  totalType);
}

void dyn::blockSums(Block &body, Variation &columns, const Target &target) {
  for (scf::ForOp loop : llvm::to_vector(body.getOps<scf::ForOp>()))
    if (SmallVector<scf::ForOp> nest = matchSum(loop); !nest.empty())
      blockSum(nest, columns, target);
}
