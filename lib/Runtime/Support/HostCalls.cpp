//===- HostCalls.cpp ------------------------------------------------------===//
//
// Calls the functions that a model declares and its host defines.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <algorithm>

using namespace dyntensor;

namespace dyntensor {
/// An argument or a result, with a reference to each of its tensors.
struct Slot {
  Tensor tensor;
  /// Of an argument that the host may write: what it held before.
  Tensor original;
};

/// A call while it is put together. It lies in memory of the context, which
/// frees it if the call fails, and the slots and the values follow it there.
struct PendingCall : HostCall {
  int64_t getSlotCount() const { return argumentCount + resultCount; }

  const char *site;
  Buffer *memory;
  /// The arguments, and then the results.
  Slot *slots;
  HostValue *values;
};
} // namespace dyntensor

static HostValue describe(Passing passing, const Tensor &tensor) {
  return {passing,
          {tensor.elementType, tensor.rank, tensor.shape, tensor.data, {}}};
}

static Tensor share(const Tensor &tensor) {
  Context::retain(tensor.buffer);
  return tensor;
}

static void *allocateResult(const HostCall *hostCall, int64_t index,
                            const int64_t *shape) {
  const auto &call = *static_cast<const PendingCall *>(hostCall);
  if (index < 0 || index >= call.resultCount)
    return nullptr;
  Tensor &tensor = call.slots[call.argumentCount + index].tensor;
  auto fits = [](int64_t declared, int64_t size) {
    return declared == kDynamicSize || declared == size;
  };
  if (tensor.buffer ||
      !std::equal(tensor.shape, tensor.shape + tensor.rank, shape, fits))
    return nullptr;
  std::copy_n(shape, tensor.rank, tensor.shape);
  try {
    Context::getCurrent().allocate(call.site, tensor);
    return tensor.data;
  } catch (const std::exception &) {
    return nullptr;
  }
}

/// `results` holds per result its passing, element type, rank and sizes.
void dyntensor::dynrt_host_begin(const char *site, const Tensor *name,
                                 int64_t argumentCount, int64_t resultCount,
                                 const Tensor *results, PendingCall **pending) {
  int64_t count = argumentCount + resultCount;
  Buffer *memory = Context::getCurrent().allocate(
      site, sizeof(PendingCall) + count * (sizeof(Slot) + sizeof(HostValue)));
  auto *start = static_cast<PendingCall *>(memory->getData());
  auto *slots = new (start + 1) Slot[count]();
  auto *values = new (slots + count) HostValue[count]();
  *pending = new (start)
      PendingCall{{name->as<char>(), argumentCount, values, resultCount,
                   values + argumentCount, allocateResult},
                  site,
                  memory,
                  slots,
                  values};

  const int64_t *words = results->as<int64_t>();
  for (int64_t index = argumentCount; index < count; ++index) {
    Tensor &tensor = slots[index].tensor;
    auto passing = static_cast<Passing>(*words++);
    tensor.elementType = static_cast<ElementType>(*words++);
    tensor.rank = *words++;
    std::copy_n(words, tensor.rank, tensor.shape);
    words += tensor.rank;
    values[index] = describe(passing, tensor);
  }
}

void dyntensor::dynrt_host_pass(const char *site, PendingCall *call,
                                int64_t index, Passing passing,
                                const Tensor *tensor) {
  Slot &slot = call->slots[index];
  slot.tensor = share(*tensor);
  if (passing == Passing::Buffer) {
    slot.original = slot.tensor;
    Context::getCurrent().allocate(site, slot.tensor);
    std::copy_n(tensor->as<char>(), tensor->getBytes(), slot.tensor.as<char>());
  }
  call->values[index] = describe(passing, slot.tensor);
}

void dyntensor::dynrt_host_call(const char *site, PendingCall *call) {
  const Host &host = Context::getCurrent().getHost();
  auto reject = [&](const char *reason) {
    fail(site, "the function '" + std::string(call->name) + "' " + reason);
  };
  if (!host.callFunction)
    reject("was given when the model was compiled, but not when it was loaded");
  if (!host.callFunction(host.state, call))
    reject("failed");
  for (int64_t index = call->argumentCount; index < call->getSlotCount();
       ++index)
    if (!call->slots[index].tensor.buffer)
      reject("did not return all its results");
}

/// Returns an argument as the host has left it, and whether that differs.
void dyntensor::dynrt_host_written(const char *, PendingCall *call,
                                   int64_t index, Tensor *result,
                                   int64_t *differs) {
  const auto &[tensor, original] = call->slots[index];
  *result = share(tensor);
  *differs =
      !std::equal(tensor.as<char>(), tensor.as<char>() + tensor.getBytes(),
                  original.as<char>());
}

void dyntensor::dynrt_host_result(const char *, PendingCall *call,
                                  int64_t index, Tensor *result) {
  *result = share(call->slots[call->argumentCount + index].tensor);
}

void dyntensor::dynrt_host_end(const char *, PendingCall *call) {
  Context &context = Context::getCurrent();
  for (int64_t index = 0; index < call->getSlotCount(); ++index) {
    context.release(call->slots[index].tensor.buffer);
    context.release(call->slots[index].original.buffer);
  }
  context.release(call->memory);
}
