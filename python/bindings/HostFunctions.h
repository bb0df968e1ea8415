//===- HostFunctions.h ----------------------------------------------------===//
//
// Lets a model call the Python functions that were given to `compile`.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_PYTHON_BINDINGS_HOSTFUNCTIONS_H
#define DYNTENSOR_PYTHON_BINDINGS_HOSTFUNCTIONS_H

#include "DynTensor/Runtime/Model.h"
#include "Interpreter.h"

#include <algorithm>
#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

namespace dyntensor {
namespace detail {

inline size_t countBytes(const TensorView &tensor) {
  size_t bytes = getByteSize(tensor.elementType);
  for (int64_t axis = 0; axis < tensor.rank; ++axis)
    bytes *= tensor.shape[axis];
  return bytes;
}

/// Returns the fields of `dyntensor.functions.Slot`.
inline nanobind::tuple describe(const HostValue &value) {
  const TensorView &tensor = value.tensor;
  return nanobind::make_tuple(
      static_cast<int>(value.passing), getName(tensor.elementType),
      std::vector<int64_t>(tensor.shape, tensor.shape + tensor.rank));
}

/// All elements travel as copies, since Python may keep what it is given.
inline void dispatch(nanobind::handle dispatcher, const HostCall &call) {
  WithGIL locked;
  nanobind::list arguments;
  nanobind::list elements;
  nanobind::list results;
  for (int64_t index = 0; index < call.argumentCount; ++index) {
    const TensorView &tensor = call.arguments[index].tensor;
    arguments.append(describe(call.arguments[index]));
    elements.append(nanobind::bytearray(tensor.data, countBytes(tensor)));
  }
  for (int64_t index = 0; index < call.resultCount; ++index)
    results.append(describe(call.results[index]));

  nanobind::object returned = callPython(dispatcher, nanobind::bytes(call.name),
                                         arguments, elements, results);

  for (int64_t index = 0; index < call.argumentCount; ++index) {
    const auto &[passing, tensor] = call.arguments[index];
    auto bytes = nanobind::cast<nanobind::bytearray>(elements[index]);
    if (passing == Passing::Buffer)
      std::copy_n(bytes.c_str(), std::min(bytes.size(), countBytes(tensor)),
                  static_cast<char *>(tensor.data));
  }
  for (int64_t index = 0; index < call.resultCount; ++index) {
    auto shape = nanobind::cast<std::vector<int64_t>>(returned[index][0]);
    auto bytes = nanobind::cast<nanobind::bytes>(returned[index][1]);
    void *data = call.allocateResult(&call, index, shape.data());
    if (!data)
      throw RunError(std::string("cannot allocate the result of ") + call.name);
    std::copy_n(bytes.c_str(), bytes.size(), static_cast<char *>(data));
  }
}

} // namespace detail

/// Takes a `dyntensor.functions.Dispatcher`, which must outlive the result, or
/// None. The result is for use within a `WithoutGIL`.
inline HostFunctions wrapDispatcher(nanobind::handle dispatcher) {
  if (!dispatcher || dispatcher.is_none())
    return {};
  return [dispatcher](const HostCall &call) {
    detail::dispatch(dispatcher, call);
  };
}

} // namespace dyntensor

#endif // DYNTENSOR_PYTHON_BINDINGS_HOSTFUNCTIONS_H
