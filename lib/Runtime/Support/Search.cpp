//===- Search.cpp ---------------------------------------------------------===//
//
// Finds elements by value.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <algorithm>
#include <cstring>

using namespace dyntensor;

/// Calls `visit` with the position of each byte that is not 0.
template <typename Visit>
static void forEachTrue(const uint8_t *mask, int64_t count, Visit visit) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  constexpr uint64_t kLowBits = 0x0101010101010101;
  int64_t position = 0;
  for (; position + 8 <= count; position += 8) {
    uint64_t word = 0;
    std::memcpy(&word, mask + position, sizeof(word));
    for (word &= kLowBits; word; word &= word - 1)
      visit(position + __builtin_ctzll(word) / 8);
  }
  for (; position < count; ++position)
    if (mask[position] & 1)
      visit(position);
}

void dyntensor::dynrt_nonzero(const char *site, const Tensor *mask,
                              Tensor *result) {
  const auto *bytes = mask->as<uint8_t>();
  int64_t size = mask->count();
  int64_t count = 0;
  // Narrow partial sums vectorise much better than one wide sum.
  constexpr int64_t kChunk = 128;
  for (int64_t begin = 0; begin < size; begin += kChunk) {
    uint8_t partial = 0;
    for (int64_t index = begin; index < std::min(begin + kChunk, size); ++index)
      partial += bytes[index] & 1;
    count += partial;
  }
  Context::getCurrent().spend(site, size);
  result->shape[0] = mask->rank;
  result->shape[1] = count;
  Context::getCurrent().allocate(site, *result);
  if (mask->rank == 0)
    return;

  auto *column = result->as<int64_t>();
  forEachTrue(bytes, size, [&](int64_t position) {
    for (int64_t axis = mask->rank - 1; axis > 0; --axis) {
      column[axis * count] = position % mask->shape[axis];
      position /= mask->shape[axis];
    }
    *column++ = position;
  });
}

/// Looks for an integer that is not `inside`, or not outside, `[min, max]`.
void dyntensor::dynrt_find_offender(const char *site, const Tensor *tensor,
                                    int64_t min, int64_t max, int64_t inside,
                                    int64_t *found, int64_t *offender) {
  Context::getCurrent().spend(site, tensor->count());
  auto search = [&](auto zero) {
    const auto *begin = tensor->as<decltype(zero)>();
    const auto *end = begin + tensor->count();
    const auto *hit = std::find_if(begin, end, [&](int64_t element) {
      return (min <= element && element <= max) != (inside != 0);
    });
    *found = hit != end;
    *offender = hit != end ? static_cast<int64_t>(*hit) : 0;
  };
  switch (tensor->elementType) {
  case ElementType::Int8:
    return search(int8_t());
  case ElementType::Int16:
    return search(int16_t());
  case ElementType::Int32:
    return search(int32_t());
  case ElementType::UInt8:
    return search(uint8_t());
  case ElementType::UInt16:
    return search(uint16_t());
  case ElementType::UInt32:
    return search(uint32_t());
  default:
    return search(int64_t());
  }
}
