//===- CAPI.cpp -----------------------------------------------------------===//
//
// The functions behind dyntensor.h, which every compiled model carries.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Model.h"
#include "DynTensor/Runtime/dyntensor.h"

#include <algorithm>

using namespace dyntensor;

extern "C" const ModelExports dyntensor_model;
extern "C" std::remove_pointer_t<StatefulEntryPoint> dyntensor_run_with_state;

static_assert(DYNTENSOR_FORMAT_VERSION == kFormatVersion);
static_assert(DYNTENSOR_ABSENT == kAbsent && DYNTENSOR_DYNAMIC == kDynamicSize);

static std::vector<DynTensorValueInfo>
describeValues(const std::vector<ValueSpec> &specs) {
  std::vector<DynTensorValueInfo> infos;
  infos.reserve(specs.size());
  for (const ValueSpec &spec : specs)
    infos.push_back(
        {spec.name.c_str(), static_cast<int64_t>(spec.elementType),
         spec.shape ? static_cast<int64_t>(spec.shape->size()) : kDynamicSize,
         spec.shape ? spec.shape->data() : nullptr,
         spec.kind == ValueKind::List, spec.isOptional});
  return infos;
}

namespace {
struct Instance {
  explicit Instance(ModelOptions options)
      : model(dyntensor_model, options, dyntensor_run_with_state),
        inputs(describeValues(model.getDescription().run.inputs)),
        outputs(describeValues(model.getDescription().run.outputs)),
        signature{static_cast<int64_t>(inputs.size()), inputs.data(),
                  static_cast<int64_t>(outputs.size()), outputs.data()} {}

  Model model;
  std::vector<DynTensorValueInfo> inputs;
  std::vector<DynTensorValueInfo> outputs;
  DynTensorSignature signature;
};

struct Results : DynTensorResults {
  explicit Results(std::vector<Output> taken)
      : DynTensorResults(), outputs(std::move(taken)) {
    for (const Output &output : outputs) {
      if (!output) {
        views.push_back({kAbsent, nullptr});
        continue;
      }
      std::vector<DynTensorTensor> &items = tensors.emplace_back();
      for (const OutputTensor &tensor : *output)
        items.push_back({static_cast<int64_t>(tensor.elementType),
                         static_cast<int64_t>(tensor.shape.size()),
                         tensor.shape.data(), tensor.data.get()});
      views.push_back({static_cast<int64_t>(items.size()), items.data()});
    }
    count = static_cast<int64_t>(views.size());
    values = views.data();
  }

  std::vector<Output> outputs;
  std::vector<std::vector<DynTensorTensor>> tensors;
  std::vector<DynTensorValue> views;
};
} // namespace

/// Returns what `action` does, or null with the text of what it throws.
template <typename Action>
static auto reportErrors(DynTensorError *error, Action action)
    -> decltype(action()) {
  try {
    return action();
  } catch (const std::bad_alloc &) {
    dyntensor_fail_(error, "out of memory", "");
  } catch (const std::exception &exception) {
    dyntensor_fail_(error, exception.what(), "");
  }
  return nullptr;
}

/// Returns the thread pool in `slot`. The first model to find none puts its own
/// there, and then must never be unloaded.
static decltype(&runParallel) shareThreadPool(void **slot) {
  void *own = reinterpret_cast<void *>(&runParallel);
  void *shared = nullptr;
  if (!__atomic_compare_exchange_n(slot, &shared, own, /*weak=*/false,
                                   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
    return reinterpret_cast<decltype(&runParallel)>(shared);
  Dl_info library;
  if (dladdr(own, &library))
    dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
  return runParallel;
}

static void *createInstance(const DynTensorOptions *options, void **threadPool,
                            DynTensorError *error) {
  return reportErrors(error, [&] {
    DynTensorOptions given = options ? *options : DynTensorOptions();
    return new Instance(
        {given.threads, given.memory_limit, shareThreadPool(threadPool)});
  });
}

static DynTensorResults *runInstance(void *instance,
                                     const DynTensorValue *inputs,
                                     int64_t count, double timeout,
                                     DynTensorError *error) {
  return reportErrors(error, [&] {
    std::vector<std::vector<TensorView>> tensors;
    std::vector<ValueView> values;
    for (int64_t index = 0; inputs && index < count; ++index) {
      DynTensorValue input = inputs[index];
      if (input.count > 0 && !input.tensors)
        throw RunError("input " + std::to_string(index) + " has no tensors");
      std::vector<TensorView> &views = tensors.emplace_back();
      for (int64_t item = 0; item < input.count; ++item) {
        DynTensorTensor tensor = input.tensors[item];
        views.push_back({static_cast<ElementType>(tensor.element_type),
                         tensor.rank, tensor.shape,
                         const_cast<void *>(tensor.data), Block()});
      }
      values.push_back({input.count, views.data()});
    }
    RunOptions options;
    if (timeout > 0)
      options.timeout = timeout;
    return new Results(
        static_cast<Instance *>(instance)->model.run(values, options));
  });
}

extern "C" [[gnu::visibility("default")]] const DynTensorApi_ dyntensor_api = {
    createInstance,
    [](void *instance) { delete static_cast<Instance *>(instance); },
    [](void *instance) -> const DynTensorSignature * {
      return &static_cast<Instance *>(instance)->signature;
    },
    runInstance,
    [](DynTensorResults *results) { delete static_cast<Results *>(results); }};
