//===- Buffers.cpp --------------------------------------------------------===//
//
// Lends the elements of tensors to code on memrefs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <algorithm>

using namespace dyntensor;

void dyntensor::dynrt_tensor_address(const char *, const Tensor *tensor,
                                     void **result) {
  *result = tensor->data;
}

/// Does nothing but be the last use of a tensor whose address was taken.
void dyntensor::dynrt_tensor_keep(const char *, const Tensor *) {}

/// Consumes the tensor, and returns one that nothing else shares.
void dyntensor::dynrt_tensor_own(const char *site, const Tensor *tensor,
                                 Tensor *result) {
  *result = *tensor;
  if (tensor->buffer && tensor->buffer->references == 1)
    return;
  Context &context = Context::getCurrent();
  context.allocate(site, *result);
  std::copy_n(tensor->as<char>(), tensor->getBytes(), result->as<char>());
  context.release(tensor->buffer);
}

/// Consumes the tensor, and returns it.
void dyntensor::dynrt_tensor_pass(const char *, const Tensor *tensor,
                                  Tensor *result) {
  *result = *tensor;
}

/// Consumes the tensor, and returns its elements in another shape.
void dyntensor::dynrt_tensor_reshape(const char *site, const Tensor *tensor,
                                     const Tensor *shape, Tensor *result) {
  std::copy_n(shape->as<int64_t>(), result->rank, result->shape);
  if (result->computeBytes(site) != tensor->getBytes())
    fail(site, "cannot reshape " + tensor->formatShape() + " to " +
                   result->formatShape());
  result->buffer = tensor->buffer;
  result->data = tensor->data;
}
