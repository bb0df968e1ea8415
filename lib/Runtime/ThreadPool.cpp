//===- ThreadPool.cpp -----------------------------------------------------===//
//
// A fork-join pool whose workers spin between the kernels of a call, and sleep
// between calls.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/ThreadPool.h"

#include "Workers.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <pthread.h>
#include <thread>

using namespace dyntensor;

/// Longer than the serial stretches within a call, since waking costs far more.
static constexpr std::chrono::microseconds kSpinTime(1000);

namespace {
/// Waits politely: a thread that shares its core must let the other one run.
class Spinner {
public:
  /// Returns true now and then, when it has yielded.
  bool spin() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
    if (++count % 256 != 0)
      return false;
    std::this_thread::yield();
    return true;
  }

private:
  unsigned count = 0;
};

class Pool {
public:
  /// The pool is never destroyed, as its workers never end.
  static Pool &get() {
    static Pool *pool = [] {
      // A child process has none of the workers, and may have their locks.
      pthread_atfork(nullptr, nullptr, [] { new (&get()) Pool; });
      return new Pool;
    }();
    return *pool;
  }

  /// Returns false, having done nothing, if the pool is in use.
  bool tryRun(Kernel kernel, const void *closure, int64_t parts,
              int64_t threads) {
    // Not a mutex, since a signal handler may make a call within a call.
    if (isInUse.exchange(true, std::memory_order_acquire))
      return false;
    int64_t workerCount = workers.provide(threads - 1);
    job = {kernel, closure, parts, std::min(threads, workerCount + 1)};
    for (int64_t thread = 0; thread < job.threads; ++thread)
      shares[thread].next.store(job.getFirstPart(thread),
                                std::memory_order_relaxed);

    uint64_t epoch = (state.load(std::memory_order_relaxed) >> kEpochShift) + 1;
    state.store(epoch << kEpochShift | kOpen |
                uint64_t(job.threads) << kThreadsShift);
    if (sleepers.load() > 0) {
      std::lock_guard<std::mutex> sleepLock(sleepMutex);
      wakeUp.notify_all();
    }
    work(0);

    // Only workers that have joined are waited for, so a late one costs
    // nothing.
    state.fetch_and(~kOpen);
    for (Spinner spinner; state.load(std::memory_order_acquire) & kJoinedMask;)
      spinner.spin();
    isInUse.store(false, std::memory_order_release);
    return true;
  }

private:
  // `state` holds the job's number and thread count, whether workers may still
  // join it, and how many are in it.
  static constexpr uint64_t kJoinedMask = 0xFFF;
  static constexpr uint64_t kOpen = 0x1000;
  static constexpr unsigned kThreadsShift = 16;
  static constexpr unsigned kEpochShift = 28;

  struct Job {
    Kernel kernel;
    const void *closure;
    int64_t parts;
    int64_t threads;

    int64_t getFirstPart(int64_t thread) const {
      return parts * thread / threads;
    }
  };

  struct alignas(64) Share {
    std::atomic<int64_t> next;
  };

  /// Starts on its own share, which keeps a core on the same data from kernel
  /// to kernel, and then helps the others.
  void work(int64_t self) {
    // If a signal handler forks between two parts, the child's pool is reset.
    // With a copy of the job, the child then does the parts that were lost.
    Job own = job;
    for (int64_t offset = 0; offset < own.threads; ++offset) {
      int64_t owner = (self + offset) % own.threads;
      int64_t end = own.getFirstPart(owner + 1);
      std::atomic<int64_t> &next = shares[owner].next;
      for (int64_t part = 0;
           (part = next.fetch_add(1, std::memory_order_relaxed)) < end;)
        own.kernel(own.closure, part, own.parts);
    }
  }

  /// Returns the state of a job after `epoch` that has a place for `self`.
  uint64_t awaitJob(int64_t self, uint64_t epoch) {
    uint64_t seen = 0;
    auto isWanted = [&] {
      seen = state.load();
      return seen >> kEpochShift != epoch &&
             static_cast<uint64_t>(self) <
                 (seen >> kThreadsShift & kJoinedMask);
    };
    auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (Spinner spinner; !isWanted();) {
      if (!spinner.spin() || std::chrono::steady_clock::now() < deadline)
        continue;
      std::unique_lock<std::mutex> lock(sleepMutex);
      ++sleepers;
      wakeUp.wait(lock, isWanted);
      --sleepers;
      break;
    }
    return seen;
  }

  [[noreturn]] void serve(int64_t self) {
    for (uint64_t epoch = 0;;) {
      uint64_t seen = awaitJob(self, epoch);
      epoch = seen >> kEpochShift;
      while (seen & kOpen && seen >> kEpochShift == epoch) {
        if (!state.compare_exchange_weak(seen, seen + 1))
          continue;
        work(self);
        state.fetch_sub(1, std::memory_order_release);
        break;
      }
    }
  }

  alignas(64) std::atomic<uint64_t> state{0};
  Job job{};
  std::array<Share, kMaxThreads> shares{};
  std::atomic<bool> isInUse{false};
  Workers workers{[this](int64_t self) { serve(self); }};
  std::atomic<int64_t> sleepers{0};
  std::mutex sleepMutex;
  std::condition_variable wakeUp;
};
} // namespace

void dyntensor::runParallel(Kernel kernel, const void *closure, int64_t parts,
                            int64_t threads) noexcept {
  if (!Pool::get().tryRun(kernel, closure, parts,
                          std::min({threads, parts, kMaxThreads})))
    kernel(closure, 0, 1);
}
