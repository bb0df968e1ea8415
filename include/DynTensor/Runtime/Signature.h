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
};

struct Signature {
  std::vector<ValueSpec> inputs;
  std::vector<ValueSpec> outputs;
};

/// Encodes the inputs and then the outputs, each as a count and that many of:
/// name length, name, kind, element type, rank or -1, sizes. Every number is a
/// native int64.
std::string encodeSignature(const Signature &signature);
Signature decodeSignature(const char *bytes);

/// Returns NumPy's name for the type.
const char *getName(ElementType type);
size_t getByteSize(ElementType type);

/// Returns text such as `[?, 4]`.
std::string formatShape(const int64_t *shape, int64_t rank);

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_SIGNATURE_H
