//===- IndexList.cpp ------------------------------------------------------===//
//
// Filters and sorts lists of indices.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexList.h"

using namespace mlir;
using namespace mlir::dyn;
using Values = LoopBuilder::Values;

IndexList dyn::filter(LoopBuilder &builder, Value end,
                      function_ref<Value(Value)> passes) {
  Values list = builder.forEach(
      end, {builder.buildEmpty(end, builder.getI64Type()), builder.getIndex(0)},
      [&](Value index, ValueRange carried) -> Values {
        return {builder.write(index, carried[0], carried[1]),
                builder.countIf(passes(index), carried[1])};
      });
  return {list[0], list[1]};
}

static Value swap(LoopBuilder &builder, Value heap, Value lhs, Value rhs) {
  Value left = builder.read(heap, lhs);
  Value right = builder.read(heap, rhs);
  return builder.write(left, builder.write(right, heap, lhs), rhs);
}

/// Moves the element at `root` down to its place among the first `end`.
static Value siftDown(LoopBuilder &builder, Value heap, Value root, Value end,
                      Order isBefore) {
  auto getChild = [&](Value parent) {
    return builder.add(builder.add(parent, parent), 1);
  };
  auto step = [&](ValueRange carried) -> Values {
    Value parent = carried[1];
    auto chooseBetter = [&](Value lhs, Value rhs) {
      return builder.choose(isBefore(builder.readIndex(carried[2], lhs),
                                     builder.readIndex(carried[2], rhs)),
                            lhs, rhs);
    };
    Value left = getChild(parent);
    Value right = builder.make<arith::MinSIOp>(builder.add(left, 1),
                                               builder.add(end, -1));
    Value best = chooseBetter(chooseBetter(right, left), parent);
    return {builder.both(builder.isLess(parent, best),
                         builder.isLess(getChild(best), end)),
            best, swap(builder, carried[2], parent, best)};
  };
  return builder.repeat({builder.isLess(getChild(root), end), root, heap}, step)
      .back();
}

/// One loop builds a heap, and then takes its top `k` times.
IndexList dyn::sortBest(LoopBuilder &builder, IndexList list, Value k,
                        Order isBetter) {
  auto isBefore = [&](Value lhs, Value rhs) {
    Value isLower = builder.isLess(lhs, rhs);
    // The lower index goes first unless the higher is better.
    return builder.make<arith::XOrIOp>(
        isLower, isBetter(builder.choose(isLower, rhs, lhs),
                          builder.choose(isLower, lhs, rhs)));
  };
  Value zero = builder.getIndex(0);
  Value parents = builder.make<arith::DivUIOp>(list.count, builder.getIndex(2));
  auto step = [&](Value number, ValueRange carried) -> Values {
    Value isBuilding = builder.isLess(number, parents);
    Value remaining = builder.subtract(builder.add(parents, -1), number);
    Value end = builder.choose(isBuilding, list.count,
                               builder.add(list.count, remaining));
    Value heap = swap(builder, carried.front(), zero,
                      builder.choose(isBuilding, zero, end));
    return {siftDown(builder, heap, builder.choose(isBuilding, remaining, zero),
                     end, isBefore)};
  };
  return {builder.forEach(builder.add(parents, k), list.indices, step).front(),
          list.count};
}
