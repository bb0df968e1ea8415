//===- NMS.cpp ------------------------------------------------------------===//
//
// Non-maximum suppression as loops over tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Expansions.h"
#include "IndexList.h"

using namespace mlir;
using namespace mlir::dyn;
using Values = LoopBuilder::Values;
using FloatRelation = arith::CmpFPredicate;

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
