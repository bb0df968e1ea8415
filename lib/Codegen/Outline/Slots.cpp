//===- Slots.cpp ----------------------------------------------------------===//
//
// Memory for a kernel to work in, with a slot for each thread.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Slots.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "Vectorize/IndexBuilder.h"
#include "Vectorize/VectorBuilder.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::dyn;

/// The words from one lock to the next, which keep them in cache lines of their
/// own.
static constexpr int64_t kLockPitch = 16;

Value dyn::buildThreadCount(ImplicitLocOpBuilder &host) {
  return dynrt::CallOp::create(host, host.getIndexType(), "thread_count",
                               ValueRange())
      .getResult(0);
}

Value dyn::allocateScratch(ImplicitLocOpBuilder &host, Type elementType,
                           ValueRange sizes) {
  auto type = RankedTensorType::get(
      SmallVector<int64_t>(3, ShapedType::kDynamic), elementType);
  return dynrt::CallOp::create(host, type, "scratch", sizes).getResult(0);
}

Value dyn::allocateCounters(ImplicitLocOpBuilder &host, Value count) {
  auto type = RankedTensorType::get(ShapedType::kDynamic, host.getI32Type());
  return dynrt::CallOp::create(host, type, "scratch_locks", count).getResult(0);
}

Value dyn::allocateLocks(ImplicitLocOpBuilder &host, Value slots) {
  IndexBuilder math(host);
  return allocateCounters(host,
                          math.multiply(slots, math.constant(kLockPitch)));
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

void SlotPool::use(ImplicitLocOpBuilder &builder, Value users, Value user,
                   Value part, Value parts,
                   function_ref<void(Value)> body) const {
  IndexBuilder math(builder);
  Value areShared =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ugt, users, slots);
  auto lock = [&] {
    // A thread's parts are neighbours, so it mostly gets the slot in its cache.
    Value usual = math.divide(math.multiply(part, slots), parts);
    return SmallVector<Value>{takeSlot(builder, locks, usual, slots)};
  };
  Value slot = buildIf(builder, areShared, builder.getIndexType(), lock, [&] {
                 return SmallVector<Value>{user};
               }).front();
  body(slot);
  auto unlock = [&] {
    exchangeLock(builder, locks, slot, 0);
    return SmallVector<Value>();
  };
  buildIf(builder, areShared, {}, unlock, [] { return SmallVector<Value>(); });
}
