//===- Selections.cpp -----------------------------------------------------===//
//
// Top-k, nonzero and unique as loops over tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Expansions.h"
#include "IndexList.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using Values = LoopBuilder::Values;
using FloatRelation = arith::CmpFPredicate;

/// NaN is larger than any number.
static Value isGreater(LoopBuilder &builder, Value lhs, Value rhs,
                       bool isUnsigned) {
  if (!isa<FloatType>(lhs.getType()))
    return builder.compare(isUnsigned || lhs.getType().isInteger(1)
                               ? LoopBuilder::Relation::ugt
                               : LoopBuilder::Relation::sgt,
                           lhs, rhs);
  return builder.both(
      builder.make<arith::CmpFOp>(FloatRelation::UGT, lhs, rhs),
      builder.make<arith::CmpFOp>(FloatRelation::ORD, rhs, rhs));
}

static Value buildIota(LoopBuilder &builder, Value count) {
  return builder.generate(count, builder.getI64Type(),
                          [](ValueRange indices) { return indices.front(); });
}

Values dyn::expandTopK(LoopBuilder &builder, const RuntimeCall &call) {
  Value input = call[0];
  Value k = call[1];
  int64_t axis = call.getConstant(2);
  bool wantsSmallest = call.getConstant(3);
  Type indexType = call.getResultType(1).getElementType();
  Values sizes = builder.getSizes(input);
  Value length = std::exchange(sizes[axis], k);
  Values lines = sizes;
  lines.erase(lines.begin() + axis);

  auto selectLine = [&](ValueRange line, ValueRange carried) {
    auto locate = [&](Value index) {
      Values indices = line;
      indices.insert(indices.begin() + axis, index);
      return indices;
    };
    IndexList sorted = sortBest(
        builder, {buildIota(builder, length), length}, k,
        [&](Value lhs, Value rhs) {
          if (wantsSmallest)
            std::swap(lhs, rhs);
          Value left = builder.read(input, locate(lhs));
          return isGreater(builder, left, builder.read(input, locate(rhs)),
                           call.isUnsigned);
        });
    return builder.forEach(k, carried, [&](Value place, ValueRange result) {
      Value index =
          builder.toInteger(sorted.getBest(builder, place), indexType);
      return Values{builder.write(index, result.front(), locate(place))};
    });
  };
  Value indices =
      builder
          .forEachPosition(lines, builder.buildEmpty(sizes, indexType),
                           selectLine)
          .front();
  Value values = builder.generate(
      sizes, getElementTypeOrSelf(input), [&](ValueRange position) {
        Values source = position;
        source[axis] = builder.readIndex(indices, position);
        return builder.read(input, source);
      });
  return {values, indices};
}

Values dyn::expandNonZero(LoopBuilder &builder, const RuntimeCall &call) {
  Values sizes = builder.getSizes(call[0]);
  Value mask = builder.flatten(call[0]);
  IndexList found = filter(builder, builder.multiply(sizes), [&](Value index) {
    return builder.read(mask, index);
  });
  Value rank = builder.getIndex(static_cast<int64_t>(sizes.size()));
  auto getCoordinate = [&](ValueRange indices) {
    Value rest = builder.readIndex(found.indices, indices[1]);
    Value coordinate = rest;
    for (int64_t axis : llvm::reverse(llvm::seq<int64_t>(sizes.size()))) {
      // A division may be hoisted to where the tensor is empty.
      Value size =
          builder.make<arith::MaxSIOp>(sizes[axis], builder.getIndex(1));
      coordinate =
          builder.choose(builder.isEqual(indices[0], builder.getIndex(axis)),
                         builder.make<arith::RemUIOp>(rest, size), coordinate);
      rest = builder.make<arith::DivUIOp>(rest, size);
    }
    return builder.toInteger(coordinate, builder.getI64Type());
  };
  return {builder.generate({rank, found.count}, builder.getI64Type(),
                           getCoordinate)};
}

Values dyn::expandUnique(LoopBuilder &builder, const RuntimeCall &call) {
  Values sizes = builder.getSizes(call[0]);
  Value count = sizes.front();
  Value length = builder.multiply(ValueRange(sizes).drop_front());
  Value elements = builder.flatten(call[0]);
  Value zero = builder.getIndex(0);
  // Going backwards, the first column that differs has the last word.
  auto isSmaller = [&](Value lhs, Value rhs) {
    auto step = [&](Value number, ValueRange carried) -> Values {
      Value column = builder.subtract(builder.add(length, -1), number);
      auto read = [&](Value row) {
        return builder.read(elements,
                            builder.linearize({row, column}, {count, length}));
      };
      Value left = read(lhs);
      Value right = read(rhs);
      Value isLess = isGreater(builder, right, left, call.isUnsigned);
      return {builder.choose(isGreater(builder, left, right, call.isUnsigned),
                             builder.getBool(false),
                             builder.either(isLess, carried.front()))};
    };
    return builder.forEach(length, builder.getBool(false), step).front();
  };
  IndexList sorted =
      sortBest(builder, {buildIota(builder, count), count}, count, isSmaller);

  // The leader of a row is the first that equals it.
  auto findLeader = [&](Value place, ValueRange carried) -> Values {
    Value row = sorted.getBest(builder, place);
    Value isFirst = builder.isEqual(place, zero);
    Value leader = builder.choose(
        builder.either(isFirst, isSmaller(carried[1], row)), row, carried[1]);
    return {builder.write(leader, carried[0], row), leader};
  };
  Value leaders =
      builder
          .forEach(count,
                   {builder.buildEmpty(count, builder.getI64Type()), zero},
                   findLeader)
          .front();

  Type wide = builder.getI64Type();
  auto buildZeros = [&] {
    return builder.generate(
        count, wide, [&](ValueRange) { return builder.toInteger(zero, wide); });
  };
  // In either order, a leader comes before the rows that it leads.
  auto number = [&](Value place, ValueRange carried) -> Values {
    Value row = call.getConstant(1) ? sorted.getBest(builder, place) : place;
    Value leader = builder.readIndex(leaders, row);
    Value leads = builder.isEqual(leader, row);
    Value group = builder.choose(leads, carried[3],
                                 builder.readIndex(carried[1], leader));
    Value members = builder.add(builder.read(carried[2], group),
                                builder.toInteger(builder.getIndex(1), wide));
    return {builder.write(leader, carried[0], group),
            builder.write(group, carried[1], row),
            builder.write(members, carried[2], group),
            builder.countIf(leads, carried[3])};
  };
  Values lists = builder.forEach(
      count, {buildZeros(), buildZeros(), buildZeros(), zero}, number);
  return {builder.slice(lists[0], 0, zero, lists[3]), lists[1],
          builder.slice(lists[2], 0, zero, lists[3])};
}
