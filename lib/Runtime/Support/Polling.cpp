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

DYNRT_API void dynrt_poll(const char *site) {
  const Host &host = Context::getCurrent().getHost();
  if (const char *reason =
          host.shouldStop ? host.shouldStop(host.state) : nullptr)
    fail(site, reason);
}

/// Precedes each call of a function.
DYNRT_API void dynrt_enter(const char *site) {
  static thread_local StackReserve reserve;
  if (!reserve.isKnown)
    reserve = findStackReserve();
  auto top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (top - reserve.begin < reserve.bytes)
    fail(site, "calls are nested too deeply for the stack");
  dynrt_poll(site);
}
