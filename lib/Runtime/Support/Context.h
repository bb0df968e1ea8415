//===- Context.h ----------------------------------------------------------===//
//
// The state of one call of a model, which owns all of that call's memory.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_SUPPORT_CONTEXT_H
#define DYNTENSOR_LIB_RUNTIME_SUPPORT_CONTEXT_H

#include "DynTensor/Runtime/Signature.h"

#include <stdexcept>

/// Marks a function that generated code calls. Those that can fail take a
/// `site`, the description of the op that they serve.
#define DYNRT_API extern "C" __attribute__((visibility("default")))

namespace dyntensor {

struct Tensor;

/// The header of a block that holds elements, or the items of an array.
struct alignas(kBlockAlignment) Buffer {
  size_t blockBytes;
  int64_t references;
  /// The number of tensors that an array holds; 0 for elements.
  int64_t itemCount;
  Buffer *previous;
  Buffer *next;

  void *getData() { return this + 1; }
  Tensor *getItems() { return static_cast<Tensor *>(getData()); }
  size_t getCapacity() const { return blockBytes - sizeof(Buffer); }
};

/// A tensor as generated code passes it. For a result, the caller sets
/// `elementType` and `rank`.
struct Tensor {
  /// Null for inputs and constants, which the call does not own.
  Buffer *buffer;
  void *data;
  ElementType elementType;
  int64_t rank;
  int64_t shape[kMaxRank];

  /// Returns the product of the sizes on axes `[begin, end)`.
  int64_t count(int64_t begin, int64_t end) const;
  int64_t count() const { return count(0, rank); }
  size_t getBytes() const { return count() * getByteSize(elementType); }
  std::string formatShape() const {
    return dyntensor::formatShape(shape, rank);
  }
  template <typename T>
  T *as() const {
    return static_cast<T *>(data);
  }
};

/// Unwinds through generated code, which has nothing to clean up.
[[noreturn]] void fail(const char *site, const std::string &message);

class Context {
public:
  /// Becomes the current context of this thread, until it is destroyed.
  Context(const Host &host, const ValueView *inputs);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  /// Outside any call, as under `mlir-runner`, returns a single-threaded
  /// context on the system allocator.
  static Context &getCurrent();

  const Host &getHost() const { return host; }
  ValueView getInput(int64_t index) const { return inputs[index]; }

  Buffer *allocate(const char *site, size_t bytes);
  /// Gives `tensor` storage for its shape and element type.
  void allocate(const char *site, Tensor &tensor);
  static void retain(Buffer *buffer) {
    if (buffer)
      ++buffer->references;
  }
  void release(Buffer *buffer);
  /// Stops owning a buffer, which the host has taken.
  void disown(Buffer *buffer);

private:
  const Host &host;
  const ValueView *inputs;
  Context *outer;
  Buffer *newest = nullptr;
};

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_SUPPORT_CONTEXT_H
