//===- Stores.cpp ---------------------------------------------------------===//
//
// Appends along any axis of a tensor, from one call to the next. A store is a
// tensor of which only the first `length` places on `axis` count. The rest is
// room.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <algorithm>
#include <cstring>

using namespace dyntensor;

/// What a thread copies at once.
static constexpr size_t kShareBytes = size_t(64) << 10;

/// A short store doubles. A long one grows by a quarter, which still moves each
/// place only a few times.
static int64_t getWantedRoom(int64_t length) {
  return std::max(std::clamp<int64_t>(length, 16, 256), length / 4);
}

static bool isEmpty(const Tensor &tensor) {
  const int64_t *end = tensor.shape + tensor.rank;
  return std::find(tensor.shape, end, 0) != end;
}

static Tensor withLength(Tensor tensor, int64_t axis, int64_t length) {
  tensor.shape[axis] = length;
  return tensor;
}

/// Copies the first `length` places on `axis` of `source` to those of `target`
/// from `offset` on.
static void copyPlaces(const char *site, const Tensor &source, int64_t axis,
                       int64_t length, const Tensor &target, int64_t offset) {
  if (length == 0 || isEmpty(source))
    return;
  size_t placeBytes =
      source.count(axis + 1, source.rank) * getByteSize(source.elementType);
  size_t runBytes = length * placeBytes;
  size_t total = source.count(0, axis) * runBytes;
  auto copyShare = [&](int64_t share) {
    size_t begin = share * kShareBytes;
    size_t left = std::min(total - begin, kShareBytes);
    size_t skipped = begin % runBytes;
    for (size_t run = begin / runBytes; left > 0; ++run, skipped = 0) {
      size_t bytes = std::min(runBytes - skipped, left);
      std::memcpy(
          target.as<char>() + (run * target.shape[axis] + offset) * placeBytes +
              skipped,
          source.as<char>() + run * source.shape[axis] * placeBytes + skipped,
          bytes);
      left -= bytes;
    }
  };
  runShares(site, static_cast<int64_t>((total - 1) / kShareBytes + 1),
            static_cast<int64_t>(total / sizeof(float)), copyShare);
}

/// Returns true if the places from `length` up to `newLength` exist, and are
/// now the caller's to fill. As no tensor sees them yet, it does not matter who
/// else refers to the store.
static bool claimRoom(const Tensor &store, int64_t axis, int64_t length,
                      int64_t newLength) {
  if (newLength > store.shape[axis])
    return false;
  if (!store.buffer) {
    const Loans *loans = Context::getCurrent().getLoans();
    return loans &&
           loans->claimRoom(loans->state, store.data, length, newLength);
  }
  size_t placeBytes = withLength(store, axis, 1).getBytes();
  if (store.buffer->usedBytes != length * placeBytes)
    return false;
  store.buffer->usedBytes = newLength * placeBytes;
  return true;
}

/// Gives `store` memory, with the room that the host allows the input `input`.
static void allocateStore(const char *site, Tensor &store, int64_t axis,
                          int64_t input) {
  Context &context = Context::getCurrent();
  size_t bytes = store.computeBytes(site);
  if (const Loans *loans = context.getLoans(); loans && bytes > 0) {
    int64_t length = store.shape[axis];
    size_t placeBytes = bytes / length;
    auto allowed = static_cast<int64_t>(
        loans->getSpareBytes(loans->state, input, bytes) / placeBytes);
    int64_t spare =
        std::min({getWantedRoom(length), allowed, kMaxAxisSize - length});
    if (Buffer *roomy = context.tryAllocate(bytes + spare * placeBytes)) {
      store.buffer = roomy;
      store.data = roomy->getData();
      store.shape[axis] += spare;
      return;
    }
  }
  context.allocate(site, store);
}

/// Consumes `store`, which stems from the input `input`. If it has to move, it
/// gets room for `finalLength` at least.
void dyntensor::dynrt_store_append(const char *site, const Tensor *store,
                                   int64_t axis, int64_t length,
                                   const Tensor *rows, int64_t finalLength,
                                   int64_t input, Tensor *result) {
  *result = *store;
  int64_t added = rows->shape[axis];
  if (added == 0)
    return;
  Context &context = Context::getCurrent();
  // No later call can use room, so the first rows are the result as they are.
  if (added == finalLength && !context.getLoans()) {
    *result = *rows;
    Context::retain(rows->buffer);
    return context.release(store->buffer);
  }
  if (!claimRoom(*store, axis, length, length + added)) {
    result->shape[axis] = finalLength;
    allocateStore(site, *result, axis, input);
    if (result->shape[axis] > length + added)
      result->buffer->usedBytes =
          withLength(*store, axis, length + added).getBytes();
    copyPlaces(site, *store, axis, length, *result, 0);
    context.release(store->buffer);
  }
  copyPlaces(site, *rows, axis, added, *result, length);
}

/// Consumes `store`, and returns it without its room. That takes a copy only if
/// there is room between its elements.
void dyntensor::dynrt_store_compact(const char *site, const Tensor *store,
                                    int64_t axis, int64_t length,
                                    Tensor *result) {
  *result = withLength(*store, axis, length);
  if (length == store->shape[axis] || isEmpty(*result) ||
      store->count(0, axis) == 1)
    return;
  Context &context = Context::getCurrent();
  context.allocate(site, *result);
  copyPlaces(site, *store, axis, length, *result, 0);
  context.release(store->buffer);
}
