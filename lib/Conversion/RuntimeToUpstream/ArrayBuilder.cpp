//===- ArrayBuilder.cpp ---------------------------------------------------===//
//
// A tensor array as tensors and indices.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ArrayBuilder.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;
using Values = LoopBuilder::Values;

SmallVector<Type> ArrayBuilder::getTypes(ArrayType type) {
  TensorType item = type.getItemType();
  Type index = IndexType::get(type.getContext());
  return {RankedTensorType::get(ShapedType::kDynamic, item.getElementType()),
          RankedTensorType::get({ShapedType::kDynamic, 1 + item.getRank()},
                                IntegerType::get(type.getContext(), 64)),
          index, index};
}

ArrayBuilder::ArrayBuilder(LoopBuilder &builder, ArrayType type)
    : builder(builder), used(builder.getIndex(0)), count(used) {
  SmallVector<Type> types = getTypes(type);
  elements = tensor::EmptyOp::create(builder, types[0], used);
  table = tensor::EmptyOp::create(builder, types[1], count);
}

int64_t ArrayBuilder::getColumnCount() const {
  return cast<RankedTensorType>(table.getType()).getDimSize(1);
}

Value ArrayBuilder::resolve(Value position, Value end) {
  Value row = builder.choose(builder.isLess(position, builder.getIndex(0)),
                             builder.add(position, count), position);
  builder.require(builder.compare(LoopBuilder::Relation::ult, row, end),
                  "a position is out of range for its list");
  return row;
}

Values ArrayBuilder::getItemSizes(Value row) {
  return llvm::map_to_vector(
      llvm::seq<int64_t>(1, getColumnCount()), [&](int64_t column) {
        return builder.readIndex(table, {row, builder.getIndex(column)});
      });
}

Value ArrayBuilder::readItem(Value row, ValueRange sizes) {
  Value offset = builder.readIndex(table, {row, builder.getIndex(0)});
  return builder.generate(
      sizes, getElementTypeOrSelf(elements), [&](ValueRange indices) {
        return builder.read(
            elements, builder.add(offset, builder.linearize(indices, sizes)));
      });
}

Value ArrayBuilder::grow(Value tensor, Value needed) {
  Value room = builder.getSize(tensor, 0);
  auto copy = [&]() -> Values {
    Value larger = tensor::EmptyOp::create(builder, tensor.getType(),
                                           builder.add(needed, room));
    return {builder.place(tensor, larger, 0, builder.getIndex(0))};
  };
  return builder.updateIf(builder.isLess(room, needed), tensor, copy).front();
}

void ArrayBuilder::reserve(Value rows, Value added) {
  table = grow(table, rows);
  elements = grow(elements, builder.add(used, added));
}

void ArrayBuilder::store(Value row, Value offset, Value item,
                         ValueRange sizes) {
  elements = builder.place(builder.flatten(item), elements, 0, offset);
  int64_t column = 0;
  table = builder.write(offset, table, {row, builder.getIndex(column)});
  for (Value size : sizes)
    table = builder.write(size, table, {row, builder.getIndex(++column)});
}

void ArrayBuilder::put(Value row, Value item, ValueRange sizes) {
  store(row, used, item, sizes);
  used = builder.add(used, builder.multiply(sizes));
}

void ArrayBuilder::overwrite(Value row, Value item) {
  Values sizes = builder.getSizes(item);
  Value length = builder.multiply(sizes);
  Value isLarger = builder.isLess(builder.multiply(getItemSizes(row)), length);
  Value offset = builder.choose(
      isLarger, used, builder.readIndex(table, {row, builder.getIndex(0)}));
  used = builder.choose(isLarger, builder.add(used, length), used);
  elements = grow(elements, used);
  store(row, offset, item, sizes);
}

void ArrayBuilder::moveRow(Value from, Value to) {
  for (int64_t number : llvm::seq(getColumnCount())) {
    Value column = builder.getIndex(number);
    table =
        builder.write(builder.read(table, {from, column}), table, {to, column});
  }
}
