//===- LendingCall.h ------------------------------------------------------===//
//
// A call that lends its model the caller's memory for outputs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_RUNTIME_LENDINGCALL_H
#define DYNTENSOR_LIB_RUNTIME_LENDINGCALL_H

#include "Call.h"

namespace dyntensor {

/// Lends the destinations. The virtual functions answer those of `Loans`.
class LendingCall : public Call {
public:
  /// Throws if a destination does not fit.
  LendingCall(const std::shared_ptr<MemoryPool> &memory,
              const ModelOptions &model, const RunOptions &options,
              const Signature &signature, const std::vector<ValueView> &inputs);

  const Loans &getLoans() const { return loans; }
  /// Also copies each output that was not computed in its destination.
  std::vector<Output> finish(bool succeeded) override;

protected:
  virtual bool claimRoom(const void *, int64_t, int64_t) noexcept {
    return false;
  }
  virtual size_t getSpareBytes(int64_t, size_t) const noexcept { return 0; }
  virtual bool offerOutput(const TensorView &tensor, Room room);
  /// Returns null if the output has none.
  const TensorView *findDestination(size_t output) const;

  const Signature &signature;
  std::vector<Room> inputRooms;

private:
  const std::vector<Destination> &destinations;
  Loans loans{};
};

} // namespace dyntensor

#endif // DYNTENSOR_LIB_RUNTIME_LENDINGCALL_H
