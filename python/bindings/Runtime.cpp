//===- Runtime.cpp --------------------------------------------------------===//
//
// The Python module that loads and runs compiled models.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Model.h"
#include "DynTensor/Runtime/ThreadPool.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace dyntensor;

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// NumPy has no bfloat16, so that travels as uint16.
static nb::dlpack::dtype getDType(ElementType type) {
  using Code = nb::dlpack::dtype_code;
  Code code = Code::UInt;
  switch (type) {
  case ElementType::Bool:
    code = Code::Bool;
    break;
  case ElementType::Int8:
  case ElementType::Int16:
  case ElementType::Int32:
  case ElementType::Int64:
    code = Code::Int;
    break;
  case ElementType::Float16:
  case ElementType::Float32:
  case ElementType::Float64:
    code = Code::Float;
    break;
  default:
    break;
  }
  return {static_cast<uint8_t>(code),
          static_cast<uint8_t>(8 * getByteSize(type)), 1};
}

static nb::object toArray(OutputTensor &tensor) {
  auto *data = new std::shared_ptr<void>(std::move(tensor.data));
  nb::capsule owner(data, [](void *held) noexcept {
    delete static_cast<std::shared_ptr<void> *>(held);
  });
  std::vector<size_t> shape(tensor.shape.begin(), tensor.shape.end());
  return nb::ndarray<nb::numpy>(data->get(), shape.size(), shape.data(), owner,
                                nullptr, getDType(tensor.elementType))
      .cast();
}

/// Takes and returns a list of arrays per value.
static nb::list run(const Model &model,
                    const std::vector<std::vector<InputArray>> &inputs) {
  const std::vector<ValueSpec> &specs = model.getSignature().inputs;
  std::vector<std::vector<TensorView>> tensors(
      std::min(inputs.size(), specs.size()));
  std::vector<ValueView> values;
  for (size_t index = 0; index < tensors.size(); ++index) {
    ElementType type = specs[index].elementType;
    for (const InputArray &array : inputs[index]) {
      if (array.dtype() != getDType(type))
        throw RunError("input '" + specs[index].name +
                       "' must have element type " + getName(type));
      tensors[index].push_back({type,
                                static_cast<int64_t>(array.ndim()),
                                array.shape_ptr(),
                                const_cast<void *>(array.data()),
                                {}});
    }
    values.push_back(
        {static_cast<int64_t>(tensors[index].size()), tensors[index].data()});
  }

  std::vector<Output> outputs;
  {
    nb::gil_scoped_release unlocked;
    outputs = model.run(values);
  }
  nb::list results;
  for (Output &output : outputs) {
    nb::list arrays;
    for (OutputTensor &tensor : output)
      arrays.append(toArray(tensor));
    results.append(arrays);
  }
  return results;
}

/// Names come from the model, and need not be valid UTF-8.
static nb::object decode(const std::string &text) {
  return nb::bytes(text.data(), text.size())
      .attr("decode")("utf-8", "backslashreplace");
}

static void translateException(const std::exception_ptr &exception, void *) {
  auto raise = [](const char *name, const std::exception &error) {
    PyErr_SetObject(nb::module_::import_("dyntensor.errors").attr(name).ptr(),
                    decode(error.what()).ptr());
  };
  try {
    std::rethrow_exception(exception);
  } catch (const RunError &error) {
    raise("RunError", error);
  } catch (const LoadError &error) {
    raise("CompileError", error);
  }
}

NB_MODULE(_runtime, module) {
  nb::register_exception_translator(translateException);
  module.attr("MAX_THREADS") = kMaxThreads;
  module.def("default_thread_count", getDefaultThreadCount);

  nb::class_<ValueSpec>(module, "ValueSpec")
      .def_prop_ro("name",
                   [](const ValueSpec &spec) { return decode(spec.name); })
      .def_prop_ro(
          "is_list",
          [](const ValueSpec &spec) { return spec.kind == ValueKind::List; })
      .def_prop_ro(
          "dtype",
          [](const ValueSpec &spec) { return getName(spec.elementType); })
      .def_ro("shape", &ValueSpec::shape);

  nb::class_<Model>(module, "Model")
      .def(
          "__init__",
          [](Model *self, const nb::bytes &path, int64_t threads) {
            new (self) Model(path.c_str(), threads);
          },
          nb::arg("path"), nb::arg("threads"))
      .def_prop_ro(
          "inputs",
          [](const Model &model) { return model.getSignature().inputs; })
      .def_prop_ro(
          "outputs",
          [](const Model &model) { return model.getSignature().outputs; })
      .def_prop_ro("threads", &Model::getThreadCount)
      .def("run", run, nb::arg("inputs"));
}
