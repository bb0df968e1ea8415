//===- ChainLoops.cpp -----------------------------------------------------===//
//
// Shares the rows of a chain among threads, each of which has a slot of memory.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ChainLoops.h"
#include "Bands.h"
#include "Rings.h"
#include "Slots.h"

using namespace mlir;
using namespace mlir::dyn;

/// Lets the other threads make up for one that is held up.
static constexpr int64_t kMaxSharesPerThread = 16;

std::unique_ptr<ChainLoops> ChainLoops::create(ImplicitLocOpBuilder &host,
                                               const Chain &chain) {
  if (chain.front().window)
    return std::make_unique<Rings>(host, chain);
  return std::make_unique<Bands>(host, chain);
}

ChainLoops::ChainLoops(ImplicitLocOpBuilder &host, const Chain &chain) {
  IndexBuilder math(host);
  SmallVector<OpFoldResult> sizes = chain.back().kernel.getSizes();
  rows = math.constant(1);
  for (int64_t axis : chain.back().rowAxes) {
    rowSizes.push_back(math.get(sizes[axis]));
    rows = math.multiply(rows, sizes[axis]);
  }
}

Value ChainLoops::countRowElements(IndexBuilder &math, const Stage &stage) {
  Value count = math.constant(1);
  for (auto [axis, size] : llvm::enumerate(stage.kernel.getSizes()))
    if (!llvm::is_contained(stage.rowAxes, static_cast<int64_t>(axis)))
      count = math.multiply(count, size);
  return count;
}

Value ChainLoops::countIfFilled(IndexBuilder &math, const Stage &stage) {
  Value count = math.constant(1);
  for (OpFoldResult size : stage.kernel.getSizes())
    count = math.minimum(count, size);
  return count;
}

void ChainLoops::splitIntoShares(ImplicitLocOpBuilder &host, Value units,
                                 Value wantedRows) {
  IndexBuilder math(host);
  Value threads = buildThreadCount(host);
  Value rounds =
      math.clamp(math.divide(rows, math.multiply(threads, wantedRows)), 1,
                 kMaxSharesPerThread);
  shares = math.minimum(math.multiply(threads, rounds), units);
  slots = math.minimum(threads, shares);
  Value areShared =
      math.minimum(math.subtract(rounds, math.constant(1)), math.constant(1));
  locks = allocateLocks(host, math.multiply(areShared, slots));
}

void ChainLoops::allocate(ImplicitLocOpBuilder &host, const Stage &stage,
                          Value count) {
  IndexBuilder math(host);

  Value elements = countRowElements(math, stage);
  Value scratch = allocateScratch(host, stage.kernel.getType().getElementType(),
                                  {slots, count, elements});
  stored[stage.kernel] = {&stage, stage.kernel.getSizes(), scratch};
}

void ChainLoops::buildLoops(ImplicitLocOpBuilder &builder, Value part,
                            Value parts, Value lockBuffer,
                            function_ref<void()> buildStages) {
  IndexBuilder math(builder);
  std::pair<Value, Value> own = math.getShare(shares, part, parts);
  SlotPool{lockBuffer, slots}.use(
      builder, shares, own.first, part, parts, [&](Value taken) {
        slot = taken;
        math.repeat(own.first, own.second, math.constant(1), [&](Value share) {
          buildShare(builder, share, buildStages);
        });
      });
}
