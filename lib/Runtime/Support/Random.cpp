//===- Random.cpp ---------------------------------------------------------===//
//
// The source of randomness for ONNX's random ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <chrono>
#include <random>

using namespace dyntensor;

/// Returns a different key on each call. For seeds of 0 or more, the sequence
/// is the same each time that the model is loaded.
uint64_t dyntensor::dynrt_random_key(int64_t seed) {
  static ModelState libraryState;
  ModelState *own = Context::getCurrent().getModelState();
  ModelState &state = own ? *own : libraryState;
  uint32_t draw = state.draws.fetch_add(1, std::memory_order_relaxed);
  // Unlike stored entropy, the clock also differs between forked processes. The
  // address tells apart models that draw within one of its ticks.
  uint64_t entropy =
      seed >= 0 ? seed
                : std::chrono::system_clock::now().time_since_epoch().count() ^
                      reinterpret_cast<uintptr_t>(&state) << 16;
  std::seed_seq mixer = {draw, static_cast<uint32_t>(entropy),
                         static_cast<uint32_t>(entropy >> 32)};
  uint32_t halves[2];
  mixer.generate(std::begin(halves), std::end(halves));
  return uint64_t(halves[0]) << 32 | halves[1];
}
