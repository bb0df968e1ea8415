//===- Polling.cpp --------------------------------------------------------===//
//
// Ends a call that the host wants stopped, or whose recursion is too deep.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <algorithm>
#include <pthread.h>

using namespace dyntensor;

namespace {
/// The last part of a thread's stack, which is kept for kernels, the runtime
/// and unwinding.
struct StackReserve {
  uintptr_t begin = 0;
  size_t bytes = 0;
  bool isKnown = false;
};
} // namespace

static StackReserve findStackReserve() {
  constexpr size_t kMaxBytes = size_t(256) << 10;
  void *begin = nullptr;
  size_t bytes = 0;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &begin, &bytes);
    pthread_attr_destroy(&attributes);
  }
  return {reinterpret_cast<uintptr_t>(begin), std::min(bytes / 2, kMaxBytes),
          true};
}

bool Context::isStopping() noexcept {
  if (stopReason.load(std::memory_order_relaxed))
    return true;
  if (!host.shouldStop || std::this_thread::get_id() != caller)
    return false;
  const char *reason = host.shouldStop(host.state);
  if (reason)
    stopReason.store(reason, std::memory_order_release);
  return reason != nullptr;
}

void Context::poll(const char *site) {
  unpolledWork = 0;
  if (isStopping())
    fail(site, stopReason.load(std::memory_order_acquire));
}

void dyntensor::dynrt_poll(const char *site) {
  Context::getCurrent().poll(site);
}

/// Precedes each call of a function.
void dyntensor::dynrt_enter(const char *site) {
  static thread_local StackReserve reserve;
  if (!reserve.isKnown)
    reserve = findStackReserve();
  auto top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (top - reserve.begin < reserve.bytes)
    fail(site, "calls are nested too deeply for the stack");
  dynrt_poll(site);
}
