//===- Checks.cpp ---------------------------------------------------------===//
//
// Tests what a caller passes against the signature of a model.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"

#include <algorithm>

using namespace dyntensor;

static constexpr const char *kDestination = "the array for output";

size_t dyntensor::countBytes(const TensorView &tensor) {
  size_t bytes = getByteSize(tensor.elementType);
  for (int64_t axis = 0; axis < tensor.rank; ++axis)
    bytes *= tensor.shape[axis];
  return bytes;
}

static std::string describe(const char *role, const ValueSpec &spec) {
  return role + (" '" + spec.name + "'");
}

static void checkTensor(const char *role, const ValueSpec &spec,
                        const TensorView &tensor) {
  auto reject = [&](const std::string &expected, const std::string &found) {
    throw RunError(describe(role, spec) + " must have " + expected +
                   ", but has " + found);
  };
  if (tensor.elementType != spec.elementType)
    reject(std::string("element type ") + getName(spec.elementType),
           getName(tensor.elementType));
  if (tensor.rank < 0 || tensor.rank > kMaxRank)
    reject("at most " + std::to_string(kMaxRank) + " axes",
           std::to_string(tensor.rank));
  if (tensor.rank > 0 && !tensor.shape)
    reject("a shape", "a null pointer");
  const int64_t *end = tensor.shape + tensor.rank;
  auto fits = [](int64_t declared, int64_t size) {
    return declared == kDynamicSize || declared == size;
  };
  if (spec.shape && !std::equal(spec.shape->begin(), spec.shape->end(),
                                tensor.shape, end, fits))
    reject("shape " + formatShape(spec.shape->data(),
                                  static_cast<int64_t>(spec.shape->size())),
           formatShape(tensor.shape, tensor.rank));
  auto isInRange = [](int64_t size) {
    return 0 <= size && size <= kMaxAxisSize;
  };
  if (!std::all_of(tensor.shape, end, isInRange))
    reject("sizes from 0 to " + std::to_string(kMaxAxisSize),
           "shape " + formatShape(tensor.shape, tensor.rank));
  if (std::find(tensor.shape, end, 0) != end)
    return;
  if (!tensor.data)
    reject("data", "a null pointer");
  if (reinterpret_cast<uintptr_t>(tensor.data) % getByteSize(spec.elementType))
    reject("data aligned to its element size", "a misaligned pointer");
}

void dyntensor::checkInput(const ValueSpec &spec, ValueView input) {
  if (input.count == kAbsent && spec.isOptional)
    return;
  bool isList = spec.kind == ValueKind::List;
  if (isList ? input.count < 0 : input.count != 1)
    throw RunError(describe("input", spec) + " must be " +
                   (isList ? "a list" : "one tensor"));
  for (int64_t item = 0; item < input.count; ++item)
    checkTensor("input", spec, input.tensors[item]);
}

void dyntensor::checkInputs(const std::vector<ValueSpec> &specs,
                            const std::vector<ValueView> &inputs) {
  if (inputs.size() != specs.size())
    throw RunError("the model takes " + std::to_string(specs.size()) +
                   " inputs, but got " + std::to_string(inputs.size()));
  for (size_t index = 0; index < inputs.size(); ++index)
    checkInput(specs[index], inputs[index]);
}

namespace {
/// The addresses of a tensor.
struct Extent {
  explicit Extent(const TensorView &tensor)
      : begin(reinterpret_cast<uintptr_t>(tensor.data)),
        end(begin + countBytes(tensor)) {}

  bool overlaps(Extent other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }

  uintptr_t begin;
  uintptr_t end;
};
} // namespace

void dyntensor::checkDestinations(
    const Signature &signature, const std::vector<ValueView> &inputs,
    const std::vector<Destination> &destinations) {
  for (const Destination &destination : destinations) {
    if (destination.output >= signature.outputs.size())
      throw RunError("there is no output " +
                     std::to_string(destination.output));
    const ValueSpec &spec = signature.outputs[destination.output];
    if (spec.kind == ValueKind::List)
      throw RunError(describe("output", spec) +
                     " is a list, which cannot be written into an array");
    checkTensor(kDestination, spec, destination.tensor);

    Extent extent(destination.tensor);
    auto reject = [&](const char *role, const ValueSpec &other) {
      throw RunError(describe(kDestination, spec) + " overlaps " +
                     describe(role, other));
    };
    for (size_t index = 0; index < inputs.size(); ++index)
      for (int64_t item = 0; item < inputs[index].count; ++item)
        if (extent.overlaps(Extent(inputs[index].tensors[item])))
          reject("input", signature.inputs[index]);
    for (const Destination *earlier = destinations.data();
         earlier != &destination; ++earlier) {
      if (earlier->output == destination.output)
        throw RunError(describe("output", spec) + " has two arrays");
      if (extent.overlaps(Extent(earlier->tensor)))
        reject(kDestination, signature.outputs[earlier->output]);
    }
  }
}
