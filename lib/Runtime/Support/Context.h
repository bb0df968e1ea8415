//===- Context.h ----------------------------------------------------------===//
//
// The state of one call of a model, which owns all of that call's memory.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_SUPPORT_CONTEXT_H
#define DYNTENSOR_LIB_RUNTIME_SUPPORT_CONTEXT_H

#include "DynTensor/Runtime/Functions.h"
#include "DynTensor/Runtime/Loans.h"
#include "DynTensor/Runtime/Signature.h"

#include <array>
#include <atomic>
#include <stdexcept>
#include <thread>

namespace dyntensor {

/// The header of a block that holds elements, or the items of an array.
struct alignas(kBlockAlignment) Buffer {
  size_t blockBytes;
  Buffer *previous;
  Buffer *next;
  /// The list of the context that takes the buffer when it is free, or 0.
  uint8_t freeList;
  /// Whether an array holds one `PackedItems`, rather than a tensor per item.
  bool isPacked = false;
  int64_t references = 1;
  /// The number of tensors that the buffer starts with; 0 for elements.
  int64_t itemCount = 0;
  /// Where the bytes begin that no tensor views, if the buffer may grow.
  size_t usedBytes = SIZE_MAX;
  Buffer *nextFree = nullptr;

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
  /// The same for a shape that may be impossible, on which it fails.
  size_t computeBytes(const char *site) const;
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
  Context(const Host &host, const ValueView *inputs,
          ModelState *state = nullptr, const Loans *loans = nullptr);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  /// Outside any call, as under `mlir-runner`, returns a single-threaded
  /// context on the system allocator.
  static Context &getCurrent();

  const Host &getHost() const { return host; }
  ValueView getInput(int64_t index) const { return inputs[index]; }
  /// Returns null if the host keeps none.
  ModelState *getModelState() const { return state; }
  /// Returns null if the host lends nothing.
  const Loans *getLoans() const { return loans; }

  /// Returns whether the host wants the call to end. Any thread may ask, though
  /// only the one that made the call finds out anything new.
  bool isStopping() noexcept;
  /// Fails if the host wants the call to end.
  void poll(const char *site);
  /// Counts `work`, in scalar operations, and polls when enough has added up.
  void spend(const char *site, int64_t work) {
    unpolledWork += work;
    if (unpolledWork >= kWorkPerPoll)
      poll(site);
  }

  /// Returns null if there is no memory.
  Buffer *tryAllocate(size_t bytes);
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
  /// Blocks of up to this power of two serve the call again once they are free,
  /// so that the steps of a loop do not go to the host.
  static constexpr unsigned kLastFreeList = 16;
  static constexpr int64_t kWorkPerPoll = int64_t(1) << 16;

  const Host &host;
  const ValueView *inputs;
  ModelState *state;
  const Loans *loans;
  Context *outer;
  std::thread::id caller = std::this_thread::get_id();
  std::atomic<const char *> stopReason = nullptr;
  int64_t unpolledWork = 0;
  /// The end of a list of all buffers, free or not.
  Buffer *newest = nullptr;
  std::array<Buffer *, kLastFreeList + 1> freeLists{};
};

/// Calls `body` with each number below `shares`, perhaps on other threads. So
/// it must neither fail nor allocate.
template <typename Body>
void runShares(const char *site, int64_t shares, int64_t work,
               const Body &body) {
  auto runPart = [&](int64_t part, int64_t parts) {
    for (int64_t share = part; share < shares; share += parts)
      body(share);
  };
  dynrt_launch(
      site,
      [](const void *closure, int64_t part, int64_t parts) {
        (*static_cast<const decltype(runPart) *>(closure))(part, parts);
      },
      &runPart, shares > 1 ? work : 1);
}

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_SUPPORT_CONTEXT_H
