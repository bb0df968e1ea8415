//===- Arrays.cpp ---------------------------------------------------------===//
//
// Tensor arrays. An array is a buffer of tensors, or null if it is empty. A
// tensor of unknown rank is an array of one.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <algorithm>
#include <cstring>

using namespace dyntensor;

static int64_t getSize(const Buffer *array) {
  return array ? array->itemCount : 0;
}

/// Consumes `array`, and returns one with the same items and room for
/// `capacity` that nothing else refers to.
static Buffer *makeWritable(const char *site, Buffer *array, int64_t capacity) {
  if (array && array->references == 1 &&
      array->getCapacity() >= capacity * sizeof(Tensor))
    return array;
  Context &context = Context::getCurrent();
  Buffer *copy = context.allocate(site, (2 * capacity - 1) * sizeof(Tensor));
  copy->itemCount = getSize(array);
  for (int64_t index = 0; index < copy->itemCount; ++index) {
    copy->getItems()[index] = array->getItems()[index];
    Context::retain(copy->getItems()[index].buffer);
  }
  context.release(array);
  return copy;
}

DYNRT_API void dynrt_array_create(const char *, Buffer **result) {
  *result = nullptr;
}

DYNRT_API void dynrt_array_size(const char *, Buffer *array, int64_t *result) {
  *result = getSize(array);
}

DYNRT_API void dynrt_array_append(const char *site, Buffer *array,
                                  const Tensor *item, Buffer **result) {
  array = makeWritable(site, array, getSize(array) + 1);
  Context::retain(item->buffer);
  array->getItems()[array->itemCount++] = *item;
  *result = array;
}

DYNRT_API void dynrt_array_read(const char *site, Buffer *array,
                                int64_t position, Tensor *result) {
  int64_t size = getSize(array);
  if (position < -size || position >= size)
    fail(site, "position " + std::to_string(position) +
                   " is out of range for a list of " + std::to_string(size));
  const Tensor &item =
      array->getItems()[position < 0 ? position + size : position];
  if (item.rank != result->rank)
    fail(site, "needs a tensor of rank " + std::to_string(result->rank) +
                   ", but has one of shape " + item.formatShape());
  Context::retain(item.buffer);
  *result = item;
}

/// Requires items that differ at most along `freeAxis`, and returns the first.
static const Tensor &requireJoinable(const char *site, Buffer *array,
                                     int64_t freeAxis) {
  if (getSize(array) == 0)
    fail(site, "cannot join a list of no tensors");
  const Tensor *items = array->getItems();
  for (int64_t index = 1; index < array->itemCount; ++index)
    for (int64_t axis = 0; axis < items->rank; ++axis)
      if (axis != freeAxis && items[index].shape[axis] != items->shape[axis])
        fail(site, "cannot join item " + std::to_string(index) + " of shape " +
                       items[index].formatShape() + " with item 0 of shape " +
                       items->formatShape());
  return *items;
}

/// Interleaves what the items hold from `axis` on.
static void join(const char *site, Buffer *array, int64_t axis,
                 Tensor &result) {
  Context::getCurrent().allocate(site, result);
  size_t elementBytes = getByteSize(result.elementType);
  int64_t rows = result.count() ? result.count(0, axis) : 0;
  char *target = result.as<char>();
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t index = 0; index < array->itemCount; ++index) {
      const Tensor &item = array->getItems()[index];
      size_t bytes = item.count(axis, item.rank) * elementBytes;
      target = std::copy_n(item.as<char>() + row * bytes, bytes, target);
    }
  }
}

DYNRT_API void dynrt_array_stack(const char *site, Buffer *array, int64_t axis,
                                 Tensor *result) {
  const Tensor &first = requireJoinable(site, array, /*freeAxis=*/-1);
  std::copy_n(first.shape, axis, result->shape);
  result->shape[axis] = array->itemCount;
  std::copy(first.shape + axis, first.shape + first.rank,
            result->shape + axis + 1);
  join(site, array, axis, *result);
}

DYNRT_API void dynrt_array_concat(const char *site, Buffer *array, int64_t axis,
                                  Tensor *result) {
  const Tensor &first = requireJoinable(site, array, axis);
  std::copy_n(first.shape, first.rank, result->shape);
  for (int64_t index = 1; index < array->itemCount; ++index)
    result->shape[axis] += array->getItems()[index].shape[axis];
  join(site, array, axis, *result);
}
