//===- Stream.cpp ---------------------------------------------------------===//
//
// Runs a model step by step, with outputs that become inputs of the next step.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Stream.h"

#include "Checks.h"
#include "StepCall.h"

#include <utility>

using namespace dyntensor;

//===----------------------------------------------------------------------===//
// Carries
//===----------------------------------------------------------------------===//

static RunError refuse(const Signature &signature, Carry carry,
                       const std::string &reason) {
  return RunError("cannot carry output '" +
                  signature.outputs[carry.output].name + "' to input '" +
                  signature.inputs[carry.input].name + "': " + reason);
}

static std::string describeType(const ValueSpec &spec) {
  std::string text = spec.kind == ValueKind::List ? "a list of " : "";
  text += getName(spec.elementType);
  if (spec.shape)
    text += formatShape(spec.shape->data(),
                        static_cast<int64_t>(spec.shape->size()));
  return text;
}

static bool mayMatch(const ValueSpec &output, const ValueSpec &input) {
  auto mayEqual = [](int64_t lhs, int64_t rhs) {
    return lhs == rhs || lhs == kDynamicSize || rhs == kDynamicSize;
  };
  return output.kind == input.kind && output.elementType == input.elementType &&
         (!output.shape || !input.shape ||
          std::equal(output.shape->begin(), output.shape->end(),
                     input.shape->begin(), input.shape->end(), mayEqual));
}

void dyntensor::checkCarries(const Signature &signature,
                             const std::vector<Carry> &carries) {
  std::vector<const ValueSpec *> sources(signature.inputs.size());
  for (Carry carry : carries) {
    if (carry.output >= signature.outputs.size() ||
        carry.input >= signature.inputs.size())
      throw RunError("cannot carry output " + std::to_string(carry.output) +
                     " to input " + std::to_string(carry.input) +
                     ": the model does not have both");
    const ValueSpec &output = signature.outputs[carry.output];
    const ValueSpec &input = signature.inputs[carry.input];
    if (const ValueSpec *other = std::exchange(sources[carry.input], &output))
      throw refuse(signature, carry,
                   "output '" + other->name + "' is carried there too");
    if (!mayMatch(output, input))
      throw refuse(signature, carry,
                   "the output is " + describeType(output) +
                       ", but the input is " + describeType(input));
  }
}

/// Tests what the types of the two ends leave open.
static void checkState(const Signature &signature,
                       const std::vector<Carry> &carries,
                       const StreamState &state) {
  StateViews views(state);
  for (size_t index = 0; index < carries.size(); ++index) {
    try {
      checkInput(signature.inputs[carries[index].input], views[index]);
    } catch (const RunError &error) {
      throw refuse(signature, carries[index], error.what());
    }
  }
}

/// Returns all inputs of a step, checked.
static std::vector<ValueView> mergeInputs(const std::vector<ValueSpec> &specs,
                                          const std::vector<Carry> &carries,
                                          const StateViews &carried,
                                          const std::vector<ValueView> &given) {
  if (given.size() + carries.size() != specs.size())
    throw RunError("the stream takes " +
                   std::to_string(specs.size() - carries.size()) +
                   " inputs, but got " + std::to_string(given.size()));
  constexpr int64_t kUnset = kAbsent - 1;
  std::vector<ValueView> inputs(specs.size(), {kUnset, nullptr});
  for (size_t index = 0; index < carries.size(); ++index)
    inputs[carries[index].input] = carried[index];
  auto next = given.begin();
  for (size_t index = 0; index < specs.size(); ++index) {
    if (inputs[index].count != kUnset)
      continue;
    inputs[index] = *next++;
    checkInput(specs[index], inputs[index]);
  }
  return inputs;
}

//===----------------------------------------------------------------------===//
// States
//===----------------------------------------------------------------------===//

/// Copies the elements of a tensor, without its room, to a block of `memory`.
static CarriedTensor copyTensor(const std::shared_ptr<MemoryPool> &memory,
                                TensorView tensor, Room room) {
  size_t bytes = countBytes(tensor);
  auto storage = std::make_shared<Storage>();
  storage->block = memory->allocate(bytes);
  if (!storage->block.address)
    throw RunError("cannot allocate " + std::to_string(bytes) +
                   " bytes for the state of a stream");
  storage->pool = memory;

  size_t runBytes = bytes;
  size_t stride = bytes;
  if (room.capacity && bytes > 0) {
    for (int64_t axis = 0; axis < room.axis; ++axis)
      runBytes /= tensor.shape[axis];
    stride = runBytes / tensor.shape[room.axis] * room.capacity;
  }
  const auto *source = static_cast<const char *>(tensor.data);
  auto *target = static_cast<char *>(storage->block.address);
  for (size_t run = 0; run * runBytes < bytes; ++run)
    std::copy_n(source + run * stride, runBytes, target + run * runBytes);
  tensor.data = target;
  return {tensor, Room(), std::move(storage)};
}

/// If this is true, what the earlier owners did is visible to the caller.
template <typename T>
static bool isOnlyOwner(const std::shared_ptr<T> &pointer) {
  if (pointer.use_count() != 1)
    return false;
  std::atomic_thread_fence(std::memory_order_acquire);
  // ThreadSanitizer does not see the fence, but it does see this count.
  return std::shared_ptr<T>(pointer).use_count() == 2;
}

/// Takes back the room that a failed step, or a fork that is gone, has claimed.
static void reclaimRoom(const std::shared_ptr<const StreamState> &state) {
  for (const CarriedTensor &tensor : state->tensors)
    if (tensor.room.capacity &&
        tensor.storage->claimedLength != tensor.getLength() &&
        isOnlyOwner(state) && isOnlyOwner(tensor.storage))
      tensor.storage->claimedLength = tensor.getLength();
}

//===----------------------------------------------------------------------===//
// Stream
//===----------------------------------------------------------------------===//

Stream::Turn::Turn(const Stream &stream) : stream(stream) {
  if (stream.user == std::this_thread::get_id())
    throw RunError("a stream cannot be used from within its own step");
  stream.mutex.lock();
  stream.user = std::this_thread::get_id();
}

Stream::Turn::~Turn() {
  stream.user = std::thread::id();
  stream.mutex.unlock();
}

Stream::Step::Step(Stream &stream, const std::vector<ValueView> &inputs,
                   const RunOptions &options)
    : stream(stream), turn(stream) {
  const Model &model = stream.model;
  const Signature &signature = model.description.run;
  StateViews carried(*stream.state);
  std::vector<ValueView> all =
      mergeInputs(signature.inputs, stream.carries, carried, inputs);
  reclaimRoom(stream.state);
  StepCall call(model.memory, model.options, options, signature, all,
                stream.carries, *stream.state);
  outputs =
      call.finish(model.enter(call.getHost(), all.data(), &call.getLoans()));
  next = call.getNextState();
  checkState(signature, stream.carries, *next);
}

void Stream::Step::commit() noexcept {
  if (next)
    stream.state = std::move(next);
}

Stream::Stream(const Model &model, std::vector<Carry> pairs,
               const std::vector<ValueView> &values)
    : model(model), carries(std::move(pairs)) {
  const Signature &signature = model.description.run;
  checkCarries(signature, carries);
  if (values.size() != carries.size())
    throw RunError("a stream needs one initial value for each carry");
  auto copies = std::make_shared<StreamState>(carries.size());
  size_t bytes = 0;
  for (size_t index = 0; index < carries.size(); ++index) {
    ValueView value = values[index];
    checkInput(signature.inputs[carries[index].input], value);
    copies->values[index] = {copies->tensors.size(), value.count};
    for (int64_t item = 0; item < value.count; ++item) {
      bytes += countBytes(value.tensors[item]);
      if (bytes > static_cast<size_t>(model.options.memoryLimit))
        throw RunError("the initial values exceed the memory limit of " +
                       std::to_string(model.options.memoryLimit) + " bytes");
      copies->tensors.push_back(
          copyTensor(model.memory, value.tensors[item], Room()));
    }
  }
  state = initial = std::move(copies);
}

Stream::Stream(const Stream &other)
    : model(other.model), carries(other.carries), initial(other.initial),
      state(other.getState()) {}

std::shared_ptr<const StreamState> Stream::getState() const {
  Turn turn(*this);
  return state;
}

void Stream::reset() {
  Turn turn(*this);
  state = initial;
}

std::vector<Output> Stream::copyState() const {
  std::shared_ptr<const StreamState> current = getState();
  std::vector<Output> copies;
  for (auto [first, count] : current->values) {
    Output &output = copies.emplace_back();
    if (count != kAbsent)
      output.emplace();
    for (int64_t item = 0; item < count; ++item) {
      const CarriedTensor &tensor = current->tensors[first + item];
      CarriedTensor copy =
          copyTensor(model.memory, tensor.getView(), tensor.room);
      output->push_back({copy.elementType,
                         {copy.shape.data(), copy.shape.data() + copy.rank},
                         {copy.storage, copy.data}});
    }
  }
  return copies;
}
