//===- ArrayBuilder.h -----------------------------------------------------===//
//
// A tensor array as tensors and indices.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_ARRAYBUILDER_H
#define DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_ARRAYBUILDER_H

#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "LoopBuilder.h"

namespace mlir::dyn {

/// Reads and edits one array, whose items have a rank. Its two tensors have
/// room to spare and double when they are full, so that an append takes time in
/// proportion to its item.
class ArrayBuilder {
public:
  using Values = LoopBuilder::Values;

  /// Returns the types of the values that stand for an array.
  static SmallVector<Type> getTypes(ArrayType type);

  /// Starts an array without items.
  ArrayBuilder(LoopBuilder &builder, ArrayType type);
  ArrayBuilder(LoopBuilder &builder, ValueRange values) : builder(builder) {
    setValues(values);
  }

  Values getValues() const { return {elements, table, used, count}; }
  void setValues(ValueRange values) {
    elements = values[0];
    table = values[1];
    used = values[2];
    count = values[3];
  }
  Value getCount() const { return count; }
  void setCount(Value items) { count = items; }

  /// Requires `-count <= position < end`, and returns its row of the table.
  Value resolve(Value position, Value end);
  Values getItemSizes(Value row);
  /// Returns a copy of an item's elements, with the given sizes. A slice would
  /// keep bufferization from editing the array in place.
  Value readItem(Value row, ValueRange sizes);

  /// Makes room for `rows` items in all, and for `added` more elements.
  void reserve(Value rows, Value added);
  /// Stores an item of `sizes` in room that is reserved.
  void put(Value row, Value item, ValueRange sizes);
  /// Stores an item over the old one if it fits there, and else makes room.
  void overwrite(Value row, Value item);
  void moveRow(Value from, Value to);

private:
  int64_t getColumnCount() const;
  Value grow(Value tensor, Value needed);
  void store(Value row, Value offset, Value item, ValueRange sizes);

  LoopBuilder &builder;
  /// The elements of all items, of which the first `used` are taken.
  Value elements;
  /// For each of `count` items, its offset in `elements` and then its sizes.
  Value table;
  Value used;
  Value count;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CONVERSION_RUNTIMETOUPSTREAM_ARRAYBUILDER_H
