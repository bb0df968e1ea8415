//===- ChainLoops.cpp -----------------------------------------------------===//
//
// Shares the rows of a chain among threads, each of which has a slot of memory.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ChainLoops.h"
#include "Bands.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "Rings.h"
#include "Vectorize/VectorBuilder.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::dyn;

/// Lets the other threads make up for one that is held up.
static constexpr int64_t kMaxSharesPerThread = 16;

/// The words from one lock to the next, which keep them in cache lines of their
/// own.
static constexpr int64_t kLockPitch = 16;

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
  Value threads = dynrt::CallOp::create(host, host.getIndexType(),
                                        "thread_count", ValueRange())
                      .getResult(0);
  Value rounds =
      math.clamp(math.divide(rows, math.multiply(threads, wantedRows)), 1,
                 kMaxSharesPerThread);
  shares = math.minimum(math.multiply(threads, rounds), units);
  slots = math.minimum(threads, shares);
  Value words = math.multiply(
      math.minimum(math.subtract(rounds, math.constant(1)), math.constant(1)),
      math.multiply(slots, math.constant(kLockPitch)));
  locks =
      dynrt::CallOp::create(
          host, RankedTensorType::get(ShapedType::kDynamic, host.getI32Type()),
          "scratch_locks", words)
          .getResult(0);
}

void ChainLoops::allocate(ImplicitLocOpBuilder &host, const Stage &stage,
                          Value count) {
  IndexBuilder math(host);
  auto type =
      RankedTensorType::get(SmallVector<int64_t>(3, ShapedType::kDynamic),
                            stage.kernel.getType().getElementType());
  Value elements = countRowElements(math, stage);
  Value scratch = dynrt::CallOp::create(host, type, "scratch",
                                        ValueRange{slots, count, elements})
                      .getResult(0);
  stored[stage.kernel] = {&stage, stage.kernel.getSizes(), scratch};
}

/// Sets the lock of a slot to `value`, and returns what it was.
static Value exchangeLock(ImplicitLocOpBuilder &builder, Value locks,
                          Value slot, int64_t value) {
  IndexBuilder math(builder);
  return memref::AtomicRMWOp::create(
      builder, arith::AtomicRMWKind::assign,
      arith::ConstantIntOp::create(builder, value, 32), locks,
      math.multiply(slot, math.constant(kLockPitch)));
}

/// Takes the first free slot from `first` on. There is one for each thread.
static Value takeSlot(ImplicitLocOpBuilder &builder, Value locks, Value first,
                      Value count) {
  auto tryLock = [&](OpBuilder &nested, Location loc, ValueRange slot) {
    ImplicitLocOpBuilder inner(loc, nested);
    Value wasTaken = arith::TruncIOp::create(
        inner, inner.getI1Type(), exchangeLock(inner, locks, slot.front(), 1));
    scf::ConditionOp::create(inner, wasTaken, slot);
  };
  auto advance = [&](OpBuilder &nested, Location loc, ValueRange slot) {
    ImplicitLocOpBuilder inner(loc, nested);
    IndexBuilder math(inner);
    scf::YieldOp::create(
        inner, math.remainder(math.add(slot.front(), math.constant(1)), count));
  };
  return scf::WhileOp::create(builder, first.getType(), first, tryLock, advance)
      .getResult(0);
}

void ChainLoops::buildLoops(ImplicitLocOpBuilder &builder, Value part,
                            Value parts, Value lockBuffer,
                            function_ref<void()> buildStages) {
  IndexBuilder math(builder);
  auto [firstShare, endShare] = math.getShare(shares, part, parts);
  Value areShared =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ugt, shares, slots);
  auto lock = [&] {
    // A thread's parts are neighbours, so it mostly gets the slot in its cache.
    Value usual = math.divide(math.multiply(part, slots), parts);
    return SmallVector<Value>{takeSlot(builder, lockBuffer, usual, slots)};
  };
  auto unlock = [&] {
    exchangeLock(builder, lockBuffer, slot, 0);
    return SmallVector<Value>();
  };
  slot = buildIf(builder, areShared, builder.getIndexType(), lock,
                 [first = firstShare] { return SmallVector<Value>{first}; })
             .front();
  math.repeat(firstShare, endShare, math.constant(1),
              [&](Value share) { buildShare(builder, share, buildStages); });
  buildIf(builder, areShared, {}, unlock, [] { return SmallVector<Value>(); });
}
