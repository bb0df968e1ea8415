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

namespace dyntensor {

/// Carves blocks out of large mappings, and merges free neighbours. The pages
/// in use then stay near the most that was ever needed at once, however sizes
/// change, and can be huge ones. Not thread-safe.
class Arena {
public:
  Arena() = default;
  Arena(const Arena &) = delete;
  Arena &operator=(const Arena &) = delete;
  ~Arena() { trim(); }

  /// Returns a null address if there is no memory.
  Block allocate(size_t bytes) noexcept;
  void release(Block block) noexcept;
  /// Gives all free pages back to the system.
  void trim() noexcept;

private:
  /// The header of a mapping or of a free range, and the length with it.
  struct alignas(kBlockAlignment) Range {
    Range *next;
    size_t bytes;

    char *begin() { return reinterpret_cast<char *>(this); }
    char *end() { return begin() + bytes; }
  };

  /// Returns the link to the smallest free range that holds `bytes`, or null.
  Range **findBestFit(size_t bytes);
  bool map(size_t bytes);
  void unmapUnused();

  Range *mappings = nullptr;
  /// In the order of addresses.
  Range *freeRanges = nullptr;
};

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_ARENA_H
