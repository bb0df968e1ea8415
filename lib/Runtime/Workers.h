//===- Workers.h ----------------------------------------------------------===//
//
// Threads that belong to the process, and not to the thread that starts them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_WORKERS_H
#define DYNTENSOR_LIB_RUNTIME_WORKERS_H

#include <cstdint>
#include <ctime>
#include <functional>
#include <pthread.h>
#include <sched.h>
#include <vector>

namespace dyntensor {

/// The threads never end, take no signals but their own faults, and compute in
/// the default floating-point modes. Not thread-safe.
class Workers {
public:
  /// Each thread runs `serve` with its number, from 1.
  explicit Workers(std::function<void(int64_t)> serve)
      : serve(std::move(serve)) {}

  /// Returns how many threads there are, after starting those that are missing
  /// from `count`, if the system allows. Soon lets them run wherever the
  /// calling thread or the main one may.
  int64_t provide(int64_t count) noexcept;

private:
  bool start(size_t count);
  void followAffinity();

  std::function<void(int64_t)> serve;
  std::vector<pthread_t> threads;
  /// What all threads were last given, or no CPU.
  cpu_set_t affinity{};
  timespec lastTick{};
  bool wasRefused = false;
};

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_WORKERS_H
