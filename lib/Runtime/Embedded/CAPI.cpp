//===- CAPI.cpp -----------------------------------------------------------===//
//
// The functions behind dyntensor.h, which every compiled model carries.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Stream.h"
#include "DynTensor/Runtime/dyntensor.h"

#include <algorithm>

using namespace dyntensor;

extern "C" const ModelExports dyntensor_model;
extern "C" std::remove_pointer_t<StatefulEntryPoint> dyntensor_run_with_state;
extern "C" const LoanExports dyntensor_model_v2;

static_assert(DYNTENSOR_FORMAT_VERSION == kLoansFormatVersion);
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
      : model(dyntensor_model, options, dyntensor_run_with_state,
              &dyntensor_model_v2),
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

struct OpenStream : DynTensorStream {
  Stream stream;
};

/// The caller's values, as the runtime takes them.
class Values {
public:
  void add(DynTensorValue value) {
    if (value.count > 0 && !value.tensors)
      throw RunError("input " + std::to_string(values.size()) +
                     " has no tensors");
    std::vector<TensorView> &views = tensors.emplace_back();
    for (int64_t item = 0; item < value.count; ++item) {
      DynTensorTensor tensor = value.tensors[item];
      views.push_back({static_cast<ElementType>(tensor.element_type),
                       tensor.rank, tensor.shape,
                       const_cast<void *>(tensor.data), Block()});
    }
    values.push_back({value.count, views.data()});
  }
  const std::vector<ValueView> &get() const { return values; }

private:
  std::vector<std::vector<TensorView>> tensors;
  std::vector<ValueView> values;
};
} // namespace

static Stream &unwrap(DynTensorStream *stream) {
  return static_cast<OpenStream *>(stream)->stream;
}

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

/// Returns the position of the value that is called `name`.
static size_t findValue(const std::vector<ValueSpec> &specs, const char *name,
                        const std::string &role) {
  if (!name)
    throw RunError("the name of an " + role + " is a null pointer");
  for (size_t index = 0; index < specs.size(); ++index)
    if (specs[index].name == name)
      return index;
  throw RunError("there is no " + role + " '" + name + "'");
}

static DynTensorResults *runInstance(void *instance, DynTensorStream *stream,
                                     const DynTensorValue *inputs,
                                     int64_t inputCount,
                                     const DynTensorDestination *given,
                                     int64_t givenCount, double timeout,
                                     DynTensorError *error) {
  return reportErrors(error, [&] {
    const Model &model = static_cast<Instance *>(instance)->model;
    Values values;
    for (int64_t index = 0; inputs && index < inputCount; ++index)
      values.add(inputs[index]);
    std::vector<Destination> destinations;
    for (int64_t index = 0; given && index < givenCount; ++index) {
      auto [name, elementType, rank, shape, data] = given[index];
      destinations.push_back(
          {findValue(model.getDescription().run.outputs, name, "output"),
           {static_cast<ElementType>(elementType), rank, shape, data, {}}});
    }
    RunOptions options;
    if (timeout > 0)
      options.timeout = timeout;
    if (!destinations.empty())
      options.destinations = &destinations;
    if (!stream)
      return new Results(model.run(values.get(), options));
    Stream::Step step(unwrap(stream), values.get(), options);
    auto *results = new Results(std::move(step.getOutputs()));
    step.commit();
    return results;
  });
}

static DynTensorStream *openStream(void *instance, const DynTensorCarry *given,
                                   int64_t count, DynTensorError *error) {
  return reportErrors(error, [&] {
    const Model &model = static_cast<Instance *>(instance)->model;
    const Signature &signature = model.getDescription().run;
    std::vector<Carry> carries;
    Values initial;
    for (int64_t index = 0; given && index < count; ++index) {
      carries.push_back(
          {findValue(signature.outputs, given[index].output, "output"),
           findValue(signature.inputs, given[index].input, "input")});
      initial.add(given[index].initial);
    }
    return new OpenStream{{}, Stream(model, std::move(carries), initial.get())};
  });
}

#pragma GCC visibility push(default)

extern "C" constexpr DynTensorApi_ dyntensor_api = {
    createInstance,
    [](void *instance) { delete static_cast<Instance *>(instance); },
    [](void *instance) -> const DynTensorSignature * {
      return &static_cast<Instance *>(instance)->signature;
    },
    [](void *instance, const DynTensorValue *inputs, int64_t count,
       double timeout, DynTensorError *error) {
      return runInstance(instance, nullptr, inputs, count, nullptr, 0, timeout,
                         error);
    },
    [](DynTensorResults *results) { delete static_cast<Results *>(results); }};

extern "C" constexpr DynTensorApiV2_ dyntensor_api_v2 = {
    runInstance,
    openStream,
    [](DynTensorStream *stream, DynTensorError *error) -> DynTensorResults * {
      return reportErrors(
          error, [&] { return new Results(unwrap(stream).copyState()); });
    },
    [](DynTensorStream *stream, DynTensorError *error) -> DynTensorStream * {
      return reportErrors(error,
                          [&] { return new OpenStream{{}, unwrap(stream)}; });
    },
    [](DynTensorStream *stream) { unwrap(stream).reset(); },
    [](DynTensorStream *stream) { delete static_cast<OpenStream *>(stream); }};

#pragma GCC visibility pop
