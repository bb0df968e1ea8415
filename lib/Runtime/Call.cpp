//===- Call.cpp -----------------------------------------------------------===//
//
// The host's side of one call of a model.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Call.h"

#include <array>
#include <cstdio>
#include <ctime>

using namespace dyntensor;

static constexpr double kSecondsPerInterruptCheck = 0.1;
/// Filling a block of this size takes far longer than asking whether to stop.
static constexpr size_t kBytesWorthAPoll = size_t(64) << 10;

/// Good to a few milliseconds, and cheap enough for every step of a loop.
static double getSeconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return static_cast<double>(now.tv_sec) +
         1e-9 * static_cast<double>(now.tv_nsec);
}

Call::Call(const std::shared_ptr<MemoryPool> &memory, const ModelOptions &model,
           const RunOptions &options)
    : memory(memory), model(model), options(options) {
  if (options.timeout)
    deadline = getSeconds() + *options.timeout;
}

template <typename Action>
bool Call::callBack(Action action) noexcept {
  floatModes.leave();
  bool succeeded = attempt(action);
  floatModes.enter();
  return succeeded;
}

const char *Call::shouldStop() noexcept {
  // An interrupt comes once, perhaps in an allocation that the model can do
  // without.
  if (exception)
    return "the call was interrupted";
  double now = getSeconds();
  isLate = options.timeout && now > deadline;
  if (isLate)
    return "the call was stopped";
  if (options.checkInterrupt && now > nextInterruptCheck) {
    // The first poll only starts the clock, so that short calls pay nothing.
    if (nextInterruptCheck > 0 && !callBack(std::cref(options.checkInterrupt)))
      return "the call was interrupted";
    nextInterruptCheck = now + kSecondsPerInterruptCheck;
  }
  return nullptr;
}

Block Call::allocate(size_t bytes) noexcept {
  // This lets a long model without loops be stopped too.
  if (bytes >= kBytesWorthAPoll && shouldStop())
    return {};
  auto limit = static_cast<size_t>(model.memoryLimit);
  isOverLimit = bytes > limit || heldBytes > limit - bytes;
  if (isOverLimit)
    return {};
  Block block = memory->allocate(bytes);
  heldBytes += block.address ? block.bytes : 0;
  return block;
}

void Call::addOutput(ValueView value) {
  Output &output = outputs.emplace_back();
  if (value.count == kAbsent)
    return;
  std::vector<BlockOwner *> owners;
  std::vector<OutputTensor> &tensors = output.emplace();
  for (int64_t item = 0; item < value.count; ++item) {
    const TensorView &view = value.tensors[item];
    auto owner = std::make_shared<BlockOwner>();
    owner->block = view.block;
    owners.push_back(owner.get());
    tensors.push_back({view.elementType,
                       {view.shape, view.shape + view.rank},
                       {owner, view.data}});
  }
  for (BlockOwner *owner : owners)
    owner->pool = memory;
}

static Call &from(void *state) { return *static_cast<Call *>(state); }

Host Call::getHost() {
  Host host{};
  host.state = this;
  host.threads = model.threads;
  host.allocate = [](void *state, size_t bytes) {
    return from(state).allocate(bytes);
  };
  host.release = [](void *state, Block block) {
    from(state).heldBytes -= block.bytes;
    from(state).memory->release(block);
  };
  host.runParallel = [](void *state, Kernel kernel, const void *closure,
                        int64_t parts) {
    const ModelOptions &model = from(state).model;
    model.threadPool(kernel, closure, parts, model.threads);
  };
  host.addOutput = [](void *state, ValueView value) {
    return from(state).attempt([&] { from(state).addOutput(value); });
  };
  host.setError = [](void *state, const char *message) {
    from(state).attempt([&] { from(state).error = message; });
  };
  host.shouldStop = [](void *state) { return from(state).shouldStop(); };
  if (options.functions)
    host.callFunction = [](void *state, const HostCall *call) {
      return from(state).callBack(
          [&] { from(state).options.functions(*call); });
    };
  if (options.events)
    host.recordEvent = [](void *state, const ProfileEvent *event) {
      from(state).attempt(
          [&] { from(state).options.events->push_back(*event); });
    };
  return host;
}

std::vector<Output> Call::finish(bool succeeded) {
  if (exception)
    std::rethrow_exception(exception);
  if (succeeded)
    return std::move(outputs);
  if (isLate) {
    // The error starts with the op that was running.
    std::array<char, 64> reason{};
    std::ignore = std::snprintf(reason.data(), reason.size(),
                                ": the call timed out after %g s",
                                options.timeout.value_or(0));
    throw RunError(error.substr(0, error.rfind(": ")) + reason.data());
  }
  if (isOverLimit)
    error += " within the call's memory limit of " +
             std::to_string(model.memoryLimit) + " bytes";
  throw RunError(error.empty() ? "out of memory" : error);
}
