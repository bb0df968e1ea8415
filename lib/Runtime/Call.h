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

class Call {
public:
  Call(const std::shared_ptr<MemoryPool> &memory, const ModelOptions &model,
       const RunOptions &options);

  /// Returns what to pass to one entry point.
  Host getHost();
  /// Takes what the entry point returned. Throws if the call failed.
  std::vector<Output> finish(bool succeeded);

private:
  Block allocate(size_t bytes) noexcept;
  void addOutput(ValueView value);
  const char *shouldStop() noexcept;
  /// Keeps what `action` throws for the caller, and then returns false.
  template <typename Action>
  bool attempt(Action action) noexcept;
  /// The same for the caller's own code, which runs in the caller's modes.
  template <typename Action>
  bool callBack(Action action) noexcept;

  const std::shared_ptr<MemoryPool> &memory;
  const ModelOptions &model;
  const RunOptions &options;
  DefaultFloatModes floatModes;
  double deadline = 0;
  double nextInterruptCheck = 0;
  size_t heldBytes = 0;
  bool isOverLimit = false;
  bool isLate = false;
  std::vector<Output> outputs;
  std::string error;
  std::exception_ptr exception;
};

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_CALL_H
