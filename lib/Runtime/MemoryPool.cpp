//===- MemoryPool.cpp -----------------------------------------------------===//
//
// Keeps the blocks of one call for the next.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/MemoryPool.h"

#include <algorithm>
#include <cstdlib>

using namespace dyntensor;

static constexpr size_t getClassBytes(unsigned sizeClass) {
  return size_t(4 + sizeClass % 4) << (sizeClass / 4);
}

/// Returns the first class whose blocks hold `bytes`.
static constexpr unsigned getSizeClass(size_t bytes) {
  size_t last = std::max(bytes, 4 * kBlockAlignment) - 1;
  unsigned shift = 61 - __builtin_clzll(last);
  return 4 * shift + (last >> shift) - 3;
}

/// From here on, blocks are worth sharing among sizes.
static constexpr unsigned kFirstLargeClass = getSizeClass(size_t(64) << 10);

/// A large request takes a block of up to 4 times its size.
static constexpr unsigned kClassesOfSlack = 8;

MemoryPool::~MemoryPool() { freeAll(); }

void *MemoryPool::pop(unsigned sizeClass) {
  FreeBlock *block = freeBlocks[sizeClass];
  if (block)
    freeBlocks[sizeClass] = block->next;
  return block;
}

void MemoryPool::freeAll() {
  for (unsigned sizeClass = 0; sizeClass < kClassCount; ++sizeClass)
    while (void *address = pop(sizeClass))
      std::free(address);
}

Block MemoryPool::allocate(size_t bytes) noexcept {
  if (bytes > getClassBytes(kClassCount - 1))
    return {};
  unsigned wanted = getSizeClass(bytes);
  std::lock_guard<std::mutex> lock(mutex);
  unsigned slack = wanted >= kFirstLargeClass ? kClassesOfSlack : 0;
  for (unsigned sizeClass = wanted;
       sizeClass <= std::min(wanted + slack, kClassCount - 1); ++sizeClass)
    if (void *address = pop(sizeClass))
      return {address, getClassBytes(sizeClass)};

  // The new block can do the work of a slightly smaller one, which may go.
  for (unsigned sizeClass = wanted - 1;
       sizeClass >= std::max(wanted - slack, kFirstLargeClass); --sizeClass) {
    if (void *address = pop(sizeClass)) {
      std::free(address);
      break;
    }
  }
  bytes = getClassBytes(wanted);
  void *address = std::aligned_alloc(kBlockAlignment, bytes);
  if (!address) {
    freeAll();
    address = std::aligned_alloc(kBlockAlignment, bytes);
  }
  return {address, bytes};
}

void MemoryPool::release(Block block) noexcept {
  std::lock_guard<std::mutex> lock(mutex);
  FreeBlock *&head = freeBlocks[getSizeClass(block.bytes)];
  head = new (block.address) FreeBlock{head};
}
