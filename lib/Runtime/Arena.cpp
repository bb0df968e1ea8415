//===- Arena.cpp ----------------------------------------------------------===//
//
// Memory for large blocks.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Arena.h"

#include <algorithm>
#include <new>
#include <sys/mman.h>
#include <unistd.h>

using namespace dyntensor;

/// Mappings begin and end at multiples of this.
static constexpr size_t kHugePageBytes = size_t(2) << 20;
/// Free memory that is not worth giving back.
static constexpr size_t kTolerableBytes = size_t(32) << 20;

static uintptr_t alignDown(uintptr_t value, size_t alignment) {
  return value / alignment * alignment;
}

static uintptr_t alignUp(uintptr_t value, size_t alignment) {
  return alignDown(value + alignment - 1, alignment);
}

static void *toPointer(uintptr_t address) {
  return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
}

/// Returns an address that is likely to have many vacant ones after it. The
/// system fills the address space from its top, so arenas scatter around the
/// middle. Reserving the room instead would count against RLIMIT_AS, and be
/// filled under mlockall.
static uintptr_t suggestPlace(uintptr_t seed) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  auto stack = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return alignDown(stack / 2 + (seed * kGoldenRatio >> 48) * (stack >> 19),
                   kHugePageBytes);
}

/// Gives back the whole pages within a range, which stays mapped.
static void dropPages(uintptr_t begin, uintptr_t end) {
  auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  begin = alignUp(begin, page);
  end = alignDown(end, page);
  if (begin < end)
    madvise(toPointer(begin), end - begin, MADV_DONTNEED);
}

Arena::Range Arena::addFree(Range range) noexcept {
  if (range.size() == 0)
    return range;
  auto next = freeByAddress.lower_bound(range.begin);
  if (next != freeByAddress.begin() && std::prev(next)->second == range.begin) {
    Range before{std::prev(next)->first, range.begin};
    removeFree(before);
    range.begin = before.begin;
  }
  if (next != freeByAddress.end() && next->first == range.end) {
    Range after{range.end, next->second};
    removeFree(after);
    range.end = after.end;
  }
  try {
    freeByAddress.emplace(range.begin, range.end);
    freeBySize.emplace(range.size(), range.begin);
  } catch (const std::bad_alloc &) {
    // The addresses are lost, but not the memory.
    removeFree(range);
    dropPages(range.begin, range.end);
    return {};
  }
  return range;
}

void Arena::removeFree(Range range) {
  freeByAddress.erase(range.begin);
  freeBySize.erase({range.size(), range.begin});
}

size_t Arena::getFreeBytesAtTop() const {
  auto next = freeByAddress.lower_bound(top);
  if (next == freeByAddress.begin())
    return 0;
  auto [begin, end] = *std::prev(next);
  return end == top ? end - begin : 0;
}

uintptr_t Arena::map(uintptr_t hint, size_t bytes) {
  // With a page to spare, a mapping can be aligned wherever it lands.
  size_t padded = bytes + kHugePageBytes;
  void *address = mmap(toPointer(hint), padded, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    return 0;
  auto landed = reinterpret_cast<uintptr_t>(address);
  uintptr_t begin = alignUp(landed, kHugePageBytes);
  if (begin > landed)
    munmap(address, begin - landed);
  top = begin + bytes;
  munmap(toPointer(top), landed + padded - top);
  // Small models stay in small pages.
  size_t skipped = mappedBytes == 0 ? kHugePageBytes : 0;
  madvise(toPointer(begin + skipped), bytes - skipped, MADV_HUGEPAGE);
  mappedBytes += bytes;
  addFree({begin, top});
  return begin;
}

void Arena::unmap(Range range) {
  Range pages{alignUp(range.begin, kHugePageBytes),
              alignDown(range.end, kHugePageBytes)};
  if (pages.begin >= pages.end ||
      munmap(toPointer(pages.begin), pages.size()) != 0)
    return;
  mappedBytes -= pages.size();
  removeFree(range);
  addFree({range.begin, pages.begin});
  addFree({pages.end, range.end});
}

void Arena::shrinkTo(size_t bytes) {
  std::pair<size_t, uintptr_t> last{SIZE_MAX, 0};
  while (mappedBytes > bytes) {
    auto larger = freeBySize.lower_bound(last);
    if (larger == freeBySize.begin() ||
        std::prev(larger)->first < kHugePageBytes)
      return;
    last = *std::prev(larger);
    unmap({last.second, last.second + last.first});
  }
}

bool Arena::grow(size_t bytes) {
  // Blocks that the caller keeps can leave gaps that nothing fits any more. A
  // call that repeats an earlier one sets no record, and is allowed more, so
  // that it soon finds all its pages in place.
  size_t needed = usedBytes + bytes;
  size_t allowed = needed > peakBytes ? needed + needed / 2 : 3 * peakBytes;
  shrinkTo(allowed + kTolerableBytes - (bytes - getFreeBytesAtTop()));

  // Room to spare takes in small blocks, and the next call if it is larger.
  size_t roomy = alignUp(bytes + bytes / 8, kHugePageBytes);
  if (uintptr_t end = top) {
    size_t missing = alignUp(roomy - getFreeBytesAtTop(), kHugePageBytes);
    uintptr_t begin = map(end, missing);
    if (begin == end)
      return true;
    if (begin)
      unmap({top - getFreeBytesAtTop(), top});
  }
  if (map(suggestPlace(reinterpret_cast<uintptr_t>(this) + top), roomy))
    return true;
  // Where address space is limited, take no more than is needed.
  shrinkTo(0);
  return map(0, alignUp(bytes, kHugePageBytes)) != 0;
}

Block Arena::allocate(size_t bytes) noexcept {
  bytes = alignUp(bytes, kBlockAlignment);
  auto fit = freeBySize.lower_bound({bytes, 0});
  if (fit == freeBySize.end() && grow(bytes))
    fit = freeBySize.lower_bound({bytes, 0});
  if (fit == freeBySize.end())
    return {};
  Range range{fit->second, fit->second + fit->first};
  removeFree(range);
  addFree({range.begin + bytes, range.end});
  usedBytes += bytes;
  peakBytes = std::max(peakBytes, usedBytes);
  return {toPointer(range.begin), bytes};
}

void Arena::release(Block block) noexcept {
  auto begin = reinterpret_cast<uintptr_t>(block.address);
  usedBytes -= block.bytes;
  addFree({begin, begin + block.bytes});
}

void Arena::discard(Block block) noexcept {
  auto begin = reinterpret_cast<uintptr_t>(block.address);
  usedBytes -= block.bytes;
  // Unmapping each small gap could use up the mappings that a process may have.
  Range merged = addFree({begin, begin + block.bytes});
  dropPages(merged.begin, merged.end);
  unmap(merged);
}

void Arena::trim() noexcept {
  shrinkTo(0);
  for (auto [begin, end] : freeByAddress)
    dropPages(begin, end);
}
