//===- MemoryPool.h -------------------------------------------------------===//
//
// Keeps the blocks of one call for the next.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_MEMORYPOOL_H
#define DYNTENSOR_RUNTIME_MEMORYPOOL_H

#include "DynTensor/Runtime/ABI.h"

#include <array>
#include <mutex>

namespace dyntensor {

/// A thread-safe cache in front of the system allocator. It holds about as many
/// blocks as were ever in use at once, however their sizes change.
class MemoryPool {
public:
  MemoryPool();
  MemoryPool(const MemoryPool &) = delete;
  MemoryPool &operator=(const MemoryPool &) = delete;
  ~MemoryPool();

  /// Returns a null address if there is no memory. A tight block is at most a
  /// quarter larger than `bytes`, any other at most `kMaxSlack` times as large.
  Block allocate(size_t bytes, bool isTight) noexcept;
  void release(Block block) noexcept;
  /// Frees what it holds, and from then on each block that is released.
  void close() noexcept;

  static constexpr size_t kMaxSlack = 5;

private:
  struct FreeBlock {
    FreeBlock *next;
  };

  /// Block sizes are 1, 1.25, 1.5 or 1.75 times a power of two.
  static constexpr unsigned kClassCount = 4 * 48;

  void *pop(unsigned sizeClass);
  void freeAll();

  std::mutex &mutex;
  bool isClosed = false;
  std::array<FreeBlock *, kClassCount> freeBlocks{};
};

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_MEMORYPOOL_H
