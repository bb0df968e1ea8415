//===- Call.h -------------------------------------------------------------===//
//
// The host's side of one call of a model.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_CALL_H
#define DYNTENSOR_LIB_RUNTIME_CALL_H

#include "DynTensor/Runtime/Model.h"
#include "FloatModes.h"

namespace dyntensor {

/// Returns a block to its pool, once armed.
struct BlockOwner {
  BlockOwner() = default;
  BlockOwner(const BlockOwner &) = delete;
  BlockOwner &operator=(const BlockOwner &) = delete;
  ~BlockOwner() {
    if (pool)
      pool->release(block);
  }

  std::shared_ptr<MemoryPool> pool;
  Block block{};
};

class Call {
public:
  Call(const std::shared_ptr<MemoryPool> &memory, const ModelOptions &model,
       const RunOptions &options);
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;
  virtual ~Call() = default;

  /// Returns what to pass to one entry point.
  Host getHost();
  /// Takes what the entry point returned. Throws if the call failed.
  virtual std::vector<Output> finish(bool succeeded);

protected:
  /// Takes no block until nothing more can throw.
  virtual void addOutput(ValueView value);
  /// Keeps what `action` throws for the caller, and then returns false.
  template <typename Action>
  bool attempt(Action action) noexcept {
    try {
      action();
      return true;
    } catch (const std::bad_alloc &) {
      return false;
    } catch (...) {
      exception = std::current_exception();
      return false;
    }
  }

  const std::shared_ptr<MemoryPool> &memory;
  const ModelOptions &model;
  size_t heldBytes = 0;
  std::vector<Output> outputs;

private:
  Block allocate(size_t bytes) noexcept;
  const char *shouldStop() noexcept;
  /// Attempts the caller's own code, which runs in the caller's modes.
  template <typename Action>
  bool callBack(Action action) noexcept;

  const RunOptions &options;
  DefaultFloatModes floatModes;
  double deadline = 0;
  double nextInterruptCheck = 0;
  bool isOverLimit = false;
  bool isLate = false;
  std::string error;
  std::exception_ptr exception;
};

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_CALL_H
