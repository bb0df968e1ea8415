//===- Entry.cpp ----------------------------------------------------------===//
//
// Gives generated code its inputs, and hands its outputs to the host.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"

#include <algorithm>

using namespace dyntensor;

static Tensor borrow(const TensorView &view) {
  Tensor tensor{nullptr, view.data, view.elementType, view.rank, {}};
  std::copy_n(view.shape, view.rank, tensor.shape);
  return tensor;
}

static Room getRoom(const Context &context, int64_t input) {
  const Loans *loans = context.getLoans();
  return loans ? loans->inputRooms[input] : Room();
}

/// Returns a reference to an input's elements, without its room.
static Tensor takeDense(const char *site, const TensorView &view, Room room) {
  Tensor store = borrow(view);
  if (!room.capacity)
    return store;
  store.shape[room.axis] = room.capacity;
  Tensor dense;
  dynrt_store_compact(site, &store, room.axis, view.shape[room.axis], &dense);
  return dense;
}

void dyntensor::dynrt_input_tensor(const char *site, int64_t index,
                                   Tensor *result) {
  Context &context = Context::getCurrent();
  *result = takeDense(site, *context.getInput(index).tensors,
                      getRoom(context, index));
}

/// `placeholder` gets the input's own sizes, but no elements.
void dyntensor::dynrt_input_store(const char *site, int64_t index, int64_t axis,
                                  Tensor *store, Tensor *placeholder) {
  Context &context = Context::getCurrent();
  const TensorView &view = *context.getInput(index).tensors;
  *placeholder = borrow(view);
  placeholder->data = nullptr;
  Room room = getRoom(context, index);
  bool keepsRoom = room.capacity && room.axis == axis;
  *store = takeDense(site, view, keepsRoom ? Room() : room);
  if (keepsRoom)
    store->shape[axis] = room.capacity;
}

void dyntensor::dynrt_input_array(const char *site, int64_t index,
                                  Buffer **result) {
  Context &context = Context::getCurrent();
  ValueView input = context.getInput(index);
  *result = nullptr;
  for (int64_t item = 0; item < input.count; ++item) {
    Tensor dense =
        takeDense(site, input.tensors[item], getRoom(context, index));
    *result = appendItem(site, *result, dense);
    context.release(dense.buffer);
  }
}

/// Makes `tensor` the only user of a buffer that is not much larger than it, so
/// that the caller may keep it and write to it.
static void isolate(const char *site, Tensor &tensor) {
  constexpr size_t kTolerableSlack = 4096;
  Buffer *shared = tensor.buffer;
  size_t bytes = tensor.getBytes();
  if (shared && shared->references == 1 &&
      shared->getCapacity() <= 2 * bytes + kTolerableSlack)
    return;
  const char *source = tensor.as<char>();
  Context::getCurrent().allocate(site, tensor);
  std::copy_n(source, bytes, tensor.as<char>());
  Context::getCurrent().release(shared);
}

/// Consumes the tensors.
static void addOutput(const char *site, std::vector<Tensor> tensors) {
  std::vector<TensorView> views;
  for (Tensor &tensor : tensors) {
    isolate(site, tensor);
    views.push_back({tensor.elementType,
                     tensor.rank,
                     tensor.shape,
                     tensor.data,
                     {tensor.buffer, tensor.buffer->blockBytes}});
  }
  Context &context = Context::getCurrent();
  const Host &host = context.getHost();
  if (!host.addOutput(host.state,
                      {static_cast<int64_t>(views.size()), views.data()}))
    throw std::bad_alloc();
  for (Tensor &tensor : tensors)
    context.disown(tensor.buffer);
}

/// Returns true, and consumes the tensor, if the host takes it where it lies.
static bool offerOutput(const Tensor &tensor, Room room) {
  Context &context = Context::getCurrent();
  const Loans *loans = context.getLoans();
  Buffer *buffer = tensor.buffer;
  if (!loans || (buffer && buffer->references > 1))
    return false;
  TensorView view{tensor.elementType, tensor.rank, tensor.shape, tensor.data,
                  buffer ? Block{buffer, buffer->blockBytes} : Block()};
  if (!loans->offerOutput(loans->state, &view, room))
    return false;
  if (buffer)
    context.disown(buffer);
  return true;
}

void dyntensor::dynrt_output_tensor(const char *site, const Tensor *tensor) {
  if (tensor->buffer || !offerOutput(*tensor, Room()))
    addOutput(site, {*tensor});
}

void dyntensor::dynrt_output_store(const char *site, const Tensor *store,
                                   int64_t axis, int64_t length) {
  Tensor used = *store;
  used.shape[axis] = length;
  if (length < store->shape[axis] &&
      offerOutput(used, {axis, store->shape[axis]}))
    return;
  dynrt_store_compact(site, store, axis, length, &used);
  dynrt_output_tensor(site, &used);
}

/// Returns the memory for a kernel to fill whose result is the output `index`.
void dyntensor::dynrt_output_blank(const char *site, int64_t index,
                                   const Tensor *like, Tensor *blank) {
  Context &context = Context::getCurrent();
  const Loans *loans = context.getLoans();
  *blank = *like;
  blank->data = loans ? loans->getDestination(loans->state, index,
                                              like->computeBytes(site))
                      : nullptr;
  if (!blank->data)
    context.allocate(site, *blank);
}

void dyntensor::dynrt_output_array(const char *site, Buffer *array) {
  std::vector<Tensor> items;
  for (int64_t index = 0; index < getItemCount(array); ++index)
    Context::retain(items.emplace_back(getItem(array, index)).buffer);
  Context::getCurrent().release(array);
  addOutput(site, std::move(items));
}

void dyntensor::dynrt_input_is_present(const char *, int64_t index,
                                       int64_t *result) {
  *result = Context::getCurrent().getInput(index).count != kAbsent;
}

void dyntensor::dynrt_output_optional(const char *site, Buffer *array,
                                      int64_t isPresent) {
  if (isPresent)
    return dynrt_output_array(site, array);
  Context &context = Context::getCurrent();
  context.release(array);
  const Host &host = context.getHost();
  if (!host.addOutput(host.state, {kAbsent, nullptr}))
    throw std::bad_alloc();
}
