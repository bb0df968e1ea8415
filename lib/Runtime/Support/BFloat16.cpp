//===- BFloat16.cpp -------------------------------------------------------===//
//
// Rounds to bfloat16. LLVM calls these functions on CPUs that lack the type,
// and libgcc has them only from version 13.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include <cmath>
#include <cstdint>
#include <cstring>

template <typename To, typename From>
static To copyBits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

/// Returns the result in the low half of a float's register, as the ABI does.
template <typename Real>
static float roundToBFloat16(Real value) {
  auto narrow = static_cast<float>(value);
  auto bits = copyBits<uint32_t>(narrow);
  if (std::isnan(narrow))
    return copyBits<float>(bits >> 16 | 0x40);
  // Rounding twice is harmless if the first step rounds to odd.
  if (narrow != value) {
    bool hasGrown = value < 0 ? narrow < value : narrow > value;
    bits = (hasGrown ? bits - 1 : bits) | 1;
  }
  return copyBits<float>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {
float __truncsfbf2(float value) { return roundToBFloat16(value); }
float __truncdfbf2(double value) { return roundToBFloat16(value); }
#ifdef __x86_64__
float __truncxfbf2(long double value) { return roundToBFloat16(value); }
float __trunctfbf2(__float128 value) { return roundToBFloat16(value); }
#else
float __trunctfbf2(long double value) { return roundToBFloat16(value); }
#endif
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
