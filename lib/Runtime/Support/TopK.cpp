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
#include <cstring>

using namespace dyntensor;

/// The scalar operations that it costs to look at an element.
static constexpr int64_t kWorkPerElement = 4;
static constexpr int64_t kWorkWorthAPoll = int64_t(1) << 16;

namespace {
/// The elements along the axis at one position of the other axes.
template <typename Order>
struct Line {
  uint64_t getKey(int64_t index) const {
    uint64_t key = Order::getKey(elements[index * stride]);
    return wantsSmallest ? ~key : key;
  }

  /// Returns an index from `index` on, before which nothing is better than the
  /// element at `bar`. Most elements are not, and this tests them as vectors.
  int64_t skipWorse(int64_t index, int64_t bar) const {
    if (!std::is_same_v<Order, Float32Order> || stride != 1)
      return index;
    float sign = wantsSmallest ? -1 : 1;
    auto read = [&](int64_t at) {
      float value = 0;
      std::memcpy(&value, elements + at, sizeof(value));
      return sign * value;
    };
    for (float limit = read(bar); index + kBlock <= size; index += kBlock) {
      int worse = 0;
#pragma GCC unroll 1
      for (int lane = 0; lane < kBlock; ++lane)
        worse += read(index + lane) <= limit;
      if (worse != kBlock)
        break;
    }
    return index;
  }

  /// Leaves the `k` best, sorted, at the front of `best`, which has room for
  /// twice `capacity`. Whenever `capacity` are collected, the k-th of them
  /// becomes the bar for the rest.
  void select(Context &context, int64_t k, Ranked *best,
              int64_t capacity) const {
    int64_t count = capacity;
    for (int64_t index = 0; index < count; ++index)
      best[index] = {getKey(index), index};
    int64_t index = count;
    do {
      sortBest(context, best, count, k, best + capacity);
      Ranked bar = best[k - 1];
      for (count = k; index < size && count < capacity;) {
        index = skipWorse(index, bar.index);
        int64_t end =
            std::min({index + kBlock, index + capacity - count, size});
        for (; index < end; ++index) {
          best[count] = {getKey(index), index};
          count += best[count].key > bar.key;
        }
      }
    } while (count > k && !(size >= kWorkWorthAPoll && context.isStopping()));
  }

  static constexpr int kBlock = 32;

  const typename Order::Bits *elements;
  int64_t size;
  int64_t stride;
  bool wantsSmallest;
};
} // namespace

/// A result that is not wanted gets its shape, but no elements.
void dyntensor::dynrt_topk(const char *site, const Tensor *input, int64_t k,
                           int64_t axis, int64_t smallest, int64_t wantsValues,
                           int64_t wantsIndices, Tensor *values,
                           Tensor *indices) {
  Context &context = Context::getCurrent();
  for (Tensor *result : {values, indices}) {
    std::copy_n(input->shape, input->rank, result->shape);
    result->shape[axis] = k;
    result->buffer = nullptr;
    result->data = nullptr;
    if (result == values ? wantsValues : wantsIndices)
      context.allocate(site, *result);
  }
  if (values->count() == 0)
    return;

  int64_t size = input->shape[axis];
  int64_t stride = input->count(axis + 1, input->rank);
  int64_t lines = input->count(0, axis) * stride;
  int64_t capacity = std::min(size, 2 * k + 64);
  int64_t shares = std::min(context.getHost().threads, lines);
  Scratch<Ranked> scratch(site, shares * 2 * capacity);
  withOrder(input->elementType, [&](auto order) {
    using Bits = typename decltype(order)::Bits;
    auto selectLine = [&](int64_t number, Ranked *best) {
      int64_t outer = number / stride;
      int64_t inner = number % stride;
      Line<decltype(order)> line{input->as<Bits>() + outer * size * stride +
                                     inner,
                                 size, stride, smallest != 0};
      line.select(context, k, best, capacity);
      for (int64_t place = 0; place < k; ++place) {
        int64_t index = best[place].index;
        int64_t target = (outer * k + place) * stride + inner;
        if (wantsValues)
          values->as<Bits>()[target] = line.elements[index * stride];
        if (!wantsIndices)
          continue;
        if (indices->elementType == ElementType::Int32)
          indices->as<int32_t>()[target] = static_cast<int32_t>(index);
        else
          indices->as<int64_t>()[target] = index;
      }
    };
    int64_t lineWork = size * kWorkPerElement + k * kWorkPerRanked;
    runShares(site, shares, lines * lineWork, [&](int64_t share) {
      int64_t unpolled = 0;
      for (int64_t number = lines * share / shares;
           number < lines * (share + 1) / shares; ++number) {
        selectLine(number, &scratch[share * 2 * capacity]);
        unpolled += lineWork;
        if (unpolled < kWorkWorthAPoll)
          continue;
        if (context.isStopping())
          return;
        unpolled = 0;
      }
    });
  });
  context.poll(site);
}
