//===- Scatter.cpp --------------------------------------------------------===//
//
// Writes rows of updates into a tensor, in place if nothing else refers to it.
// `offsets` holds, for each row, the position of its first element.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Combiners.h"

#include <algorithm>
#include <cstring>

using namespace dyntensor;

/// How many elements move between polls.
static constexpr int64_t kElementsPerBatch = int64_t(1) << 16;

/// Consumes `input`, and returns an equal tensor that nothing else refers to.
static Tensor makeWritable(const char *site, const Tensor &input) {
  Tensor result = input;
  if (input.buffer && input.buffer->references == 1)
    return result;
  Context &context = Context::getCurrent();
  context.allocate(site, result);
  if (size_t bytes = input.getBytes())
    std::memcpy(result.data, input.data, bytes);
  context.release(input.buffer);
  return result;
}

/// Calls `move` with the target, the source and the length of each row.
template <typename T, typename Move>
static void forEachRow(const char *site, const Tensor &result,
                       const Tensor &offsets, const Tensor &updates,
                       Move move) {
  int64_t length = updates.count(offsets.rank, updates.rank);
  int64_t rows = length ? offsets.count() : 0;
  const auto *offset = offsets.as<int64_t>();
  T *target = result.as<T>();
  const T *source = updates.as<T>();
  for (int64_t row = 0; row < rows;) {
    int64_t end = std::min(rows, row + 1 + kElementsPerBatch / length);
    Context::getCurrent().spend(site, (end - row) * length);
    for (; row < end; ++row)
      move(target + offset[row], source + row * length, length);
  }
}

template <typename Bits>
static void copyRows(const char *site, const Tensor &result,
                     const Tensor &offsets, const Tensor &updates) {
  forEachRow<Bits>(site, result, offsets, updates,
                   [](Bits *target, const Bits *source, int64_t length) {
                     if (length == 1)
                       *target = *source;
                     else
                       std::memcpy(target, source, length * sizeof(Bits));
                   });
}

void dyntensor::dynrt_scatter(const char *site, const Tensor *input,
                              const Tensor *offsets, const Tensor *updates,
                              Tensor *result) {
  *result = makeWritable(site, *input);
  switch (getByteSize(input->elementType)) {
  case 1:
    return copyRows<uint8_t>(site, *result, *offsets, *updates);
  case 2:
    return copyRows<uint16_t>(site, *result, *offsets, *updates);
  case 4:
    return copyRows<uint32_t>(site, *result, *offsets, *updates);
  default:
    return copyRows<uint64_t>(site, *result, *offsets, *updates);
  }
}

void dyntensor::dynrt_scatter_combine(const char *site, const Tensor *input,
                                      const Tensor *offsets,
                                      const Tensor *updates, Combiner combiner,
                                      Tensor *result) {
  *result = makeWritable(site, *input);
  withCombiner(input->elementType, combiner, [&](auto identity, auto combine) {
    using T = decltype(identity);
    forEachRow<T>(site, *result, *offsets, *updates,
                  [&](T *target, const T *source, int64_t length) {
                    for (int64_t index = 0; index < length; ++index)
                      target[index] = combine(target[index], source[index]);
                  });
  });
}
