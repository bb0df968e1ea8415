//===- Runtime.cpp --------------------------------------------------------===//
//
// The Python module that loads and runs compiled models. It uses NumPy's C API,
// through which a small call costs about a microsecond.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Library.h"
#include "DynTensor/Runtime/Machine.h"
#include "DynTensor/Runtime/Model.h"
#include "HostFunctions.h"
#include "Interpreter.h"
#include "Text.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>

namespace nb = nanobind;
using namespace dyntensor;

static_assert(std::is_same_v<npy_intp, int64_t>);

namespace {
struct LoadedModel {
  LoadedModel(const nb::bytes &path, int64_t threads, int64_t memoryLimit)
      : library(path.c_str()),
        model(library.getExports(), {threads, memoryLimit},
              library.getStatefulEntry()) {}

  Library library;
  Model model;
};

/// An input or output, with the Python objects that each call needs.
struct Port {
  explicit Port(const ValueSpec &spec)
      : spec(spec), name(decodeText(spec.name)),
        dtype(callPython(
            nb::getattr(nb::module_::import_("dyntensor.values"), "get_dtype"),
            nb::str(getName(spec.elementType)))) {}

  PyArray_Descr *getDescr() const {
    return reinterpret_cast<PyArray_Descr *>(dtype.ptr());
  }

  /// Whether generated code can read `value` as it is.
  bool isReady(nb::handle value) const {
    auto *array = reinterpret_cast<PyArrayObject *>(value.ptr());
    if (!PyArray_CheckExact(value.ptr()) || !PyArray_ISCARRAY_RO(array) ||
        !PyArray_EquivTypes(PyArray_DESCR(array), getDescr()))
      return false;
    if (spec.elementType != ElementType::Bool)
      return true;
    // A view of other bytes may hold values above 1.
    const auto *bytes = static_cast<const uint8_t *>(PyArray_DATA(array));
    uint8_t bits = 0;
    for (npy_intp index = 0, end = PyArray_SIZE(array); index < end; ++index)
      bits |= bytes[index];
    return bits <= 1;
  }

  nb::object toArray(OutputTensor &tensor) const {
    nb::object array = nb::steal(PyArray_NewFromDescr(
        &PyArray_Type, reinterpret_cast<PyArray_Descr *>(dtype.inc_ref().ptr()),
        static_cast<int>(tensor.shape.size()), tensor.shape.data(), nullptr,
        tensor.data.get(), NPY_ARRAY_CARRAY, nullptr));
    if (!array.is_valid())
      throw nb::python_error();
    nb::capsule owner(new std::shared_ptr<void>(std::move(tensor.data)),
                      [](void *held) noexcept {
                        delete static_cast<std::shared_ptr<void> *>(held);
                      });
    PyArray_SetBaseObject(reinterpret_cast<PyArrayObject *>(array.ptr()),
                          owner.release().ptr());
    return array;
  }

  nb::object toPython(Output &output) const {
    if (!output)
      return nb::none();
    if (spec.kind == ValueKind::Tensor)
      return toArray(output->at(0));
    nb::list arrays;
    for (OutputTensor &tensor : *output)
      arrays.append(toArray(tensor));
    return arrays;
  }

  const ValueSpec &spec;
  nb::str name;
  nb::object dtype;
};

/// The inputs of one call. It keeps the arrays alive and copies their shapes,
/// since other threads may change the caller's objects during the call.
class Arguments {
public:
  explicit Arguments(size_t count) {
    values.reserve(count);
    tensors.reserve(count);
    arrays.reserve(count);
    sizes.reserve(4 * count);
  }

  /// Returns false unless `value` is ready for generated code.
  bool add(const Port &port, nb::handle value) {
    if (port.spec.isOptional && value.is_none()) {
      values.push_back({kAbsent, nullptr});
      return true;
    }
    if (port.spec.kind == ValueKind::Tensor) {
      values.push_back({1, nullptr});
      return addArray(port, value);
    }
    if (!PyList_CheckExact(value.ptr()))
      return false;
    values.push_back({PyList_GET_SIZE(value.ptr()), nullptr});
    for (nb::handle item : nb::borrow<nb::list>(value))
      if (!addArray(port, item))
        return false;
    return true;
  }

  const std::vector<ValueView> &finish() {
    const int64_t *shape = sizes.data();
    for (TensorView &tensor : tensors)
      tensor.shape = std::exchange(shape, shape + tensor.rank);
    const TensorView *first = tensors.data();
    for (ValueView &value : values)
      value.tensors =
          std::exchange(first, first + std::max<int64_t>(value.count, 0));
    return values;
  }

private:
  bool addArray(const Port &port, nb::handle value) {
    if (!port.isReady(value))
      return false;
    auto *array = reinterpret_cast<PyArrayObject *>(value.ptr());
    int rank = PyArray_NDIM(array);
    arrays.push_back(nb::borrow(value));
    sizes.insert(sizes.end(), PyArray_DIMS(array), PyArray_DIMS(array) + rank);
    tensors.push_back(
        {port.spec.elementType, rank, nullptr, PyArray_DATA(array), Block()});
    return true;
  }

  std::vector<ValueView> values;
  std::vector<TensorView> tensors;
  std::vector<int64_t> sizes;
  std::vector<nb::object> arrays;
};

/// Calls a model, or its shape function, with arrays by name.
class Function {
public:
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
  /// list. `poll`, unless None, is called now and then, and may raise.
  nb::object call(nb::handle given, std::optional<double> timeout,
                  nb::handle dispatcher, nb::handle events,
                  nb::handle poll) const {
    if (!PyDict_CheckExact(given.ptr()) || nb::len(given) != inputs.size())
      return nb::none();
    Arguments arguments(inputs.size());
    for (const Port &port : inputs) {
      nb::handle value = PyDict_GetItem(given.ptr(), port.name.ptr());
      if (!value.is_valid() || !arguments.add(port, value))
        return nb::none();
    }

    std::vector<ProfileEvent> recorded;
    RunOptions options{timeout, [poll] { checkInterrupt(poll); },
                       wrapDispatcher(dispatcher),
                       events.is_none() ? nullptr : &recorded};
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
    nb::dict named;
    for (size_t index = 0; index < outputs.size(); ++index)
      named[outputs[index].name] = outputs[index].toPython(results[index]);
    return named;
  }

private:
  static void checkInterrupt(nb::handle poll) {
    WithGIL locked;
    if (PyErr_CheckSignals() != 0)
      throw nb::python_error();
    if (!poll.is_none())
      callPython(poll);
  }

  const Model &model;
  bool isForShapes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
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
      .def("call", &Function::call, nb::arg().none(), nb::arg().none(),
           nb::arg().none(), nb::arg().none(), nb::arg().none() = nb::none());
}
