//===- Signature.h --------------------------------------------------------===//
//
// The names and types of a model's inputs and outputs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_SIGNATURE_H
#define DYNTENSOR_RUNTIME_SIGNATURE_H

#include "DynTensor/Runtime/ABI.h"

#include <optional>
#include <string>
#include <vector>

namespace dyntensor {

/// Stands in a shape for a size that is known only at run time.
constexpr int64_t kDynamicSize = -1;

enum class ValueKind : uint8_t { Tensor, List };

struct ValueSpec {
  std::string name;
  ValueKind kind = ValueKind::Tensor;
  ElementType elementType = ElementType::Float32;
  /// Absent if even the rank is known only at run time.
  std::optional<std::vector<int64_t>> shape;
  /// What the model's author calls each axis, or nothing. Only a hint.
  std::vector<std::string> axisNames;
  bool isOptional = false;
  /// Of a shape function's input: it is the shape of the model's input.
  bool isShapeOnly = false;
};

struct Signature {
  std::vector<ValueSpec> inputs;
  std::vector<ValueSpec> outputs;
};

/// An input that was given its value at compile time.
struct BoundInput {
  ValueSpec spec;
  std::string bytes;
};

/// All that a compiled model says about itself.
struct Description {
  Signature run;
  Signature inferShapes;
  std::vector<BoundInput> boundInputs;
  std::vector<std::pair<std::string, std::string>> metadata;
};

/// Encodes a struct as its fields in order, a number as a native int64, and a
/// string, vector or optional as a count and that many items.
std::string encodeDescription(const Description &description);
Description decodeDescription(const char *bytes);

/// Returns NumPy's name for the type.
const char *getName(ElementType type);
size_t getByteSize(ElementType type);

/// Returns text such as `[?, 4]`.
std::string formatShape(const int64_t *shape, int64_t rank);

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_SIGNATURE_H
