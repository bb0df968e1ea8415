//===- Context.cpp --------------------------------------------------------===//
//
// Memory and errors for generated code.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

using namespace dyntensor;

/// More than any machine has, and far from overflow.
static constexpr size_t kMaxBytes = size_t(1) << 46;

static thread_local Context *current = nullptr;

int64_t Tensor::count(int64_t begin, int64_t end) const {
  int64_t product = 1;
  for (int64_t axis = begin; axis < end; ++axis)
    product *= shape[axis];
  return product;
}

void dyntensor::fail(const char *site, const std::string &message) {
  throw std::runtime_error(site + (": " + message));
}

Context::Context(const Host &host, const ValueView *inputs, ModelState *state,
                 const Loans *loans)
    : host(host), inputs(inputs), state(state), loans(loans), outer(current) {
  current = this;
}

Context::~Context() {
  while (Buffer *buffer = newest) {
    disown(buffer);
    host.release(host.state, {buffer, buffer->blockBytes});
  }
  current = outer;
}

static Host makeSystemHost() {
  Host host{};
  host.threads = 1;
  host.allocate = [](void *, size_t bytes) {
    Block block{nullptr, bytes};
    return posix_memalign(&block.address, kBlockAlignment, bytes) ? Block{}
                                                                  : block;
  };
  host.release = [](void *, Block block) { std::free(block.address); };
  return host;
}

Context &Context::getCurrent() {
  if (Context *context = current)
    return *context;
  static const Host systemHost = makeSystemHost();
  // It stays current for the life of the thread.
  return *new Context(systemHost, nullptr);
}

Buffer *Context::tryAllocate(size_t bytes) {
  if (bytes > kMaxBytes)
    return nullptr;
  bytes += sizeof(Buffer);
  uint8_t list = 0;
  if (bytes <= size_t(1) << kLastFreeList) {
    list = 64 - __builtin_clzll(bytes - 1);
    bytes = size_t(1) << list;
    if (Buffer *free = freeLists[list]) {
      freeLists[list] = free->nextFree;
      return new (free)
          Buffer{free->blockBytes, free->previous, free->next, list};
    }
  }
  Block block = host.allocate(host.state, bytes);
  if (!block.address)
    return nullptr;
  auto *buffer = new (block.address) Buffer{block.bytes, newest, nullptr, list};
  if (newest)
    newest->next = buffer;
  newest = buffer;
  return buffer;
}

Buffer *Context::allocate(const char *site, size_t bytes) {
  if (Buffer *buffer = tryAllocate(bytes))
    return buffer;
  fail(site, "cannot allocate " + std::to_string(bytes) + " bytes");
}

static size_t computeBytes(const char *site, size_t elementBytes, int64_t rank,
                           const int64_t *shape) {
  // Sizes beside a 0 count too, so that no partial product can overflow.
  size_t bytes = elementBytes;
  bool isEmpty = false;
  for (int64_t axis = 0; axis < rank; ++axis) {
    int64_t size = shape[axis];
    isEmpty |= size == 0;
    if (size < 0 || size > kMaxAxisSize ||
        __builtin_mul_overflow(bytes, std::max<size_t>(size, 1), &bytes) ||
        bytes > kMaxBytes)
      fail(site,
           "cannot allocate a tensor of shape " + formatShape(shape, rank));
  }
  return isEmpty ? 0 : bytes;
}

size_t Tensor::computeBytes(const char *site) const {
  return ::computeBytes(site, getByteSize(elementType), rank, shape);
}

void Context::allocate(const char *site, Tensor &tensor) {
  tensor.buffer = allocate(site, tensor.computeBytes(site));
  tensor.data = tensor.buffer->getData();
}

void Context::release(Buffer *buffer) {
  if (!buffer || --buffer->references > 0)
    return;
  for (int64_t item = 0; item < buffer->itemCount; ++item)
    release(buffer->getItems()[item].buffer);
  if (buffer->freeList) {
    buffer->nextFree = std::exchange(freeLists[buffer->freeList], buffer);
    return;
  }
  disown(buffer);
  host.release(host.state, {buffer, buffer->blockBytes});
}

void Context::disown(Buffer *buffer) {
  if (buffer->previous)
    buffer->previous->next = buffer->next;
  (buffer->next ? buffer->next->previous : newest) = buffer->previous;
}

//===----------------------------------------------------------------------===//
// Entry points
//===----------------------------------------------------------------------===//

/// Returns a buffer whose elements start `kBlockAlignment` bytes into it.
Buffer *dyntensor::dynrt_allocate(const char *site, int64_t elementBytes,
                                  int64_t rank, const int64_t *shape) {
  static_assert(sizeof(Buffer) == kBlockAlignment);
  return Context::getCurrent().allocate(
      site, computeBytes(site, elementBytes, rank, shape));
}

void dyntensor::dynrt_retain(Buffer *buffer) { Context::retain(buffer); }

void dyntensor::dynrt_release(Buffer *buffer) {
  Context::getCurrent().release(buffer);
}

void dyntensor::dynrt_fail(const char *site, const char *format, int64_t count,
                           const int64_t *values) {
  std::string message;
  std::string_view rest = format;
  for (int64_t index = 0; index < count; ++index) {
    size_t position = rest.find("{}");
    if (position == std::string_view::npos)
      break;
    message.append(rest.substr(0, position))
        .append(std::to_string(values[index]));
    rest.remove_prefix(position + 2);
  }
  fail(site, message.append(rest));
}
