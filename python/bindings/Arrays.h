//===- Arrays.h -----------------------------------------------------------===//
//
// Passes NumPy's arrays to and from a model. It uses NumPy's C API, through
// which a small call costs about a microsecond.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_PYTHON_BINDINGS_ARRAYS_H
#define DYNTENSOR_PYTHON_BINDINGS_ARRAYS_H

#include "DynTensor/Runtime/Model.h"
#include "Interpreter.h"
#include "Text.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>

namespace dyntensor {

namespace nb = nanobind;

static_assert(std::is_same_v<npy_intp, int64_t>);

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

  /// Whether `value` is a dense array of the port's element type.
  bool fits(nb::handle value) const {
    auto *array = reinterpret_cast<PyArrayObject *>(value.ptr());
    return PyArray_CheckExact(value.ptr()) && PyArray_ISCARRAY_RO(array) &&
           PyArray_EquivTypes(PyArray_DESCR(array), getDescr());
  }

  /// Whether generated code can read `value` as it is.
  bool isReady(nb::handle value) const {
    if (!fits(value))
      return false;
    auto *array = reinterpret_cast<PyArrayObject *>(value.ptr());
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

/// The arrays of one call. It keeps the arrays alive and copies their shapes,
/// since other threads may change the caller's objects during the call.
class Arguments {
public:
  explicit Arguments(size_t count) {
    values.reserve(count);
    tensors.reserve(count);
    arrays.reserve(count);
    sizes.reserve(4 * count);
  }

  /// Returns false unless `given` is a dict of just `ports`, all ready for
  /// generated code.
  bool addAll(const std::vector<Port> &ports, nb::handle given) {
    if (!PyDict_CheckExact(given.ptr()) || nb::len(given) != ports.size())
      return false;
    return std::all_of(ports.begin(), ports.end(), [&](const Port &port) {
      nb::handle value = PyDict_GetItem(given.ptr(), port.name.ptr());
      return value.is_valid() && add(port, value);
    });
  }

  /// Adds an array for the model to write to.
  void addDestination(const Port &port, nb::handle value) {
    if (!port.fits(value) ||
        !PyArray_ISWRITEABLE(reinterpret_cast<PyArrayObject *>(value.ptr())))
      throw RunError("cannot write to the array for output '" + port.spec.name +
                     "'");
    values.push_back({1, nullptr});
    addView(port, value);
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

  bool addArray(const Port &port, nb::handle value) {
    if (!port.isReady(value))
      return false;
    addView(port, value);
    return true;
  }

  void addView(const Port &port, nb::handle value) {
    auto *array = reinterpret_cast<PyArrayObject *>(value.ptr());
    int rank = PyArray_NDIM(array);
    arrays.push_back(nb::borrow(value));
    sizes.insert(sizes.end(), PyArray_DIMS(array), PyArray_DIMS(array) + rank);
    tensors.push_back(
        {port.spec.elementType, rank, nullptr, PyArray_DATA(array), Block()});
  }

  std::vector<ValueView> values;
  std::vector<TensorView> tensors;
  std::vector<int64_t> sizes;
  std::vector<nb::object> arrays;
};

} // namespace dyntensor

#endif // DYNTENSOR_PYTHON_BINDINGS_ARRAYS_H
