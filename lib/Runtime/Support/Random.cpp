//===- Random.cpp ---------------------------------------------------------===//
//
// The source of randomness for ONNX's random ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <atomic>
#include <chrono>
#include <random>

/// Returns a different key on each call. For seeds of 0 or more, the sequence
/// is the same each time that the model is loaded.
DYNRT_API uint64_t dynrt_random_key(int64_t seed) {
  static std::atomic<uint32_t> draws;
  uint32_t draw = draws.fetch_add(1, std::memory_order_relaxed);
  // Unlike stored entropy, the clock also differs between forked processes.
  uint64_t entropy =
      seed >= 0 ? seed
                : std::chrono::system_clock::now().time_since_epoch().count();
  std::seed_seq mixer = {draw, static_cast<uint32_t>(entropy),
                         static_cast<uint32_t>(entropy >> 32)};
  uint32_t halves[2];
  mixer.generate(std::begin(halves), std::end(halves));
  return uint64_t(halves[0]) << 32 | halves[1];
}
