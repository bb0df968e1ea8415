//===- Ranking.cpp --------------------------------------------------------===//
//
// Sorts by the leading digits of keys, which spares the branches that a
// comparison sort mispredicts.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Ranking.h"

#include <algorithm>
#include <array>
#include <numeric>

using namespace dyntensor;

/// Up to this many elements are quicker to compare.
static constexpr int64_t kFewElements = 16;
static constexpr int64_t kElementsWorthAPoll = 4096;
static constexpr int kMaxDigitBits = 10;

static int getBitWidth(uint64_t value) { return 64 - __builtin_clzll(value); }

void dyntensor::sortBest(Context &context, Ranked *elements, int64_t count,
                         int64_t k, Ranked *spare) {
  if (count <= kFewElements)
    return std::sort(elements, elements + count);
  if (count >= kElementsWorthAPoll && context.isStopping())
    return;
  uint64_t best = 0;
  uint64_t worst = UINT64_MAX;
  for (int64_t index = 0; index < count; ++index) {
    best = std::max(best, elements[index].key);
    worst = std::min(worst, elements[index].key);
  }
  if (best == worst) {
    if (!std::is_sorted(elements, elements + count))
      std::sort(elements, elements + count);
    return;
  }

  int digitBits = std::min(getBitWidth(count), kMaxDigitBits);
  int shift = std::max(getBitWidth(best - worst) - digitBits, 0);
  auto getBucket = [&](uint64_t key) { return (best - key) >> shift; };
  size_t buckets = getBucket(worst) + 1;
  // Each bucket's size, then its start, and after the distribution its end.
  std::array<uint32_t, 1 << kMaxDigitBits> bounds;
  std::fill_n(bounds.begin(), buckets, 0);
  for (int64_t index = 0; index < count; ++index)
    ++bounds[getBucket(elements[index].key)];
  std::exclusive_scan(bounds.begin(), bounds.begin() + buckets, bounds.begin(),
                      uint32_t(0));
  for (int64_t index = 0; index < count; ++index)
    spare[bounds[getBucket(elements[index].key)]++] = elements[index];

  int64_t begin = 0;
  for (size_t bucket = 0; begin < k; begin = bounds[bucket++])
    if (int64_t size = bounds[bucket] - begin; size > 1)
      sortBest(context, spare + begin, size, std::min(k - begin, size),
               elements + begin);
  std::copy_n(spare, k, elements);
}
