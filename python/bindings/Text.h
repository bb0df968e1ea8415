//===- Text.h -------------------------------------------------------------===//
//
// Gives Python the text of names and errors, which need not be valid UTF-8.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_PYTHON_BINDINGS_TEXT_H
#define DYNTENSOR_PYTHON_BINDINGS_TEXT_H

#include <nanobind/nanobind.h>

#include <string_view>

namespace dyntensor {

inline nanobind::str decodeText(std::string_view text) {
  PyObject *decoded = PyUnicode_DecodeUTF8(
      text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (!decoded)
    throw nanobind::python_error();
  return nanobind::steal<nanobind::str>(decoded);
}

/// Sets the pending exception to one of `dyntensor.errors`.
inline void setError(const char *type, std::string_view message) {
  PyErr_SetObject(
      nanobind::module_::import_("dyntensor.errors").attr(type).ptr(),
      decodeText(message).ptr());
}

} // namespace dyntensor

#endif // DYNTENSOR_PYTHON_BINDINGS_TEXT_H
