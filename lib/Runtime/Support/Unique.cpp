//===- Unique.cpp ---------------------------------------------------------===//
//
// Finds the distinct rows of a tensor by sorting them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Ranking.h"
#include "Scratch.h"

#include <algorithm>
#include <numeric>

using namespace dyntensor;

namespace {
/// Equal rows, as a range of the sorted ones.
struct Run {
  const int64_t *begin;
  const int64_t *end;
};
} // namespace

void dyntensor::dynrt_unique(const char *site, const Tensor *input,
                             int64_t sorted, Tensor *firsts, Tensor *inverse,
                             Tensor *counts) {
  Context &context = Context::getCurrent();
  int64_t size = input->shape[0];
  int64_t length = input->count(1, input->rank);
  Scratch<uint64_t> keys(site, size * length);
  withOrder(input->elementType, [&](auto order) {
    const auto *bits = input->as<typename decltype(order)::Bits>();
    std::transform(bits, bits + size * length, keys.data(), order.getKey);
  });
  // Returns a negative number if row `lhs` comes first, and 0 for equal rows.
  auto compare = [&](int64_t lhs, int64_t rhs) {
    context.spend(site, 1 + length);
    const uint64_t *row = keys.data() + lhs * length;
    auto [left, right] =
        std::mismatch(row, row + length, keys.data() + rhs * length);
    if (left == row + length)
      return 0;
    return *left < *right ? -1 : 1;
  };

  Scratch<int64_t> rows(site, size);
  int64_t *end = rows.data() + size;
  std::iota(rows.data(), end, 0);
  std::sort(rows.data(), end, [&](int64_t lhs, int64_t rhs) {
    int order = compare(lhs, rhs);
    return order ? order < 0 : lhs < rhs;
  });
  Scratch<Run> runs(site, size);
  int64_t count = 0;
  for (int64_t *begin = rows.data(); begin != end;) {
    int64_t *next = std::find_if(
        begin + 1, end, [&](int64_t row) { return compare(*begin, row) != 0; });
    runs[count++] = {begin, next};
    begin = next;
  }
  if (!sorted)
    std::sort(runs.data(), runs.data() + count, [&](Run lhs, Run rhs) {
      context.spend(site, 1);
      return *lhs.begin < *rhs.begin;
    });

  for (Tensor *result : {firsts, inverse, counts}) {
    result->shape[0] = result == inverse ? size : count;
    context.allocate(site, *result);
  }
  for (int64_t place = 0; place < count; ++place) {
    Run run = runs[place];
    context.spend(site, run.end - run.begin);
    firsts->as<int64_t>()[place] = *run.begin;
    counts->as<int64_t>()[place] = run.end - run.begin;
    for (const int64_t *row = run.begin; row != run.end; ++row)
      inverse->as<int64_t>()[*row] = place;
  }
}
