//===- Compiler.cpp -------------------------------------------------------===//
//
// The Python module that compiles models.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Compiler/Compiler.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

namespace nb = nanobind;
using namespace mlir::dyn;

static llvm::StringRef getBytes(const nb::bytes &bytes) {
  return {bytes.c_str(), bytes.size()};
}

/// Paths are bytes, as they need not be valid Unicode.
static void compile(const nb::bytes &source, const nb::bytes &sourcePath,
                    bool isMLIR, const nb::bytes &libraryPath,
                    const std::string &cpu) {
  llvm::MemoryBufferRef buffer(getBytes(source), getBytes(sourcePath));
  llvm::StringRef output = getBytes(libraryPath);
  std::string message;
  {
    nb::gil_scoped_release unlocked;
    llvm::Error error =
        compileModel(buffer, isMLIR ? SourceFormat::MLIR : SourceFormat::ONNX,
                     output, {cpu});
    if (!error)
      return;
    message = llvm::toString(std::move(error));
  }
  nb::object text = nb::bytes(message.data(), message.size())
                        .attr("decode")("utf-8", "replace");
  PyErr_SetObject(
      nb::module_::import_("dyntensor.errors").attr("CompileError").ptr(),
      text.ptr());
  throw nb::python_error();
}

NB_MODULE(_compiler, module) {
  module.def("compile", compile, nb::arg("source"), nb::arg("source_path"),
             nb::arg("is_mlir"), nb::arg("library_path"), nb::arg("cpu"));
}
