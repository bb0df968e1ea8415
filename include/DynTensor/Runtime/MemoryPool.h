//===- MemoryPool.h -------------------------------------------------------===//
//
// Keeps the blocks of one call for the next.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_MEMORYPOOL_H
#define DYNTENSOR_RUNTIME_MEMORYPOOL_H

#include "DynTensor/Runtime/Arena.h"

#include <array>
#include <mutex>

namespace dyntensor {

/// A thread-safe cache in front of the system allocator. It holds about as much
/// memory as was ever in use at once, however sizes change.
class MemoryPool {
public:
  MemoryPool();
  MemoryPool(const MemoryPool &) = delete;
  MemoryPool &operator=(const MemoryPool &) = delete;
  ~MemoryPool();

  /// Returns a null address if there is no memory. A block is at most a quarter
  /// larger than `bytes`.
  Block allocate(size_t bytes) noexcept;
  void release(Block block) noexcept;
  /// Frees what it holds.
  void trim() noexcept;
  /// Frees what it holds, and from then on each block that is released.
  void close() noexcept;

private:
  struct FreeBlock {
    FreeBlock *next;
  };

  /// The sizes of small blocks are 1, 1.25, 1.5 or 1.75 times a power of two.
  static constexpr unsigned kClassCount = 4 * 48;

  void *pop(unsigned sizeClass);
  void freeAll();

  std::mutex &mutex;
  bool isClosed = false;
  std::array<FreeBlock *, kClassCount> freeBlocks{};
  Arena arena;
};

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_MEMORYPOOL_H
