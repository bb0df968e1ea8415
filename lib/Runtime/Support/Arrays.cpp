//===- Arrays.cpp ---------------------------------------------------------===//
//
// Reads and edits the items of tensor arrays. Each edit consumes its array.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"

#include "Growth.h"

#include <algorithm>

using namespace dyntensor;

Buffer *dyntensor::createPacked(const char *site, const PackedItems &items) {
  Buffer *array = Context::getCurrent().allocate(site, sizeof(PackedItems));
  array->isPacked = true;
  array->itemCount = 1;
  new (array->getData()) PackedItems(items);
  Context::retain(items.first.buffer);
  return array;
}

int64_t dyntensor::getItemCount(Buffer *array) {
  if (!array)
    return 0;
  return array->isPacked ? PackedItems::of(array).count : array->itemCount;
}

Tensor dyntensor::getItem(Buffer *array, int64_t index) {
  if (!array->isPacked)
    return array->getItems()[index];
  const PackedItems &items = PackedItems::of(array);
  Tensor item = items.first;
  item.data = item.as<char>() + index * items.itemBytes;
  return item;
}

int64_t dyntensor::resolvePosition(const char *site, int64_t position,
                                   int64_t size, int64_t end) {
  if (position < -size || position >= end)
    fail(site, "position " + std::to_string(position) +
                   " is out of range for a list of " + std::to_string(size));
  return position < 0 ? position + size : position;
}

Buffer *dyntensor::makeWritable(const char *site, Buffer *array,
                                int64_t capacity) {
  if (array && !array->isPacked && array->references == 1 &&
      array->getCapacity() >= capacity * sizeof(Tensor))
    return array;
  Context &context = Context::getCurrent();
  int64_t size = getItemCount(array);
  int64_t room = capacity > size ? capacity + size : size;
  Buffer *copy = context.allocate(site, room * sizeof(Tensor));
  copy->itemCount = size;
  for (int64_t index = 0; index < size; ++index) {
    copy->getItems()[index] = getItem(array, index);
    Context::retain(copy->getItems()[index].buffer);
  }
  context.release(array);
  return copy;
}

Buffer *dyntensor::appendItem(const char *site, Buffer *array,
                              const Tensor &item) {
  array = makeWritable(site, array, getItemCount(array) + 1);
  Context::retain(item.buffer);
  array->getItems()[array->itemCount++] = item;
  return array;
}

/// Adds an item of the shape of `item` to an array that is to stay packed, and
/// returns the room for its elements. Returns null for any other array.
static char *appendPacked(const char *site, Buffer *&array,
                          const Tensor &item) {
  if (!array || !array->isPacked)
    return nullptr;
  const PackedItems &old = PackedItems::of(array);
  if (old.expected < 0 ||
      (old.count > 0 &&
       !std::equal(item.shape, item.shape + item.rank, old.first.shape,
                   old.first.shape + old.first.rank)))
    return nullptr;
  if (array->references > 1) {
    Buffer *copy = createPacked(site, old);
    --array->references;
    array = copy;
  }

  PackedItems &items = PackedItems::of(array);
  if (items.count == 0) {
    items.itemBytes = item.computeBytes(site);
    items.first = item;
    items.first.buffer = nullptr;
  }
  size_t expected = 0;
  if (__builtin_mul_overflow(items.itemBytes, items.expected, &expected))
    expected = 0;
  return makeRoom(site, items.first, items.count++ * items.itemBytes,
                  items.itemBytes, expected);
}

static Buffer *appendOrPack(const char *site, Buffer *array,
                            const Tensor &item) {
  char *room = appendPacked(site, array, item);
  if (!room)
    return appendItem(site, array, item);
  std::copy_n(item.as<char>(), PackedItems::of(array).itemBytes, room);
  return array;
}

//===----------------------------------------------------------------------===//
// Entry points
//===----------------------------------------------------------------------===//

void dyntensor::dynrt_array_create(const char *, Buffer **result) {
  *result = nullptr;
}

void dyntensor::dynrt_array_size(const char *, Buffer *array, int64_t *result) {
  *result = getItemCount(array);
}

void dyntensor::dynrt_array_reserve(const char *site, Buffer *array,
                                    int64_t count, Buffer **result) {
  *result = array;
  int64_t size = getItemCount(array);
  // Packing a long array could be repeated, by a loop around this one.
  constexpr int64_t kMaxRepacked = 4;
  if (size > kMaxRepacked || (size > 0 && array->isPacked))
    return;
  int64_t expected = count > 0 && count <= kMaxAxisSize ? size + count : 0;
  *result = createPacked(site, {{}, 0, 0, expected});
  for (int64_t index = 0; index < size; ++index)
    *result = appendOrPack(site, *result, getItem(array, index));
  Context::getCurrent().release(array);
}

void dyntensor::dynrt_array_read(const char *site, Buffer *array,
                                 int64_t position, Tensor *result) {
  int64_t size = getItemCount(array);
  Tensor item = getItem(array, resolvePosition(site, position, size, size));
  if (item.rank != result->rank)
    fail(site, "needs a tensor of rank " + std::to_string(result->rank) +
                   ", but has one of shape " + item.formatShape());
  Context::retain(item.buffer);
  *result = item;
}

void dyntensor::dynrt_array_append(const char *site, Buffer *array,
                                   const Tensor *item, Buffer **result) {
  *result = appendOrPack(site, array, *item);
}

/// Appends `blank`, an item of the shape of `item` that the caller is to fill.
void dyntensor::dynrt_array_append_blank(const char *site, Buffer *array,
                                         const Tensor *item, Buffer **result,
                                         Tensor *blank) {
  std::copy_n(item->shape, item->rank, blank->shape);
  if (char *room = appendPacked(site, array, *item)) {
    blank->buffer = PackedItems::of(array).first.buffer;
    blank->data = room;
    Context::retain(blank->buffer);
    *result = array;
    return;
  }
  Context::getCurrent().allocate(site, *blank);
  *result = appendItem(site, array, *blank);
}

void dyntensor::dynrt_array_write(const char *site, Buffer *array,
                                  int64_t position, const Tensor *item,
                                  Buffer **result) {
  int64_t size = getItemCount(array);
  int64_t index = resolvePosition(site, position, size, size);
  *result = makeWritable(site, array, size);
  Tensor &slot = (*result)->getItems()[index];
  Context::retain(item->buffer);
  Context::getCurrent().release(slot.buffer);
  slot = *item;
}

void dyntensor::dynrt_array_insert(const char *site, Buffer *array,
                                   int64_t position, const Tensor *item,
                                   Buffer **result) {
  int64_t size = getItemCount(array);
  int64_t index = resolvePosition(site, position, size, size + 1);
  *result = appendItem(site, array, *item);
  Tensor *items = (*result)->getItems();
  std::rotate(items + index, items + size, items + size + 1);
}

void dyntensor::dynrt_array_erase(const char *site, Buffer *array,
                                  int64_t position, Buffer **result) {
  int64_t size = getItemCount(array);
  int64_t index = resolvePosition(site, position, size, size);
  *result = makeWritable(site, array, size);
  Tensor *items = (*result)->getItems();
  Context::getCurrent().release(items[index].buffer);
  std::copy(items + index + 1, items + size, items + index);
  --(*result)->itemCount;
}

//===----------------------------------------------------------------------===//
// The same for items of unknown rank
//===----------------------------------------------------------------------===//

void dyntensor::dynrt_rank_boxed(const char *, Buffer *box, int64_t *result) {
  *result = box->getItems()->rank;
}

void dyntensor::dynrt_dim_boxed(const char *site, Buffer *box, int64_t axis,
                                int64_t *result) {
  const Tensor &tensor = *box->getItems();
  if (axis < 0 || axis >= tensor.rank)
    fail(site, "axis " + std::to_string(axis) + " is out of range for rank " +
                   std::to_string(tensor.rank));
  *result = tensor.shape[axis];
}

void dyntensor::dynrt_array_read_boxed(const char *site, Buffer *array,
                                       int64_t position, Buffer **result) {
  int64_t size = getItemCount(array);
  *result =
      appendItem(site, nullptr,
                 getItem(array, resolvePosition(site, position, size, size)));
}

void dyntensor::dynrt_array_append_boxed(const char *site, Buffer *array,
                                         Buffer *box, Buffer **result) {
  dynrt_array_append(site, array, box->getItems(), result);
}

void dyntensor::dynrt_array_write_boxed(const char *site, Buffer *array,
                                        int64_t position, Buffer *box,
                                        Buffer **result) {
  dynrt_array_write(site, array, position, box->getItems(), result);
}

void dyntensor::dynrt_array_insert_boxed(const char *site, Buffer *array,
                                         int64_t position, Buffer *box,
                                         Buffer **result) {
  dynrt_array_insert(site, array, position, box->getItems(), result);
}
