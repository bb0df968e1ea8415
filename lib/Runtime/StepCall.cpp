//===- StepCall.cpp -------------------------------------------------------===//
//
// A call that lends its model the state of a stream, and collects the next one.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StepCall.h"

using namespace dyntensor;

StepCall::StepCall(const std::shared_ptr<MemoryPool> &memory,
                   const ModelOptions &model, const RunOptions &options,
                   const Signature &signature,
                   const std::vector<ValueView> &inputs,
                   const std::vector<Carry> &carries, const StreamState &state)
    : LendingCall(memory, model, options, signature, inputs), carries(carries),
      state(state), next(std::make_shared<StreamState>(carries.size())),
      isCarried(signature.outputs.size()) {
  for (size_t index = 0; index < carries.size(); ++index) {
    auto [output, input] = carries[index];
    if (findDestination(output))
      throw RunError("output '" + signature.outputs[output].name +
                     "' is carried, and so cannot be written into an array");
    isCarried[output] = true;
    if (auto [first, count] = state.values[index]; count == 1)
      inputRooms[input] = state.tensors[first].room;
  }
  for (const CarriedTensor &tensor : state.tensors)
    heldBytes += tensor.storage->block.bytes;
}

const CarriedTensor *StepCall::findLent(const void *data) noexcept {
  size_t count = state.tensors.size();
  for (size_t tried = 0; tried < count; ++tried) {
    if (state.tensors[lastFound].data == data)
      return &state.tensors[lastFound];
    lastFound = lastFound + 1 < count ? lastFound + 1 : 0;
  }
  return nullptr;
}

bool StepCall::claimRoom(const void *data, int64_t length,
                         int64_t newLength) noexcept {
  const CarriedTensor *lent = findLent(data);
  return lent && lent->storage->claimedLength.compare_exchange_strong(
                     length, newLength);
}

/// Together, the carried values take at most half of what the limit leaves, so
/// that their room does not crowd out the rest of the step.
size_t StepCall::getSpareBytes(int64_t input, size_t bytes) const noexcept {
  auto limit = static_cast<size_t>(model.memoryLimit);
  auto feeds = [&](Carry carry) { return carry.input == size_t(input); };
  if (heldBytes + bytes >= limit ||
      std::none_of(carries.begin(), carries.end(), feeds))
    return 0;
  return (limit - heldBytes - bytes) / (2 * carries.size());
}

void StepCall::carryOutput(size_t first, int64_t count) noexcept {
  for (size_t index = 0; index < carries.size(); ++index)
    if (carries[index].output == outputs.size())
      next->values[index] = {first, count};
  // Room for all outputs has been reserved.
  outputs.emplace_back();
}

void StepCall::takeOutput(ValueView value, Room room) {
  std::vector<CarriedTensor> &tensors = next->tensors;
  size_t first = tensors.size();
  for (int64_t item = 0; item < value.count; ++item)
    tensors.emplace_back(value.tensors[item], room,
                         std::make_shared<Storage>());
  for (int64_t item = 0; item < value.count; ++item) {
    CarriedTensor &tensor = tensors[first + item];
    tensor.storage->pool = memory;
    tensor.storage->block = value.tensors[item].block;
    tensor.storage->claimedLength = tensor.getLength();
  }
  carryOutput(first, value.count);
}

bool StepCall::offerOutput(const TensorView &tensor, Room room) {
  if (!isNextOutputCarried())
    return LendingCall::offerOutput(tensor, room);
  if (tensor.block.address) {
    takeOutput({1, &tensor}, room);
    return true;
  }
  const CarriedTensor *lent = findLent(tensor.data);
  if (!lent)
    return false;
  next->tensors.emplace_back(tensor, room, lent->storage);
  carryOutput(next->tensors.size() - 1, 1);
  return true;
}

void StepCall::addOutput(ValueView value) {
  if (isNextOutputCarried())
    takeOutput(value, Room());
  else
    LendingCall::addOutput(value);
}
