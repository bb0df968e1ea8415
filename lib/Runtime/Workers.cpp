//===- Workers.cpp --------------------------------------------------------===//
//
// Threads that belong to the process, and not to the thread that starts them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workers.h"

#include "FloatModes.h"

#include <csignal>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

using namespace dyntensor;

/// Takes the main thread's priority, as far as the system allows.
static void adoptProcessPriority() {
  pid_t process = getpid();
  sched_param parameters{};
  if (sched_getparam(process, &parameters) == 0)
    sched_setscheduler(0, sched_getscheduler(process), &parameters);
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, process));
}

/// Returns false if the system refuses a thread.
bool Workers::start(size_t count) {
  // A thread inherits its mask, and so has no moment in which to take a signal
  // that the program means to wait for. Faults must reach their handlers.
  sigset_t blocked;
  sigset_t own;
  sigfillset(&blocked);
  for (int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &own);
  try {
    threads.reserve(count);
    while (threads.size() < count) {
      std::thread thread([this, number = threads.size() + 1] {
        pthread_setname_np(pthread_self(), "dyntensor");
        adoptProcessPriority();
        DefaultFloatModes floatModes;
        serve(static_cast<int64_t>(number));
      });
      threads.push_back(thread.native_handle());
      thread.detach();
      CPU_ZERO(&affinity);
    }
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch)
    // Fewer threads do the same work.
  }
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
  return threads.size() == count;
}

void Workers::followAffinity() {
  cpu_set_t wanted;
  cpu_set_t callers;
  if (sched_getaffinity(getpid(), sizeof(wanted), &wanted) != 0 ||
      sched_getaffinity(0, sizeof(callers), &callers) != 0)
    return;
  CPU_OR(&wanted, &wanted, &callers);
  if (CPU_EQUAL(&wanted, &affinity))
    return;
  affinity = wanted;
  for (pthread_t thread : threads)
    pthread_setaffinity_np(thread, sizeof(affinity), &affinity);
}

int64_t Workers::provide(int64_t count) noexcept {
  // Asking the system costs more than a launch, so it happens only once in a
  // tick of this clock, which is a few milliseconds.
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  bool isNewTick =
      now.tv_nsec != lastTick.tv_nsec || now.tv_sec != lastTick.tv_sec;
  bool startsMore = static_cast<int64_t>(threads.size()) < count &&
                    (isNewTick || !wasRefused);
  if (startsMore)
    wasRefused = !start(count);
  if (startsMore || isNewTick) {
    followAffinity();
    lastTick = now;
  }
  return static_cast<int64_t>(threads.size());
}
