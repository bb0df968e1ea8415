//===- Runtime.cpp --------------------------------------------------------===//
//
// The Python module that loads and runs compiled models.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Library.h"
#include "DynTensor/Runtime/Machine.h"
#include "DynTensor/Runtime/Stream.h"
#include "Invocation.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace dyntensor;

using Pairs = std::vector<std::pair<size_t, size_t>>;

static std::vector<Carry> toCarries(const Pairs &pairs) {
  std::vector<Carry> carries;
  carries.reserve(pairs.size());
  for (auto [output, input] : pairs)
    carries.push_back({output, input});
  return carries;
}

namespace {
struct LoadedModel {
  LoadedModel(const nb::bytes &path, int64_t threads, int64_t memoryLimit)
      : library(path.c_str()),
        model(library.getExports(), {threads, memoryLimit},
              library.getStatefulEntry(), library.getLoanExports()) {}

  Library library;
  Model model;
};

/// Calls a model, or its shape function, with arrays by name.
struct Function {
  Function(const LoadedModel &loaded, bool isForShapes)
      : model(loaded.model), isForShapes(isForShapes),
        inputs(getSignature().inputs.begin(), getSignature().inputs.end()),
        outputs(getSignature().outputs.begin(), getSignature().outputs.end()) {}

  const Signature &getSignature() const {
    const Description &description = model.getDescription();
    return isForShapes ? description.inferShapes : description.run;
  }

  /// Returns None, having done nothing, unless `given` is a dict of just the
  /// inputs, all ready for generated code. Appends to `events`, if it is a
  /// list. For the rest, see `Invocation`.
  nb::object call(nb::handle given, std::optional<double> timeout,
                  nb::handle dispatcher, nb::handle events, nb::handle poll,
                  nb::handle out) const {
    Arguments arguments(inputs.size());
    if (!arguments.addAll(inputs, given))
      return nb::none();
    Invocation invocation(outputs, timeout, dispatcher, poll, out);
    RunOptions &options = invocation.options;
    std::vector<ProfileEvent> recorded;
    options.events = events.is_none() ? nullptr : &recorded;
    std::vector<Output> results;
    {
      WithoutGIL unlocked;
      results = isForShapes ? model.inferShapes(arguments.finish(), options)
                            : model.run(arguments.finish(), options);
    }
    for (const ProfileEvent &event : recorded)
      nb::borrow<nb::list>(events).append(
          nb::make_tuple(event.label, event.beginNanoseconds,
                         event.endNanoseconds, event.flops, event.bytes));
    return invocation.name(results);
  }

  const Model &model;
  bool isForShapes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// What a stream shares with its forks: which ports it carries.
struct Wiring {
  Wiring(const Function &function, const std::vector<Carry> &carries)
      : owner(nb::find(function)), outputs(function.outputs),
        isOutputCarried(outputs.size()) {
    std::vector<bool> isInputCarried(function.inputs.size());
    for (auto [output, input] : carries) {
      carried.push_back(function.inputs.at(input));
      isInputCarried[input] = true;
      isOutputCarried.at(output) = true;
    }
    for (size_t input = 0; input < function.inputs.size(); ++input)
      if (!isInputCarried[input])
        given.push_back(function.inputs[input]);
  }

  /// Keeps the model alive.
  nb::object owner;
  const std::vector<Port> &outputs;
  std::vector<bool> isOutputCarried;
  std::vector<Port> carried;
  std::vector<Port> given;
};

/// A thread waits for its turn without the GIL, which the one that has the
/// stream may need.
class BoundStream {
public:
  /// `initial` must be a dict of the carried inputs, ready for generated code.
  BoundStream(const Function &function, const Pairs &pairs,
              nb::handle initial) {
    std::vector<Carry> carries = toCarries(pairs);
    wiring = std::make_shared<Wiring>(function, carries);
    Arguments arguments(carries.size());
    if (!arguments.addAll(wiring->carried, initial))
      throw RunError("the initial values do not fit the carries");
    WithoutGIL unlocked;
    stream = std::make_unique<Stream>(function.model, std::move(carries),
                                      arguments.finish());
  }

  BoundStream(const BoundStream &other) : wiring(other.wiring) {
    WithoutGIL unlocked;
    stream = std::make_unique<Stream>(*other.stream);
  }

  /// Like `Function::call`, for the inputs and outputs that are not carried.
  nb::object call(nb::handle given, std::optional<double> timeout,
                  nb::handle dispatcher, nb::handle poll, nb::handle out) {
    Arguments arguments(wiring->given.size());
    if (!arguments.addAll(wiring->given, given))
      return nb::none();
    Invocation invocation(wiring->outputs, timeout, dispatcher, poll, out);
    std::optional<Stream::Step> step;
    {
      WithoutGIL unlocked;
      step.emplace(*stream, arguments.finish(), invocation.options);
    }
    nb::dict named =
        invocation.name(step->getOutputs(), wiring->isOutputCarried);
    // Ctrl-C after the step's last poll would be raised as this returns.
    if (PyErr_CheckSignals() != 0)
      throw nb::python_error();
    step->commit();
    return named;
  }

  void reset() {
    WithoutGIL unlocked;
    stream->reset();
  }

  nb::dict copyState() const {
    std::vector<Output> values;
    {
      WithoutGIL unlocked;
      values = stream->copyState();
    }
    nb::dict named;
    auto value = values.begin();
    for (const Port &port : wiring->carried)
      named[port.name] = port.toPython(*value++);
    return named;
  }

private:
  std::shared_ptr<const Wiring> wiring;
  std::unique_ptr<Stream> stream;
};
} // namespace

static void translateException(const std::exception_ptr &exception, void *) {
  try {
    std::rethrow_exception(exception);
  } catch (const RunError &error) {
    setError("RunError", error.what());
  } catch (const LoadError &error) {
    setError("LoadError", error.what());
  }
}

static void bindValueSpec(nb::module_ &module) {
  nb::class_<ValueSpec>(module, "ValueSpec")
      .def_prop_ro("name",
                   [](const ValueSpec &spec) { return decodeText(spec.name); })
      .def_prop_ro(
          "is_list",
          [](const ValueSpec &spec) { return spec.kind == ValueKind::List; })
      .def_prop_ro(
          "dtype",
          [](const ValueSpec &spec) { return getName(spec.elementType); })
      .def_prop_ro("axis_names",
                   [](const ValueSpec &spec) {
                     nb::list names;
                     for (const std::string &name : spec.axisNames)
                       names.append(decodeText(name));
                     return names;
                   })
      .def_ro("shape", &ValueSpec::shape)
      .def_ro("is_optional", &ValueSpec::isOptional)
      .def_ro("is_shape_only", &ValueSpec::isShapeOnly);
}

static void bindModel(nb::module_ &module) {
  using Self = const LoadedModel &;
  nb::class_<LoadedModel>(module, "Model")
      .def(nb::init<const nb::bytes &, int64_t, int64_t>())
      .def_prop_ro("threads",
                   [](Self self) { return self.model.getOptions().threads; })
      .def_prop_ro(
          "memory_limit",
          [](Self self) { return self.model.getOptions().memoryLimit; })
      .def_prop_ro("metadata",
                   [](Self self) {
                     nb::dict entries;
                     for (const auto &[key, value] :
                          self.model.getDescription().metadata)
                       entries[decodeText(key)] = decodeText(value);
                     return entries;
                   })
      .def_prop_ro("bound_inputs",
                   [](Self self) {
                     nb::list inputs;
                     for (const BoundInput &input :
                          self.model.getDescription().boundInputs)
                       inputs.append(nb::make_tuple(
                           input.spec,
                           nb::bytes(input.bytes.data(), input.bytes.size())));
                     return inputs;
                   })
      .def("release_memory", [](Self self) { self.model.releaseMemory(); })
      .def("read", [](Self self, size_t offset, size_t bytes) {
        std::string_view image = self.library.getImage();
        image = image.substr(std::min(offset, image.size()), bytes);
        return nb::bytes(image.data(), image.size());
      });
}

static void bindStream(nb::module_ &module) {
  nb::class_<BoundStream>(module, "Stream")
      .def(nb::init<const Function &, const Pairs &, nb::handle>())
      .def(nb::init<const BoundStream &>())
      .def("call", &BoundStream::call, nb::arg().none(), nb::arg().none(),
           nb::arg().none(), nb::arg().none(), nb::arg().none())
      .def("reset", &BoundStream::reset)
      .def("copy_state", &BoundStream::copyState);
}

NB_MODULE(_runtime, module) {
  if (_import_array() != 0)
    throw nb::python_error();
  // Daemon threads may hold models when the interpreter exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translateException);
  module.attr("MAX_THREADS") = kMaxThreads;
  module.def("default_thread_count", getDefaultThreadCount,
             nb::arg("root") = "");
  module.def("default_memory_limit", getDefaultMemoryLimit,
             nb::arg("root") = "");
  module.def("cpu_features", getCPUFeatures);
  bindValueSpec(module);
  bindModel(module);
  nb::class_<Function>(module, "Function")
      .def(nb::init<const LoadedModel &, bool>(), nb::keep_alive<1, 2>())
      .def_prop_ro(
          "inputs",
          [](const Function &self) { return self.getSignature().inputs; })
      .def_prop_ro(
          "outputs",
          [](const Function &self) { return self.getSignature().outputs; })
      .def("check_carries",
           [](const Function &self, const Pairs &pairs) {
             checkCarries(self.getSignature(), toCarries(pairs));
           })
      .def("call", &Function::call, nb::arg().none(), nb::arg().none(),
           nb::arg().none(), nb::arg().none(), nb::arg().none() = nb::none(),
           nb::arg().none() = nb::none());
  bindStream(module);
}
