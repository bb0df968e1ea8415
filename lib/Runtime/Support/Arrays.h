//===- Arrays.h -----------------------------------------------------------===//
//
// Tensor arrays. An array is a buffer of tensors, or null if it is empty. A
// tensor of unknown rank is boxed, as an array of one.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_SUPPORT_ARRAYS_H
#define DYNTENSOR_LIB_RUNTIME_SUPPORT_ARRAYS_H

#include "Context.h"

namespace dyntensor {

/// What a packed array holds: items of one shape that lie side by side.
struct PackedItems {
  Tensor first;
  size_t itemBytes;
  int64_t count;
  /// How many items to make room for, or -1 if appending is to unpack them.
  int64_t expected;

  static PackedItems &of(Buffer *array) {
    return *static_cast<PackedItems *>(array->getData());
  }
};

/// Returns a packed array, with a reference of its own to the items.
Buffer *createPacked(const char *site, const PackedItems &items);

int64_t getItemCount(Buffer *array);
/// The item is borrowed from the array.
Tensor getItem(Buffer *array, int64_t index);
/// Returns the index that `position` stands for, counting from the end if it is
/// negative. Fails unless it is below `end`.
int64_t resolvePosition(const char *site, int64_t position, int64_t size,
                        int64_t end);

/// Consumes `array`, and returns one that is not packed, has the same items and
/// room for `capacity`, and that nothing else refers to.
Buffer *makeWritable(const char *site, Buffer *array, int64_t capacity);
/// Consumes `array`, and returns one that ends in a new reference to `item`.
Buffer *appendItem(const char *site, Buffer *array, const Tensor &item);

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_SUPPORT_ARRAYS_H
