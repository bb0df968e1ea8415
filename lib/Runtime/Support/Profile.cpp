//===- Profile.cpp --------------------------------------------------------===//
//
// Times the kernels of a model that was built for profiling.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <chrono>

using namespace dyntensor;

static int64_t getNanoseconds() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

void dyntensor::dynrt_profile_begin(const char *, int64_t *begin) {
  *begin = getNanoseconds();
}

void dyntensor::dynrt_profile_end(const char *site, int64_t begin,
                                  int64_t flops, int64_t bytes) {
  ProfileEvent event{site, begin, getNanoseconds(), flops, bytes};
  const Host &host = Context::getCurrent().getHost();
  if (host.recordEvent)
    host.recordEvent(host.state, &event);
}
