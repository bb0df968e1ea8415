//===- Entry.cpp ----------------------------------------------------------===//
//
// What a compiled model exports: checks the inputs, runs the generated code and
// hands over the outputs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"

#include <algorithm>

using namespace dyntensor;

// Defined by `dyn-emit-entry-point`.
extern "C" const char dynrt_model_signature[];
extern "C" void dynrt_model_main();

static void checkInput(const ValueSpec &spec, const TensorView &tensor) {
  auto reject = [&](const std::string &expected, const std::string &found) {
    throw std::runtime_error("input '" + spec.name + "' must have " + expected +
                             ", but has " + found);
  };
  if (tensor.elementType != spec.elementType)
    reject(std::string("element type ") + getName(spec.elementType),
           getName(tensor.elementType));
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
  if (tensor.rank > kMaxRank || !std::all_of(tensor.shape, end, isInRange))
    reject("at most " + std::to_string(kMaxRank) + " axes of at most " +
               std::to_string(kMaxAxisSize) + " elements",
           formatShape(tensor.shape, tensor.rank));
}

static bool run(const Host *host, const ValueView *inputs) {
  try {
    // Never destroyed: the library has no start files to run destructors.
    static const Signature &signature =
        *new Signature(decodeSignature(dynrt_model_signature));
    for (size_t index = 0; index < signature.inputs.size(); ++index)
      for (int64_t item = 0; item < inputs[index].count; ++item)
        checkInput(signature.inputs[index], inputs[index].tensors[item]);
    Context context(*host, inputs);
    dynrt_model_main();
    return true;
  } catch (const std::bad_alloc &) {
    host->setError(host->state, "out of memory");
  } catch (const std::exception &error) {
    host->setError(host->state, error.what());
  }
  return false;
}

DYNRT_API const ModelExports dyntensor_model = {
    kFormatVersion, dynrt_model_signature, run, nullptr, ""};

static Tensor borrow(const TensorView &view) {
  Tensor tensor{nullptr, view.data, view.elementType, view.rank, {}};
  std::copy_n(view.shape, view.rank, tensor.shape);
  return tensor;
}

DYNRT_API void dynrt_input_tensor(const char *, int64_t index, Tensor *result) {
  *result = borrow(*Context::getCurrent().getInput(index).tensors);
}

DYNRT_API void dynrt_input_array(const char *site, int64_t index,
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

DYNRT_API void dynrt_output_tensor(const char *site, const Tensor *tensor) {
  addOutput(site, {*tensor});
}

DYNRT_API void dynrt_output_array(const char *site, Buffer *array) {
  std::vector<Tensor> items;
  for (int64_t index = 0; index < getItemCount(array); ++index)
    Context::retain(items.emplace_back(getItem(array, index)).buffer);
  Context::getCurrent().release(array);
  addOutput(site, std::move(items));
}
