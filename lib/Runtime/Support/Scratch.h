//===- Scratch.h ----------------------------------------------------------===//
//
// Temporary memory from the pool of the current call.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_SUPPORT_SCRATCH_H
#define DYNTENSOR_LIB_RUNTIME_SUPPORT_SCRATCH_H

#include "Context.h"

namespace dyntensor {

/// An uninitialised array of a trivial type.
template <typename T>
class Scratch {
public:
  Scratch(const char *site, int64_t count)
      : buffer(Context::getCurrent().allocate(site, count * sizeof(T))) {}
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch() { Context::getCurrent().release(buffer); }

  T *data() const { return static_cast<T *>(buffer->getData()); }
  T &operator[](int64_t index) const { return data()[index]; }

private:
  Buffer *buffer;
};

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_SUPPORT_SCRATCH_H
