//===- Model.cpp ----------------------------------------------------------===//
//
// Runs a compiled model, on inputs that fit its signature.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Model.h"

#include "Call.h"
#include "DynTensor/Runtime/Machine.h"

#include <algorithm>

using namespace dyntensor;

static void checkTensor(const ValueSpec &spec, const TensorView &tensor) {
  auto reject = [&](const std::string &expected, const std::string &found) {
    throw RunError("input '" + spec.name + "' must have " + expected +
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

static void checkInputs(const std::vector<ValueSpec> &specs,
                        const std::vector<ValueView> &inputs) {
  if (inputs.size() != specs.size())
    throw RunError("the model takes " + std::to_string(specs.size()) +
                   " inputs, but got " + std::to_string(inputs.size()));
  for (size_t index = 0; index < inputs.size(); ++index) {
    const ValueSpec &spec = specs[index];
    ValueView input = inputs[index];
    if (input.count == kAbsent && spec.isOptional)
      continue;
    bool isList = spec.kind == ValueKind::List;
    if (isList ? input.count < 0 : input.count != 1)
      throw RunError("input '" + spec.name + "' must be " +
                     (isList ? "a list" : "one tensor"));
    for (int64_t item = 0; item < input.count; ++item)
      checkTensor(spec, input.tensors[item]);
  }
}

Model::Model(const ModelExports &exports, ModelOptions options,
             StatefulEntryPoint runWithState)
    : exports(exports), runWithState(runWithState), options(options),
      description(decodeDescription(exports.signature)) {
  if (options.threads < 0 || options.threads > kMaxThreads)
    throw std::invalid_argument("threads must lie between 1 and " +
                                std::to_string(kMaxThreads));
  if (options.memoryLimit < 0)
    throw std::invalid_argument("the memory limit must be positive");
  std::string missing = getMissingCPUFeatures(exports.cpuFeatures);
  if (!missing.empty())
    throw LoadError("the model was compiled for a CPU with " + missing +
                    ", which this machine lacks");
  if (options.threads == 0)
    this->options.threads = getDefaultThreadCount();
  if (options.memoryLimit == 0)
    this->options.memoryLimit = getDefaultMemoryLimit();
}

std::vector<Output> Model::run(const std::vector<ValueView> &inputs,
                               const RunOptions &runOptions) const {
  checkInputs(description.run.inputs, inputs);
  Call call(memory, options, runOptions);
  Host host = call.getHost();
  return call.finish(runWithState ? runWithState(&host, inputs.data(), &state)
                                  : exports.run(&host, inputs.data()));
}

std::vector<Output> Model::inferShapes(const std::vector<ValueView> &inputs,
                                       const RunOptions &runOptions) const {
  checkInputs(description.inferShapes.inputs, inputs);
  Call call(memory, options, runOptions);
  Host host = call.getHost();
  return call.finish(exports.inferShapes(&host, inputs.data()));
}
