//===- Signature.cpp ------------------------------------------------------===//
//
// The names and types of a model's inputs and outputs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Signature.h"

#include <cstring>

using namespace dyntensor;

static void write(std::string &bytes, int64_t number) {
  bytes.append(reinterpret_cast<const char *>(&number), sizeof(number));
}

static int64_t read(const char *&bytes) {
  int64_t number = 0;
  std::memcpy(&number, bytes, sizeof(number));
  bytes += sizeof(number);
  return number;
}

std::string dyntensor::encodeSignature(const Signature &signature) {
  std::string bytes;
  for (const auto *specs : {&signature.inputs, &signature.outputs}) {
    write(bytes, static_cast<int64_t>(specs->size()));
    for (const ValueSpec &spec : *specs) {
      write(bytes, static_cast<int64_t>(spec.name.size()));
      bytes += spec.name;
      write(bytes, static_cast<int64_t>(spec.kind));
      write(bytes, static_cast<int64_t>(spec.elementType));
      write(bytes, spec.shape ? static_cast<int64_t>(spec.shape->size()) : -1);
      for (int64_t size : spec.shape.value_or(std::vector<int64_t>()))
        write(bytes, size);
    }
  }
  return bytes;
}

Signature dyntensor::decodeSignature(const char *bytes) {
  Signature signature;
  for (auto *specs : {&signature.inputs, &signature.outputs}) {
    specs->resize(read(bytes));
    for (ValueSpec &spec : *specs) {
      size_t length = read(bytes);
      spec.name.assign(bytes, length);
      bytes += length;
      spec.kind = static_cast<ValueKind>(read(bytes));
      spec.elementType = static_cast<ElementType>(read(bytes));
      if (int64_t rank = read(bytes); rank >= 0)
        for (int64_t &size : spec.shape.emplace(rank))
          size = read(bytes);
    }
  }
  return signature;
}

namespace {
struct TypeInfo {
  const char *name;
  size_t bytes;
};
} // namespace

static TypeInfo getInfo(ElementType type) {
  switch (type) {
  case ElementType::Bool:
    return {"bool", 1};
  case ElementType::Int8:
    return {"int8", 1};
  case ElementType::Int16:
    return {"int16", 2};
  case ElementType::Int32:
    return {"int32", 4};
  case ElementType::Int64:
    return {"int64", 8};
  case ElementType::UInt8:
    return {"uint8", 1};
  case ElementType::UInt16:
    return {"uint16", 2};
  case ElementType::UInt32:
    return {"uint32", 4};
  case ElementType::UInt64:
    return {"uint64", 8};
  case ElementType::BFloat16:
    return {"bfloat16", 2};
  case ElementType::Float16:
    return {"float16", 2};
  case ElementType::Float32:
    return {"float32", 4};
  case ElementType::Float64:
    return {"float64", 8};
  }
  return {"an unknown type", 1};
}

const char *dyntensor::getName(ElementType type) { return getInfo(type).name; }

size_t dyntensor::getByteSize(ElementType type) { return getInfo(type).bytes; }

std::string dyntensor::formatShape(const int64_t *shape, int64_t rank) {
  std::string text = "[";
  for (int64_t axis = 0; axis < rank; ++axis) {
    text += axis ? ", " : "";
    text += shape[axis] == kDynamicSize ? "?" : std::to_string(shape[axis]);
  }
  return text + "]";
}
