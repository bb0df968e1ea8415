//===- ArrayCalls.cpp -----------------------------------------------------===//
//
// The runtime's functions on arrays as loops over tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ArrayBuilder.h"
#include "Expansions.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::dyn;
using Values = LoopBuilder::Values;

static Value getSame(Value row) { return row; }

namespace {
/// Builds the result of one call. Its methods are named after the callees.
class ArrayCall {
public:
  ArrayCall(LoopBuilder &builder, dynrt::CallOp op,
            ArrayRef<ValueRange> operands)
      : builder(builder), operands(operands), type(op.getType(0)),
        array(!operands.empty() && isa<ArrayType>(op.getOperand(0).getType())
                  ? ArrayBuilder(builder, operands.front())
                  : ArrayBuilder(builder, cast<ArrayType>(type))) {}

  Values keep() { return array.getValues(); }
  Values size() { return {array.getCount()}; }

  Values read() {
    Value row = array.resolve(get(1), array.getCount());
    return {array.readItem(row, withStaticSizes(array.getItemSizes(row)))};
  }

  Values append() {
    add(array.getCount(), get(1));
    return keep();
  }

  Values write() {
    array.overwrite(array.resolve(get(1), array.getCount()), get(2));
    return keep();
  }

  Values insert() {
    Value count = array.getCount();
    Value row = array.resolve(get(1), builder.add(count, 1));
    add(row, get(2));
    return keep();
  }

  Values erase() {
    Value row = array.resolve(get(1), array.getCount());
    array.setCount(builder.add(array.getCount(), -1));
    return edit(row, array.getCount(), [&](ArrayBuilder &edited, Value to) {
      edited.moveRow(builder.add(to, 1), to);
    });
  }

  Values stack() {
    if (!getConstant(2))
      requireItems(array.getCount());
    return join(array.getCount(), getConstant(1), /*isNewAxis=*/true, getSame);
  }

  Values concat() {
    requireItems(array.getCount());
    return join(array.getCount(), getConstant(1), /*isNewAxis=*/false, getSame);
  }

  Values gather() {
    Value count = builder.getSize(get(1), 0);
    requireItems(count);
    return join(count, 0, /*isNewAxis=*/true, [&](Value number) {
      return array.resolve(builder.readIndex(get(1), number), array.getCount());
    });
  }

  Values unstack() {
    int64_t axis = getConstant(1);
    Value count = builder.getSize(get(0), axis);
    array.setCount(count);
    return putSlices(get(0), axis, count, getSame);
  }

  Values split();
  Values scatter();

private:
  using RowMap = function_ref<Value(Value)>;

  Value get(unsigned position) const { return operands[position].front(); }
  int64_t getConstant(unsigned position) const {
    return *getConstantIntValue(get(position));
  }
  void requireItems(Value count) {
    builder.require(builder.isLess(builder.getIndex(0), count),
                    "cannot join a list of no tensors");
  }
  /// Replaces the sizes that the type of the result states.
  Values withStaticSizes(Values sizes) {
    for (auto [size, stated] :
         llvm::zip_equal(sizes, cast<ShapedType>(type).getShape()))
      if (ShapedType::isStatic(stated))
        size = builder.getIndex(stated);
    return sizes;
  }

  Values edit(Value begin, Value end,
              function_ref<void(ArrayBuilder &, Value)> step);
  void add(Value row, Value item);
  Values putSlices(Value whole, int64_t axis, Value rows, RowMap getRow);
  Values join(Value count, int64_t axis, bool isNewAxis, RowMap getRow);

  LoopBuilder &builder;
  ArrayRef<ValueRange> operands;
  Type type;
  ArrayBuilder array;
};
} // namespace

/// Builds a loop that edits the array within the room that it has.
Values ArrayCall::edit(Value begin, Value end,
                       function_ref<void(ArrayBuilder &, Value)> step) {
  return builder.forEach(begin, end, array.getValues(),
                         [&](Value index, ValueRange carried) {
                           ArrayBuilder edited(builder, carried);
                           step(edited, index);
                           return edited.getValues();
                         });
}

void ArrayCall::add(Value row, Value item) {
  Value count = array.getCount();
  Values sizes = builder.getSizes(item);
  array.setCount(builder.add(count, 1));
  array.reserve(array.getCount(), builder.multiply(sizes));
  if (row != count)
    array.setValues(edit(builder.getIndex(0), builder.subtract(count, row),
                         [&](ArrayBuilder &edited, Value number) {
                           Value to = builder.subtract(count, number);
                           edited.moveRow(builder.add(to, -1), to);
                         }));
  array.put(row, item, sizes);
}

/// Stores each slice of `whole`, without `axis`, in a table of `rows`.
Values ArrayCall::putSlices(Value whole, int64_t axis, Value rows,
                            RowMap getRow) {
  Values sizes = builder.getSizes(whole);
  array.reserve(rows, builder.multiply(sizes));
  Value count = sizes[axis];
  sizes.erase(sizes.begin() + axis);
  return edit(
      builder.getIndex(0), count, [&](ArrayBuilder &edited, Value number) {
        Value row = getRow(number);
        edited.put(row, builder.slice(whole, axis, number, builder.getIndex(1)),
                   sizes);
      });
}

Values ArrayCall::join(Value count, int64_t axis, bool isNewAxis,
                       RowMap getRow) {
  auto getSizes = [&](Value row) {
    Values sizes = array.getItemSizes(row);
    if (isNewAxis)
      sizes.insert(sizes.begin() + axis, builder.getIndex(1));
    return sizes;
  };
  Value zero = builder.getIndex(0);
  auto measure = [&](Value number, ValueRange joined) {
    Values sizes = getSizes(getRow(number));
    Value fits = builder.getBool(true);
    for (auto [other, size] : llvm::enumerate(sizes))
      if (static_cast<int64_t>(other) != axis)
        fits = builder.both(builder.isEqual(size, joined[other]), fits);
    builder.require(builder.either(builder.isEqual(number, zero), fits),
                    "cannot join items of different shapes");
    sizes[axis] = builder.add(sizes[axis], joined[axis]);
    return sizes;
  };
  Values sizes = withStaticSizes(builder.forEach(
      count, Values(cast<ShapedType>(type).getRank(), zero), measure));
  auto copy = [&](Value number, ValueRange carried) -> Values {
    Value row = getRow(number);
    Values part = sizes;
    part[axis] = getSizes(row)[axis];
    return {
        builder.place(array.readItem(row, part), carried[0], axis, carried[1]),
        builder.add(carried[1], part[axis])};
  };
  Value room = builder.buildEmpty(sizes, getElementTypeOrSelf(type));
  return {builder.forEach(count, {room, zero}, copy).front()};
}

Values ArrayCall::split() {
  Value whole = get(0);
  Value lengths = get(1);
  int64_t axis = getConstant(2);
  Values sizes = builder.getSizes(whole);
  Value size = sizes[axis];
  Value zero = builder.getIndex(0);
  Value common;
  if (cast<ShapedType>(lengths.getType()).getRank() == 0) {
    common = builder.readIndex(lengths, {});
    builder.require(builder.isLess(zero, common),
                    "the length of the pieces must be positive");
    common = builder.make<arith::MaxSIOp>(common, builder.getIndex(1));
  }
  Value count = common ? builder.make<arith::CeilDivUIOp>(size, common)
                       : builder.getSize(lengths, 0);
  array.setCount(count);
  array.reserve(count, builder.multiply(sizes));

  auto cut = [&](Value row, ValueRange carried) {
    Value start = carried.back();
    Value rest = builder.subtract(size, start);
    sizes[axis] = common ? builder.make<arith::MinSIOp>(common, rest)
                         : builder.readIndex(lengths, row);
    builder.require(
        builder.compare(LoopBuilder::Relation::ule, sizes[axis], rest),
        "the length of a piece is negative, or more than the axis has left");
    ArrayBuilder edited(builder, carried);
    edited.put(row, builder.slice(whole, axis, start, sizes[axis]), sizes);
    Values next = edited.getValues();
    next.push_back(builder.add(start, sizes[axis]));
    return next;
  };
  Values state = array.getValues();
  state.push_back(zero);
  state = builder.forEach(count, state, cut);
  builder.require(builder.isEqual(state.pop_back_val(), size),
                  "the lengths do not add up to the size of the axis");
  return state;
}

Values ArrayCall::scatter() {
  Value held = array.getCount();
  Value count = builder.getSize(get(1), 0);
  builder.require(builder.isEqual(count, builder.getSize(get(2), 0)),
                  "needs one position for each row of the values");
  Value end = builder.add(held, count);
  auto getRow = [&](Value number) {
    return array.resolve(builder.readIndex(get(1), number), end);
  };
  // Carries which new rows are written, how many, and the array's length.
  auto survey = [&](Value number, ValueRange carried) {
    Value row = getRow(number);
    Value isNew = builder.negate(builder.isLess(row, held));
    return builder.updateIf(isNew, carried, [&]() -> Values {
      Value place = builder.subtract(row, held);
      Value isFirst = builder.negate(builder.read(carried[0], place));
      return {builder.write(builder.getBool(true), carried[0], place),
              builder.countIf(isFirst, carried[1]),
              builder.make<arith::MaxSIOp>(builder.add(row, 1), carried[2])};
    });
  };
  Value none = builder.generate(count, builder.getI1Type(), [&](ValueRange) {
    return builder.getBool(false);
  });
  Values found = builder.forEach(count, {none, held, held}, survey);
  builder.require(builder.isEqual(found[1], found[2]),
                  "leaves a position of the list unwritten");
  ArrayBuilder grown(builder, putSlices(get(2), 0, found[2], getRow));
  grown.setCount(found[2]);
  return grown.getValues();
}

Values dyn::expandArrayCall(LoopBuilder &builder, dynrt::CallOp op,
                            ArrayRef<ValueRange> operands) {
  auto expand = llvm::StringSwitch<Values (ArrayCall::*)()>(op.getCallee())
                    .Cases({"array_create", "array_reserve"}, &ArrayCall::keep)
                    .Case("array_size", &ArrayCall::size)
                    .Case("array_read", &ArrayCall::read)
                    .Case("array_append", &ArrayCall::append)
                    .Case("array_write", &ArrayCall::write)
                    .Case("array_insert", &ArrayCall::insert)
                    .Case("array_erase", &ArrayCall::erase)
                    .Case("array_stack", &ArrayCall::stack)
                    .Case("array_concat", &ArrayCall::concat)
                    .Case("array_gather", &ArrayCall::gather)
                    .Case("array_unstack", &ArrayCall::unstack)
                    .Case("array_split", &ArrayCall::split)
                    .Case("array_scatter", &ArrayCall::scatter)
                    .Default(nullptr);
  if (!expand)
    return {};
  ArrayCall call(builder, op, operands);
  return (call.*expand)();
}
