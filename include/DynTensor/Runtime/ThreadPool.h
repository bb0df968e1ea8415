//===- ThreadPool.h -------------------------------------------------------===//
//
// The worker threads that all models in a process share.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_THREADPOOL_H
#define DYNTENSOR_RUNTIME_THREADPOOL_H

#include "DynTensor/Runtime/ABI.h"

namespace dyntensor {

constexpr int64_t kMaxThreads = 256;

/// Runs every part of a kernel, on the calling thread and up to `threads - 1`
/// workers. While the workers serve another caller, this one works alone.
void runParallel(Kernel kernel, const void *closure, int64_t parts,
                 int64_t threads) noexcept;

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_THREADPOOL_H
