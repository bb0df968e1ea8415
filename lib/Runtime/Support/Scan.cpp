//===- Scan.cpp -----------------------------------------------------------===//
//
// Running sums, products and extremes along an axis.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Combiners.h"

#include <algorithm>

using namespace dyntensor;

/// Scans `size` rows of `length` elements, which lie `step` apart.
template <typename T, typename Combine>
static void scanRows(const T *source, T *target, int64_t size, int64_t length,
                     int64_t step, bool exclusive, T identity,
                     Combine combine) {
  for (int64_t index = 0; index < length; ++index)
    target[index] = exclusive ? identity : source[index];
  int64_t lag = exclusive ? step : 0;
  // Along the last axis, the total stays in a register.
  if (length == 1) {
    T total = *target;
    for (int64_t row = 1; row < size; ++row)
      target[row * step] = total = combine(total, source[row * step - lag]);
    return;
  }
  for (int64_t row = 1; row < size; ++row)
    for (int64_t index = row * step; index < row * step + length; ++index)
      target[index] = combine(target[index - step], source[index - lag]);
}

void dyntensor::dynrt_scan(const char *site, const Tensor *input,
                           Combiner combiner, int64_t axis, int64_t exclusive,
                           int64_t reverse, Tensor *result) {
  std::copy_n(input->shape, input->rank, result->shape);
  Context &context = Context::getCurrent();
  context.allocate(site, *result);
  int64_t count = input->count();
  int64_t size = input->shape[axis];
  int64_t length = input->count(axis + 1, input->rank);
  withCombiner(input->elementType, combiner, [&](auto identity, auto combine) {
    using T = decltype(identity);
    for (int64_t block = 0; block < count; block += size * length) {
      int64_t first = block + (reverse ? (size - 1) * length : 0);
      scanRows(input->as<T>() + first, result->as<T>() + first, size, length,
               reverse ? -length : length, exclusive, identity, combine);
      context.spend(site, size * length);
    }
  });
}
