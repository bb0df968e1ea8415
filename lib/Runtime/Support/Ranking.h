//===- Ranking.h ----------------------------------------------------------===//
//
// Orders elements of any type by mapping them to unsigned keys.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_SUPPORT_RANKING_H
#define DYNTENSOR_LIB_RUNTIME_SUPPORT_RANKING_H

#include "Context.h"

namespace dyntensor {

/// An element and where it came from. The better one sorts first.
struct Ranked {
  uint64_t key;
  int64_t index;

  bool operator<(const Ranked &other) const {
    return key != other.key ? key > other.key : index < other.index;
  }
};

/// The scalar operations that sorting costs per element.
constexpr int64_t kWorkPerRanked = 128;

/// Leaves the `k` best of `count` elements at the front, sorted. Overwrites the
/// others, and `count` elements of `spare`. Gives up, leaving any of them at
/// the front, if the call is to end, so its caller must then poll.
void sortBest(Context &context, Ranked *elements, int64_t count, int64_t k,
              Ranked *spare);

/// Keys for the bits of a float: the zeros are equal, and NaN is the largest.
template <typename BitsT, BitsT Infinity>
struct FloatOrder {
  using Bits = BitsT;
  static uint64_t getKey(Bits bits) {
    constexpr uint64_t kSign = uint64_t(1) << (8 * sizeof(Bits) - 1);
    uint64_t magnitude = bits & (kSign - 1);
    if (magnitude > Infinity)
      return kSign + Infinity + 1;
    return bits & kSign ? kSign - magnitude : kSign + magnitude;
  }
};
using Float32Order = FloatOrder<uint32_t, 0x7F800000>;

template <typename BitsT, bool IsSigned>
struct IntegerOrder {
  using Bits = BitsT;
  static uint64_t getKey(Bits bits) {
    return bits ^ (uint64_t(IsSigned) << (8 * sizeof(Bits) - 1));
  }
};

/// Calls `visit` with the order of `type`.
template <typename Visit>
void withOrder(ElementType type, Visit visit) {
  switch (type) {
  case ElementType::Float16:
    return visit(FloatOrder<uint16_t, 0x7C00>());
  case ElementType::BFloat16:
    return visit(FloatOrder<uint16_t, 0x7F80>());
  case ElementType::Float32:
    return visit(Float32Order());
  case ElementType::Float64:
    return visit(FloatOrder<uint64_t, 0x7FF0000000000000>());
  case ElementType::Int8:
    return visit(IntegerOrder<uint8_t, true>());
  case ElementType::Int16:
    return visit(IntegerOrder<uint16_t, true>());
  case ElementType::Int32:
    return visit(IntegerOrder<uint32_t, true>());
  case ElementType::Int64:
    return visit(IntegerOrder<uint64_t, true>());
  case ElementType::Bool:
  case ElementType::UInt8:
    return visit(IntegerOrder<uint8_t, false>());
  case ElementType::UInt16:
    return visit(IntegerOrder<uint16_t, false>());
  case ElementType::UInt32:
    return visit(IntegerOrder<uint32_t, false>());
  case ElementType::UInt64:
    return visit(IntegerOrder<uint64_t, false>());
  }
}

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_SUPPORT_RANKING_H
