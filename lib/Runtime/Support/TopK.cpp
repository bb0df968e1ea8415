//===- TopK.cpp -----------------------------------------------------------===//
//
// Top-k by selection, in time linear in the axis.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Ranking.h"
#include "Scratch.h"

#include <algorithm>

using namespace dyntensor;

/// Leaves the `k` best of `size` keys, sorted, at the front of `best`. Whenever
/// `capacity` are collected, the k-th of them becomes the bar for the rest.
template <typename GetKey>
static void selectBest(int64_t size, int64_t k, Ranked *best, int64_t capacity,
                       GetKey getKey) {
  int64_t count = std::min(size, capacity);
  for (int64_t index = 0; index < count; ++index)
    best[index] = {getKey(index), index};
  for (int64_t index = count; count > k;) {
    std::nth_element(best, best + k - 1, best + count);
    uint64_t bar = best[k - 1].key;
    for (count = k; index < size && count < capacity; ++index)
      if (uint64_t key = getKey(index); key > bar)
        best[count++] = {key, index};
  }
  std::sort(best, best + k);
}

/// A result that is not wanted gets its shape, but no elements.
DYNRT_API void dynrt_topk(const char *site, const Tensor *input, int64_t k,
                          int64_t axis, int64_t smallest, int64_t wantsValues,
                          int64_t wantsIndices, Tensor *values,
                          Tensor *indices) {
  for (Tensor *result : {values, indices}) {
    std::copy_n(input->shape, input->rank, result->shape);
    result->shape[axis] = k;
    result->buffer = nullptr;
    result->data = nullptr;
    if (result == values ? wantsValues : wantsIndices)
      Context::getCurrent().allocate(site, *result);
  }
  if (values->count() == 0)
    return;

  int64_t size = input->shape[axis];
  int64_t stride = input->count(axis + 1, input->rank);
  int64_t lines = input->count(0, axis) * stride;
  int64_t capacity = std::min(size, 2 * k + 16);
  Scratch<Ranked> best(site, capacity);
  uint64_t flip = smallest ? ~uint64_t(0) : 0;
  withOrder(input->elementType, [&](auto order) {
    using Bits = typename decltype(order)::Bits;
    for (int64_t line = 0; line < lines; ++line) {
      int64_t outer = line / stride;
      int64_t inner = line % stride;
      const Bits *source = input->as<Bits>() + outer * size * stride + inner;
      selectBest(size, k, best.data(), capacity, [&](int64_t index) {
        return order.getKey(source[index * stride]) ^ flip;
      });
      for (int64_t place = 0; place < k; ++place) {
        int64_t index = best[place].index;
        int64_t target = (outer * k + place) * stride + inner;
        if (wantsValues)
          values->as<Bits>()[target] = source[index * stride];
        if (!wantsIndices)
          continue;
        if (indices->elementType == ElementType::Int32)
          indices->as<int32_t>()[target] = static_cast<int32_t>(index);
        else
          indices->as<int64_t>()[target] = index;
      }
    }
  });
}
