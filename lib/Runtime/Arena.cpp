//===- Arena.cpp ----------------------------------------------------------===//
//
// Memory for large blocks.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Arena.h"

#include <algorithm>
#include <functional>
#include <new>
#include <sys/mman.h>
#include <unistd.h>

using namespace dyntensor;

/// Address space only: a page costs memory once it is used.
static constexpr size_t kMappingBytes = size_t(1) << 29;
static constexpr size_t kHugePageBytes = size_t(2) << 20;

static size_t alignUp(size_t bytes, size_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

Arena::Range **Arena::findBestFit(size_t bytes) {
  Range **best = nullptr;
  for (Range **link = &freeRanges; *link; link = &(*link)->next)
    if ((*link)->bytes >= bytes && (!best || (*link)->bytes < (*best)->bytes))
      best = link;
  return best;
}

Block Arena::allocate(size_t bytes) noexcept {
  bytes = alignUp(bytes, sizeof(Range));
  Range **link = findBestFit(bytes);
  if (!link) {
    unmapUnused();
    // Where address space is limited, take no more than is needed.
    if (!map(std::max(bytes, kMappingBytes)) && !map(bytes))
      return {};
    link = findBestFit(bytes);
  }
  Range *range = *link;
  *link = range->bytes == bytes ? range->next
                                : new (range->begin() + bytes)
                                      Range{range->next, range->bytes - bytes};
  return {range, bytes};
}

void Arena::release(Block block) noexcept {
  Range *previous = nullptr;
  Range **link = &freeRanges;
  for (; *link && std::less<void *>()(*link, block.address);
       link = &previous->next)
    previous = *link;
  *link = new (block.address) Range{*link, block.bytes};
  // A mapping's header keeps it from merging with another.
  for (Range *range : {*link, previous})
    if (range && range->next && range->end() == range->next->begin())
      *range = {range->next->next, range->bytes + range->next->bytes};
}

bool Arena::map(size_t bytes) {
  bytes = alignUp(bytes + sizeof(Range), kHugePageBytes);
  void *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    return false;
  // Small models stay in the small pages at the start.
  madvise(static_cast<char *>(address) + kHugePageBytes, bytes - kHugePageBytes,
          MADV_HUGEPAGE);
  mappings = new (address) Range{mappings, bytes};
  release({mappings + 1, bytes - sizeof(Range)});
  return true;
}

void Arena::unmapUnused() {
  for (Range **link = &mappings; Range *mapping = *link;) {
    Range **free = &freeRanges;
    while (*free && *free != mapping + 1)
      free = &(*free)->next;
    if (!*free || (*free)->end() != mapping->end()) {
      link = &mapping->next;
      continue;
    }
    *free = (*free)->next;
    *link = mapping->next;
    munmap(mapping, mapping->bytes);
  }
}

void Arena::trim() noexcept {
  unmapUnused();
  auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  for (Range *range = freeRanges; range; range = range->next) {
    auto address = reinterpret_cast<uintptr_t>(range);
    size_t skipped = alignUp(address + sizeof(Range), page) - address;
    if (skipped + page <= range->bytes)
      madvise(range->begin() + skipped, (range->bytes - skipped) / page * page,
              MADV_DONTNEED);
  }
}
