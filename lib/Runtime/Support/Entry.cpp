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

void dyntensor::dynrt_input_tensor(const char *, int64_t index,
                                   Tensor *result) {
  *result = borrow(*Context::getCurrent().getInput(index).tensors);
}

void dyntensor::dynrt_input_array(const char *site, int64_t index,
                                  Buffer **result) {
  ValueView input = Context::getCurrent().getInput(index);
  *result = nullptr;
  for (int64_t item = 0; item < input.count; ++item)
    *result = appendItem(site, *result, borrow(input.tensors[item]));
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

void dyntensor::dynrt_output_tensor(const char *site, const Tensor *tensor) {
  addOutput(site, {*tensor});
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
