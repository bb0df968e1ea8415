//===- ArrayJoins.cpp -----------------------------------------------------===//
//
// Joins the items of an array into a tensor, and cuts a tensor into items.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"

#include <algorithm>
#include <cstring>

using namespace dyntensor;

static int64_t getInteger(const Tensor &integers, int64_t index) {
  return integers.elementType == ElementType::Int32
             ? integers.as<int32_t>()[index]
             : integers.as<int64_t>()[index];
}

//===----------------------------------------------------------------------===//
// Joining
//===----------------------------------------------------------------------===//

/// Sets the shape of the join of the items along `axis`, which is new or
/// theirs.
static void setJoinedShape(const char *site, Buffer *array, int64_t axis,
                           bool isNewAxis, Tensor &result) {
  int64_t count = getItemCount(array);
  if (count == 0)
    fail(site, "cannot join a list of no tensors");
  const Tensor *items = array->getItems();
  const Tensor &first = *items;
  if (first.rank != result.rank - isNewAxis)
    fail(site, "needs items of rank " +
                   std::to_string(result.rank - isNewAxis) +
                   ", but has one of shape " + first.formatShape());
  auto getLength = [&](const Tensor &item) {
    return isNewAxis ? 1 : item.shape[axis];
  };

  // One tensor stands for all items of a packed array.
  int64_t length = getLength(first) * (array->isPacked ? count : 1);
  for (int64_t index = 1; index < array->itemCount; ++index) {
    const Tensor &item = items[index];
    bool fits = item.rank == first.rank;
    for (int64_t other = 0; fits && other < first.rank; ++other)
      fits = item.shape[other] == first.shape[other] ||
             (!isNewAxis && other == axis);
    if (!fits)
      fail(site, "cannot join item " + std::to_string(index) + " of shape " +
                     item.formatShape() + " with item 0 of shape " +
                     first.formatShape());
    length += getLength(item);
  }
  std::copy_n(first.shape, axis, result.shape);
  result.shape[axis] = length;
  std::copy(first.shape + axis + !isNewAxis, first.shape + first.rank,
            result.shape + axis + 1);
}

static void join(const char *site, Buffer *array, int64_t axis, bool isNewAxis,
                 Tensor &result) {
  setJoinedShape(site, array, axis, isNewAxis, result);
  size_t bytes = result.computeBytes(site);
  int64_t rows = result.count(0, axis);
  if (array->isPacked && rows == 1) {
    result.buffer = array->getItems()->buffer;
    result.data = array->getItems()->data;
    Context::retain(result.buffer);
    return;
  }

  Context &context = Context::getCurrent();
  context.allocate(site, result);
  // Narrow items fill a few rows at a time, which stay in the cache meanwhile.
  constexpr int64_t kRowsAtOnce = 64;
  for (int64_t first = 0; bytes > 0 && first < rows; first += kRowsAtOnce) {
    int64_t end = std::min(first + kRowsAtOnce, rows);
    char *target = result.as<char>();
    for (int64_t index = 0; index < getItemCount(array); ++index) {
      Tensor item = getItem(array, index);
      size_t rowBytes = item.getBytes() / rows;
      for (int64_t row = first; rowBytes > 0 && row < end; ++row)
        std::memcpy(target + row * (bytes / rows),
                    item.as<char>() + row * rowBytes, rowBytes);
      target += rowBytes;
      context.spend(site, item.count() / rows * (end - first));
    }
  }
}

void dyntensor::dynrt_array_stack(const char *site, Buffer *array, int64_t axis,
                                  int64_t allowsEmpty, Tensor *result) {
  if (allowsEmpty && getItemCount(array) == 0) {
    std::fill_n(result->shape, result->rank, 0);
    return Context::getCurrent().allocate(site, *result);
  }
  join(site, array, axis, /*isNewAxis=*/true, *result);
}

void dyntensor::dynrt_array_concat(const char *site, Buffer *array,
                                   int64_t axis, Tensor *result) {
  join(site, array, axis, /*isNewAxis=*/false, *result);
}

void dyntensor::dynrt_array_gather(const char *site, Buffer *array,
                                   const Tensor *positions, Tensor *result) {
  int64_t size = getItemCount(array);
  Buffer *picked = makeWritable(site, nullptr, positions->count());
  for (int64_t index = 0; index < positions->count(); ++index)
    picked = appendItem(
        site, picked,
        getItem(array, resolvePosition(site, getInteger(*positions, index),
                                       size, size)));
  join(site, picked, /*axis=*/0, /*isNewAxis=*/true, *result);
  Context::getCurrent().release(picked);
}

//===----------------------------------------------------------------------===//
// Cutting
//===----------------------------------------------------------------------===//

/// Returns a new reference to a range along an axis: a view if it is
/// contiguous.
static Tensor cut(const char *site, const Tensor &whole, int64_t axis,
                  int64_t start, int64_t length) {
  Tensor piece = whole;
  piece.shape[axis] = length;
  size_t stride =
      whole.count(axis + 1, whole.rank) * getByteSize(whole.elementType);
  int64_t rows = whole.count(0, axis);
  if (rows == 1) {
    piece.data = whole.as<char>() + start * stride;
    Context::retain(piece.buffer);
    return piece;
  }
  Context &context = Context::getCurrent();
  context.allocate(site, piece);
  context.spend(site, 1 + piece.count());
  size_t rowBytes = length * stride;
  for (int64_t row = 0; rowBytes > 0 && row < rows; ++row)
    std::memcpy(piece.as<char>() + row * rowBytes,
                whole.as<char>() + (row * whole.shape[axis] + start) * stride,
                rowBytes);
  return piece;
}

/// Returns a new reference to one slice, without its axis.
static Tensor cutSlice(const char *site, const Tensor &whole, int64_t axis,
                       int64_t index) {
  Tensor slice = cut(site, whole, axis, index, 1);
  std::copy(whole.shape + axis + 1, whole.shape + whole.rank,
            slice.shape + axis);
  --slice.rank;
  return slice;
}

void dyntensor::dynrt_array_unstack(const char *site, const Tensor *input,
                                    int64_t axis, Buffer **result) {
  int64_t count = input->shape[axis];
  if (count > 0 && input->count(0, axis) == 1) {
    Tensor first = cutSlice(site, *input, axis, 0);
    *result =
        createPacked(site, {first, first.getBytes(), count, /*expected=*/-1});
    return Context::getCurrent().release(first.buffer);
  }
  Buffer *array = *result = makeWritable(site, nullptr, count);
  for (; array->itemCount < count; ++array->itemCount)
    array->getItems()[array->itemCount] =
        cutSlice(site, *input, axis, array->itemCount);
}

/// Returns the number of pieces that `lengths` cuts an axis of `size` into.
static int64_t countPieces(const char *site, const Tensor &lengths,
                           int64_t size) {
  int64_t sum = 0;
  for (int64_t index = 0; index < lengths.count(); ++index) {
    int64_t length = getInteger(lengths, index);
    if (lengths.rank == 0 && length > 0)
      return size / length + (size % length != 0);
    if (lengths.rank == 0 || length < 0 || length > size)
      fail(site, "cannot cut a piece of length " + std::to_string(length) +
                     " from an axis of size " + std::to_string(size));
    sum += length;
  }
  if (sum != size)
    fail(site, "the lengths add up to " + std::to_string(sum) +
                   ", but the axis has size " + std::to_string(size));
  return lengths.count();
}

void dyntensor::dynrt_array_split(const char *site, const Tensor *input,
                                  const Tensor *lengths, int64_t axis,
                                  Buffer **result) {
  int64_t size = input->shape[axis];
  int64_t count = countPieces(site, *lengths, size);
  Buffer *array = *result = makeWritable(site, nullptr, count);
  for (int64_t start = 0; array->itemCount < count; ++array->itemCount) {
    int64_t length =
        std::min(getInteger(*lengths, lengths->rank ? array->itemCount : 0),
                 size - start);
    array->getItems()[array->itemCount] =
        cut(site, *input, axis, start, length);
    start += length;
  }
}

/// Consumes `array`.
void dyntensor::dynrt_array_scatter(const char *site, Buffer *array,
                                    const Tensor *positions,
                                    const Tensor *values, Buffer **result) {
  int64_t count = positions->count();
  if (count != values->shape[0])
    fail(site, "has " + std::to_string(count) +
                   " positions for values of shape " + values->formatShape());
  int64_t size = getItemCount(array);
  auto getIndex = [&](int64_t row) {
    return resolvePosition(site, getInteger(*positions, row), size,
                           size + count);
  };
  int64_t grown = size;
  for (int64_t row = 0; row < count; ++row)
    grown = std::max(grown, getIndex(row) + 1);

  *result = makeWritable(site, array, grown);
  Tensor *items = (*result)->getItems();
  constexpr int64_t kUnwritten = -1;
  std::fill(items + size, items + grown,
            Tensor{nullptr, nullptr, values->elementType, kUnwritten, {}});
  (*result)->itemCount = grown;
  for (int64_t row = 0; row < count; ++row) {
    Tensor &slot = items[getIndex(row)];
    Context::getCurrent().release(slot.buffer);
    slot = cutSlice(site, *values, /*axis=*/0, row);
  }
  for (int64_t index = size; index < grown; ++index)
    if (items[index].rank == kUnwritten)
      fail(site, "makes a list of " + std::to_string(grown) +
                     ", but leaves position " + std::to_string(index) +
                     " unwritten");
}
