//===- StepCall.h ---------------------------------------------------------===//
//
// A call that lends its model the state of a stream, and collects the next one.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_STEPCALL_H
#define DYNTENSOR_LIB_RUNTIME_STEPCALL_H

#include "DynTensor/Runtime/Stream.h"
#include "LendingCall.h"
#include "StreamState.h"

namespace dyntensor {

/// Writes to `state` only beyond what any stream sees of it, so a failure needs
/// nothing undone.
class StepCall final : public LendingCall {
public:
  /// `inputs` include those of `state`.
  StepCall(const std::shared_ptr<MemoryPool> &memory, const ModelOptions &model,
           const RunOptions &options, const Signature &signature,
           const std::vector<ValueView> &inputs,
           const std::vector<Carry> &carries, const StreamState &state);

  /// Is complete once the call has succeeded.
  const std::shared_ptr<StreamState> &getNextState() const { return next; }

private:
  bool claimRoom(const void *data, int64_t length,
                 int64_t newLength) noexcept override;
  size_t getSpareBytes(int64_t input, size_t bytes) const noexcept override;
  bool offerOutput(const TensorView &tensor, Room room) override;
  void addOutput(ValueView value) override;

  /// Returns the tensor of `state` that starts at `data`, or null.
  const CarriedTensor *findLent(const void *data) noexcept;
  bool isNextOutputCarried() const { return isCarried[outputs.size()]; }
  /// Makes the tensors of the next state from `first` on the next output.
  void carryOutput(size_t first, int64_t count) noexcept;
  /// The same for tensors whose blocks pass to the stream.
  void takeOutput(ValueView value, Room room);

  const std::vector<Carry> &carries;
  const StreamState &state;
  std::shared_ptr<StreamState> next;
  /// For each output.
  std::vector<bool> isCarried;
  /// Models mostly take their inputs in order, so a search goes on from here.
  size_t lastFound = 0;
};

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_STEPCALL_H
