//===- MemoryPool.cpp -----------------------------------------------------===//
//
// Keeps the blocks of one call for the next.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/MemoryPool.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <pthread.h>

using namespace dyntensor;

static constexpr size_t getClassBytes(unsigned sizeClass) {
  return size_t(4 + sizeClass % 4) << (sizeClass / 4);
}

/// Returns the first class whose blocks hold `bytes`.
static constexpr unsigned getSizeClass(size_t bytes) {
  size_t last = std::max(bytes, 4 * kBlockAlignment) - 1;
  unsigned shift = 61 - __builtin_clzll(last);
  return 4 * shift + static_cast<unsigned>(last >> shift) - 3;
}

/// Larger blocks come from the arena, unless a sanitizer is to watch them.
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define DYNTENSOR_WATCHES_BLOCKS
#endif
#endif
#ifdef DYNTENSOR_WATCHES_BLOCKS
static constexpr size_t kMaxSmallBytes = SIZE_MAX;
#else
static constexpr size_t kMaxSmallBytes = size_t(64) << 10;
#endif

/// Pools share a fixed set of locks, all of which `fork` takes, so that a child
/// never inherits one that another thread holds.
static std::mutex &chooseMutex() {
  struct alignas(64) Lock {
    std::mutex mutex;
  };
  static std::array<Lock, 16> locks;
  static std::atomic<size_t> next = [] {
    auto lockAll = [] {
      for (Lock &lock : locks)
        lock.mutex.lock();
    };
    auto unlockAll = [] {
      for (Lock &lock : locks)
        lock.mutex.unlock();
    };
    pthread_atfork(lockAll, unlockAll, unlockAll);
    return size_t(0);
  }();
  return locks[next++ % locks.size()].mutex;
}

MemoryPool::MemoryPool() : mutex(chooseMutex()) {}

MemoryPool::~MemoryPool() { freeAll(); }

void MemoryPool::trim() noexcept {
  std::lock_guard<std::mutex> lock(mutex);
  freeAll();
}

void MemoryPool::close() noexcept {
  std::lock_guard<std::mutex> lock(mutex);
  isClosed = true;
  freeAll();
}

void *MemoryPool::pop(unsigned sizeClass) {
  FreeBlock *block = freeBlocks[sizeClass];
  if (block)
    freeBlocks[sizeClass] = block->next;
  return block;
}

void MemoryPool::freeAll() {
  arena.trim();
  for (unsigned sizeClass = 0; sizeClass < kClassCount; ++sizeClass)
    while (void *address = pop(sizeClass))
      std::free(address);
}

Block MemoryPool::allocate(size_t bytes) noexcept {
  if (bytes > getClassBytes(kClassCount - 1))
    return {};
  std::lock_guard<std::mutex> lock(mutex);
  if (bytes > kMaxSmallBytes)
    return arena.allocate(bytes);
  unsigned sizeClass = getSizeClass(bytes);
  bytes = getClassBytes(sizeClass);
  void *address = pop(sizeClass);
  return {address ? address : std::aligned_alloc(kBlockAlignment, bytes),
          bytes};
}

void MemoryPool::release(Block block) noexcept {
  std::lock_guard<std::mutex> lock(mutex);
  bool isSmall = block.bytes <= kMaxSmallBytes;
  if (isClosed)
    return isSmall ? std::free(block.address) : arena.discard(block);
  if (!isSmall)
    return arena.release(block);
  FreeBlock *&head = freeBlocks[getSizeClass(block.bytes)];
  head = new (block.address) FreeBlock{head};
}
