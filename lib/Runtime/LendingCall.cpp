//===- LendingCall.cpp ----------------------------------------------------===//
//
// A call that lends its model the caller's memory for outputs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LendingCall.h"

#include "Checks.h"

#include <algorithm>

using namespace dyntensor;

static const std::vector<Destination> &
getDestinations(const RunOptions &options) {
  static const std::vector<Destination> none;
  return options.destinations ? *options.destinations : none;
}

/// Returns a pointer that owns nothing.
static std::shared_ptr<void> borrow(void *data) {
  return {std::shared_ptr<void>(), data};
}

static LendingCall &from(void *state) {
  return *static_cast<LendingCall *>(state);
}

LendingCall::LendingCall(const std::shared_ptr<MemoryPool> &memory,
                         const ModelOptions &model, const RunOptions &options,
                         const Signature &signature,
                         const std::vector<ValueView> &inputs)
    : Call(memory, model, options), signature(signature),
      inputRooms(inputs.size()), destinations(getDestinations(options)) {
  checkDestinations(signature, inputs, destinations);
  outputs.reserve(signature.outputs.size());
  loans.state = this;
  loans.inputRooms = inputRooms.data();
  loans.getDestination = [](void *state, int64_t output, size_t bytes) {
    const TensorView *tensor = from(state).findDestination(output);
    return tensor && countBytes(*tensor) == bytes ? tensor->data : nullptr;
  };
  loans.claimRoom = [](void *state, const void *data, int64_t length,
                       int64_t newLength) {
    return from(state).claimRoom(data, length, newLength);
  };
  loans.getSpareBytes = [](void *state, int64_t input, size_t bytes) {
    return from(state).getSpareBytes(input, bytes);
  };
  loans.offerOutput = [](void *state, const TensorView *tensor, Room room) {
    bool isTaken = false;
    // After a failure, the model must find the next output still to be this.
    LendingCall &call = from(state);
    size_t count = call.outputs.size();
    if (!call.attempt([&] { isTaken = call.offerOutput(*tensor, room); }))
      call.outputs.resize(count);
    return isTaken;
  };
}

const TensorView *LendingCall::findDestination(size_t output) const {
  for (const Destination &destination : destinations)
    if (destination.output == output)
      return &destination.tensor;
  return nullptr;
}

bool LendingCall::offerOutput(const TensorView &tensor, Room room) {
  const TensorView *destination = findDestination(outputs.size());
  if (!destination || destination->data != tensor.data ||
      tensor.block.address || room.capacity)
    return false;
  outputs.emplace_back(std::in_place)
      ->push_back({tensor.elementType,
                   {tensor.shape, tensor.shape + tensor.rank},
                   borrow(tensor.data)});
  return true;
}

std::vector<Output> LendingCall::finish(bool succeeded) {
  std::vector<Output> results = Call::finish(succeeded);
  for (const auto &[output, destination] : destinations) {
    if (!results[output])
      continue;
    OutputTensor &result = results[output]->front();
    if (!std::equal(result.shape.begin(), result.shape.end(), destination.shape,
                    destination.shape + destination.rank))
      throw RunError("the array for output '" + signature.outputs[output].name +
                     "' must have shape " +
                     formatShape(result.shape.data(),
                                 static_cast<int64_t>(result.shape.size())) +
                     ", but has " +
                     formatShape(destination.shape, destination.rank));
    if (result.data.get() != destination.data)
      std::copy_n(static_cast<const char *>(result.data.get()),
                  countBytes(destination),
                  static_cast<char *>(destination.data));
    result.data = borrow(destination.data);
  }
  return results;
}
