//===- Growth.cpp ---------------------------------------------------------===//
//
// Appends to the elements of a tensor in amortised constant time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Growth.h"

#include <algorithm>

using namespace dyntensor;

/// An expectation may be far off, as in a loop that is to be interrupted.
static constexpr size_t kMaxExpectedBytes = size_t(1) << 32;

char *dyntensor::makeRoom(const char *site, Tensor &tensor, size_t held,
                          size_t added, size_t expected) {
  Buffer *buffer = tensor.buffer;
  size_t end =
      buffer ? tensor.as<char>() + held - static_cast<char *>(buffer->getData())
             : 0;
  if (buffer && buffer->usedBytes == end &&
      added <= buffer->getCapacity() - end) {
    buffer->usedBytes += added;
    return tensor.as<char>() + held;
  }

  Context &context = Context::getCurrent();
  size_t needed = held + added;
  bool isExpected = needed <= expected && expected <= kMaxExpectedBytes;
  Buffer *larger = isExpected ? context.tryAllocate(expected) : nullptr;
  if (!larger)
    larger = context.allocate(site, needed + held);
  larger->usedBytes = needed;
  auto *data = static_cast<char *>(larger->getData());
  std::copy_n(tensor.as<char>(), held, data);
  context.release(buffer);
  tensor.buffer = larger;
  tensor.data = data;
  return data + held;
}

/// Consumes `base`. The caller is to fill `blank`, which has the shape of
/// `rows`.
void dyntensor::dynrt_extend_blank(const char *site, const Tensor *base,
                                   const Tensor *rows, Tensor *result,
                                   Tensor *blank) {
  *result = *base;
  result->shape[0] += rows->shape[0];
  size_t held = base->getBytes();
  char *room = makeRoom(site, *result, held, result->computeBytes(site) - held);
  *blank = *rows;
  blank->buffer = result->buffer;
  blank->data = room;
  Context::retain(blank->buffer);
}

/// Consumes `base`.
void dyntensor::dynrt_extend(const char *site, const Tensor *base,
                             const Tensor *rows, Tensor *result) {
  Tensor blank;
  dynrt_extend_blank(site, base, rows, result, &blank);
  std::copy_n(rows->as<char>(), rows->getBytes(), blank.as<char>());
  Context::getCurrent().release(blank.buffer);
}

/// Consumes `tensor`, and copies it if it is part of a buffer that has grown.
void dyntensor::dynrt_detach(const char *site, const Tensor *tensor,
                             Tensor *result) {
  *result = *tensor;
  if (!tensor->buffer || tensor->buffer->usedBytes == SIZE_MAX)
    return;
  Context &context = Context::getCurrent();
  context.allocate(site, *result);
  std::copy_n(tensor->as<char>(), tensor->getBytes(), result->as<char>());
  context.release(tensor->buffer);
}
