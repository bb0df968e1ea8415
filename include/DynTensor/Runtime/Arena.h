//===- Arena.h ------------------------------------------------------------===//
//
// Memory for large blocks.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_ARENA_H
#define DYNTENSOR_RUNTIME_ARENA_H

#include "DynTensor/Runtime/ABI.h"

#include <map>
#include <set>

namespace dyntensor {

/// Carves blocks out of a stretch of addresses that grows as needed, and merges
/// free neighbours. The pages in use then stay near the most that was ever
/// needed at once, however sizes change, and can be huge ones. Not thread-safe.
class Arena {
public:
  Arena() = default;
  Arena(const Arena &) = delete;
  Arena &operator=(const Arena &) = delete;
  ~Arena() { trim(); }

  /// Returns a null address if there is no memory.
  Block allocate(size_t bytes) noexcept;
  /// Keeps the block's pages for later ones.
  void release(Block block) noexcept;
  /// Gives the block's pages back to the system.
  void discard(Block block) noexcept;
  /// Gives all free pages back to the system.
  void trim() noexcept;

private:
  struct Range {
    uintptr_t begin;
    uintptr_t end;

    size_t size() const { return end - begin; }
  };

  /// Returns the free range that `range` has become part of.
  Range addFree(Range range) noexcept;
  void removeFree(Range range);
  /// Returns the length of the free range that ends at `top`, or 0.
  size_t getFreeBytesAtTop() const;
  /// Makes a free range of at least `bytes`.
  bool grow(size_t bytes);
  /// Maps `bytes`, at `hint` if that is vacant. Returns their address, or 0.
  uintptr_t map(uintptr_t hint, size_t bytes);
  /// Unmaps the whole huge pages of a free range.
  void unmap(Range range);
  /// Unmaps free ranges, the largest first, until at most `bytes` are mapped.
  void shrinkTo(size_t bytes);

  /// The free ranges: the end by the beginning, and the size and the beginning.
  std::map<uintptr_t, uintptr_t> freeByAddress;
  std::set<std::pair<size_t, uintptr_t>> freeBySize;
  /// The end of the newest mapping.
  uintptr_t top = 0;
  size_t mappedBytes = 0;
  size_t usedBytes = 0;
  size_t peakBytes = 0;
};

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_ARENA_H
