//===- Launch.cpp ---------------------------------------------------------===//
//
// Cuts a kernel into parts, for threads to share and for the host to stop.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <algorithm>

using namespace dyntensor;

/// Scalar operations that outweigh handing work to another thread.
static constexpr int64_t kWorkPerThread = int64_t(1) << 15;
/// The least work in each of a thread's parts, if it has several.
static constexpr int64_t kWorkPerPart = int64_t(1) << 17;
/// More parts than threads let the others make up for one that is held up.
static constexpr int64_t kPartsPerThread = 16;
/// The most work that a thread does without asking whether to stop: some
/// milliseconds of a product, and under a second of scalar code.
static constexpr int64_t kWorkBetweenPolls = int64_t(1) << 29;
/// Kernels multiply the number of a part by that of their tasks.
static constexpr int64_t kMaxParts = int64_t(1) << 16;

namespace {
/// A kernel that skips its remaining parts once the call is to end.
struct StoppableKernel {
  /// A host may ask for fewer shares than there are parts.
  static void run(const void *self, int64_t share, int64_t shares) {
    const auto &[context, kernel, closure, parts] =
        *static_cast<const StoppableKernel *>(self);
    for (int64_t part = parts * share / shares;
         part < parts * (share + 1) / shares && !context.isStopping(); ++part)
      kernel(closure, part, parts);
  }

  Context &context;
  Kernel kernel;
  const void *closure;
  int64_t parts;
};
} // namespace

/// The cost of a part grows with their number, and the wait for the last one
/// shrinks, so the best number goes with the root of the work.
static int64_t countRounds(int64_t work) {
  constexpr int64_t kFewRounds = 4;
  int64_t rounds = std::min(work / kWorkPerPart, kFewRounds);
  while (rounds < kPartsPerThread &&
         (rounds + 1) * (rounds + 1) * kWorkPerPart <= work)
    ++rounds;
  return rounds;
}

static int64_t countParts(int64_t work, int64_t threads) {
  int64_t rounds =
      std::max(threads > 1 ? countRounds(work / threads) : 1,
               std::min(work / kWorkBetweenPolls, kMaxParts) / threads);
  return rounds ? rounds * threads : std::min(work / kWorkPerThread, threads);
}

static void runParts(const Host &host, Kernel kernel, const void *closure,
                     int64_t parts) {
  if (host.threads > 1)
    host.runParallel(host.state, kernel, closure, parts);
  else
    kernel(closure, 0, 1);
}

/// Runs a kernel, on several threads if `work`, in scalar operations, pays for
/// them.
void dyntensor::dynrt_launch(const char *site, Kernel kernel,
                             const void *closure, int64_t work) {
  if (work == 0)
    return;
  if (work > 0 && work < 2 * kWorkPerThread)
    return kernel(closure, 0, 1);
  // The estimate has overflowed.
  if (work < 0)
    work = INT64_MAX;

  Context &context = Context::getCurrent();
  const Host &host = context.getHost();
  int64_t parts = countParts(work, host.threads);
  if (work < kWorkBetweenPolls) {
    runParts(host, kernel, closure, parts);
  } else {
    StoppableKernel stoppable{context, kernel, closure, parts};
    runParts(host, StoppableKernel::run, &stoppable, parts);
  }
  context.poll(site);
}
