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

/// Lists the fields of each struct once, for both writing and reading.
template <typename Coder, typename T>
static void codeFields(Coder &coder, T &value) {
  using Struct = std::remove_const_t<T>;
  auto code = [&](auto &...fields) { (coder.code(fields), ...); };
  if constexpr (std::is_same_v<Struct, ValueSpec>)
    code(value.name, value.kind, value.elementType, value.shape,
         value.axisNames, value.isOptional, value.isShapeOnly);
  else if constexpr (std::is_same_v<Struct, Signature>)
    code(value.inputs, value.outputs);
  else if constexpr (std::is_same_v<Struct, BoundInput>)
    code(value.spec, value.bytes);
  else if constexpr (std::is_same_v<Struct, Description>)
    code(value.run, value.inferShapes, value.boundInputs, value.metadata);
  else
    code(value.first, value.second);
}

namespace {
struct Writer {
  template <typename T>
  void code(const T &value) {
    if constexpr (std::is_class_v<T>) {
      codeFields(*this, value);
    } else {
      auto number = static_cast<int64_t>(value);
      bytes.append(reinterpret_cast<const char *>(&number), sizeof(number));
    }
  }
  template <typename T>
  void code(const std::vector<T> &items) {
    code(items.size());
    for (const T &item : items)
      code(item);
  }
  template <typename T>
  void code(const std::optional<T> &item) {
    code(item.has_value());
    if (item)
      code(*item);
  }
  void code(const std::string &text) {
    code(text.size());
    bytes += text;
  }

  std::string bytes;
};

struct Reader {
  int64_t readNumber() {
    int64_t number = 0;
    std::memcpy(&number, bytes, sizeof(number));
    bytes += sizeof(number);
    return number;
  }
  template <typename T>
  void code(T &value) {
    if constexpr (std::is_class_v<T>)
      codeFields(*this, value);
    else
      value = static_cast<T>(readNumber());
  }
  template <typename T>
  void code(std::vector<T> &items) {
    items.resize(readNumber());
    for (T &item : items)
      code(item);
  }
  template <typename T>
  void code(std::optional<T> &item) {
    if (readNumber())
      code(item.emplace());
  }
  void code(std::string &text) {
    size_t length = readNumber();
    text.assign(bytes, length);
    bytes += length;
  }

  const char *bytes;
};
} // namespace

std::string dyntensor::encodeDescription(const Description &description) {
  Writer writer;
  writer.code(description);
  return std::move(writer.bytes);
}

Description dyntensor::decodeDescription(const char *bytes) {
  Description description;
  Reader{bytes}.code(description);
  return description;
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
