//===- Selections.cpp -----------------------------------------------------===//
//
// Top-k, nonzero, unique and NMS as loops over tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Expansions.h"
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

namespace {
/// The first `count` elements of a tensor of indices.
struct IndexList {
  /// Returns the element that `sortBest` has put in a place, counted from 0.
  Value getBest(LoopBuilder &builder, Value place) const {
    return builder.readIndex(indices,
                             builder.subtract(builder.add(count, -1), place));
  }

  Value indices;
  Value count;
};

/// Says whether the first index is strictly better than the second.
using Order = function_ref<Value(Value, Value)>;
} // namespace

/// Lists the indices below `end` that pass.
static IndexList filter(LoopBuilder &builder, Value end,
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

/// Sorts the `k` best of a list, ties by lower index, in O(count + k log count)
/// steps. One loop builds a heap and then takes its top `k` times.
static IndexList sortBest(LoopBuilder &builder, IndexList list, Value k,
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

namespace {
struct Box {
  Box(LoopBuilder &builder, Value boxes, Value batch, Value index,
      bool isCentered) {
    auto read = [&](int64_t field) {
      return builder.read(boxes, {batch, index, builder.getIndex(field)});
    };
    for (int axis : {0, 1}) {
      Value first = read(axis);
      Value second = read(axis + 2);
      if (isCentered) {
        Value half = builder.make<arith::MulFOp>(
            second,
            builder.make<arith::ConstantOp>(builder.getF32FloatAttr(0.5)));
        low[axis] = builder.make<arith::SubFOp>(first, half);
        high[axis] = builder.make<arith::AddFOp>(first, half);
      } else {
        low[axis] = builder.make<arith::MinimumFOp>(first, second);
        high[axis] = builder.make<arith::MaximumFOp>(first, second);
      }
    }
    area = builder.make<arith::MulFOp>(
        builder.make<arith::SubFOp>(high[0], low[0]),
        builder.make<arith::SubFOp>(high[1], low[1]));
  }

  Value getIoU(LoopBuilder &builder, const Box &other) const {
    Value zero = builder.make<arith::ConstantOp>(builder.getF32FloatAttr(0));
    auto getOverlap = [&](int axis) {
      Value end = builder.make<arith::MinimumFOp>(high[axis], other.high[axis]);
      Value begin = builder.make<arith::MaximumFOp>(low[axis], other.low[axis]);
      return builder.make<arith::MaximumFOp>(
          builder.make<arith::SubFOp>(end, begin), zero);
    };
    Value width = getOverlap(0);
    Value shared = builder.make<arith::MulFOp>(width, getOverlap(1));
    Value both = builder.make<arith::AddFOp>(area, other.area);
    return builder.make<arith::DivFOp>(
        shared, builder.make<arith::SubFOp>(both, shared));
  }

  std::array<Value, 2> low;
  std::array<Value, 2> high;
  Value area;
};
} // namespace

Values dyn::expandNMS(LoopBuilder &builder, const RuntimeCall &call) {
  Value scores = call[1];
  Value threshold = call[3];
  auto compare = [&](FloatRelation relation, Value lhs, Value rhs) {
    return builder.make<arith::CmpFOp>(relation, lhs, rhs);
  };
  auto getFloat = [&](float value) {
    return builder.make<arith::ConstantOp>(builder.getF32FloatAttr(value));
  };
  Value isPositive = compare(FloatRelation::OGE, threshold, getFloat(0));
  builder.require(builder.both(isPositive, compare(FloatRelation::OLE,
                                                   threshold, getFloat(1))),
                  "the IoU threshold must lie between 0 and 1");
  Values sizes = builder.getSizes(scores);
  Value zero = builder.getIndex(0);
  Value limit = builder.make<arith::MinSIOp>(
      builder.make<arith::MaxSIOp>(call[2], zero), sizes[2]);
  Type wide = builder.getI64Type();

  // Carries the rows that are selected, and their number.
  auto selectLine = [&](ValueRange line, ValueRange before) {
    Value batch = line[0];
    auto getScore = [&](Value index) {
      return builder.read(scores, {batch, line[1], index});
    };
    IndexList passing = filter(builder, sizes[2], [&](Value index) {
      Value score = getScore(index);
      return call.getConstant(4) ? compare(FloatRelation::OGT, score, call[5])
                                 : compare(FloatRelation::ORD, score, score);
    });
    IndexList sorted =
        sortBest(builder, passing, passing.count, [&](Value lhs, Value rhs) {
          Value left = getScore(lhs);
          return compare(FloatRelation::OGT, left, getScore(rhs));
        });
    auto isSuppressed = [&](Value index, ValueRange selected) {
      Box box(builder, call[0], batch, index, call.getConstant(8));
      auto test = [&](Value row, ValueRange carried) -> Values {
        Value rival =
            builder.readIndex(selected[0], {row, builder.getIndex(2)});
        Box other(builder, call[0], batch, rival, call.getConstant(8));
        Value hits =
            compare(FloatRelation::OGT, box.getIoU(builder, other), threshold);
        if (call.getConstant(6)) {
          Value label = builder.read(call[7], {batch, index});
          hits = builder.both(
              hits,
              builder.isEqual(label, builder.read(call[7], {batch, rival})));
        }
        return {builder.either(hits, carried.front())};
      };
      return builder
          .forEach(before[1], selected[1], builder.getBool(false), test)
          .front();
    };
    Value end = builder.add(before[1], limit);
    auto visit = [&](Value place, ValueRange selected) {
      return builder.updateIf(builder.isLess(selected[1], end), selected, [&] {
        Value index = sorted.getBest(builder, place);
        Value isKept = builder.negate(isSuppressed(index, selected));
        Value rows = selected[0];
        for (auto [column, field] :
             llvm::enumerate(Values{batch, line[1], index}))
          rows = builder.write(
              field, rows,
              {selected[1], builder.getIndex(static_cast<int64_t>(column))});
        return Values{rows, builder.countIf(isKept, selected[1])};
      });
    };
    return builder.forEach(sorted.count, before, visit);
  };
  Value room = builder.buildEmpty(
      {builder.multiply({sizes[0], sizes[1], limit}), builder.getIndex(3)},
      wide);
  Values selected = builder.forEachPosition(ValueRange(sizes).drop_back(),
                                            {room, zero}, selectLine);
  return {builder.slice(selected[0], 0, zero, selected[1])};
}
