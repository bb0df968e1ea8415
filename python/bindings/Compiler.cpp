//===- Compiler.cpp -------------------------------------------------------===//
//
// The Python module that compiles models. Paths are bytes, as they need not be
// valid Unicode.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Compiler/Compiler.h"

#include "Text.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace mlir::dyn;

static llvm::StringRef getBytes(const nb::bytes &bytes) {
  return {bytes.c_str(), bytes.size()};
}

static std::vector<std::string> getPaths(nb::handle paths) {
  std::vector<std::string> all;
  for (nb::handle path : paths)
    all.push_back(getBytes(nb::cast<nb::bytes>(path)).str());
  return all;
}

/// Takes a `dyntensor.options.Options`.
static CompileOptions readOptions(nb::handle given) {
  CompileOptions options;
  auto read = [&](const char *name, auto &field) {
    field = nb::cast<std::decay_t<decltype(field)>>(given.attr(name));
  };
  read("cpu", options.cpu);
  read("simplify", options.simplify);
  read("exact_nonfinite", options.exactNonFinite);
  read("profile", options.profile);
  read("check_bounds", options.checkBounds);
  read("shapes", options.shapes);
  read("host_functions", options.hostFunctions);
  read("passes", options.passes);
  read("skipped_passes", options.skippedPasses);
  options.libraries = getPaths(given.attr("libraries"));
  options.passPlugins = getPaths(given.attr("pass_plugins"));
  for (auto [name, value] : nb::cast<nb::dict>(given.attr("constants")))
    options.constants[nb::cast<std::string>(name)] = {
        nb::cast<std::string>(value.attr("element_type")),
        nb::cast<std::vector<int64_t>>(value.attr("shape")),
        getBytes(nb::cast<nb::bytes>(value.attr("data"))).str()};
  return options;
}

/// Calls `compileModel` or `inspectModel` without the GIL. `source` is a
/// `dyntensor.source.Source`.
template <typename Function>
static auto invoke(Function function, nb::handle source, llvm::StringRef goal,
                   nb::handle givenOptions, nb::handle progress) {
  auto data = nb::cast<nb::bytes>(source.attr("read")());
  auto name = nb::cast<nb::bytes>(source.attr("name"));
  SourceFormat format = nb::cast<bool>(source.attr("is_mlir"))
                            ? SourceFormat::MLIR
                            : SourceFormat::ONNX;
  // No exception may unwind through LLVM.
  std::exception_ptr exception;
  CompileOptions options = readOptions(givenOptions);
  options.onProgress = [&](llvm::StringRef activity) {
    nb::gil_scoped_acquire locked;
    try {
      if (PyErr_CheckSignals() != 0)
        throw nb::python_error();
      if (!progress.is_none())
        progress(dyntensor::decodeText(activity));
    } catch (...) {
      exception = std::current_exception();
    }
    return !exception;
  };

  llvm::MemoryBufferRef buffer(getBytes(data), getBytes(name));
  auto result = [&] {
    nb::gil_scoped_release unlocked;
    return function(buffer, format, goal, options);
  }();
  if (result)
    return std::move(*result);
  std::string message = llvm::toString(result.takeError());
  if (exception)
    std::rethrow_exception(exception);
  dyntensor::setError("CompileError", message);
  throw nb::python_error();
}

static nb::list compile(nb::handle source, const nb::bytes &libraryPath,
                        nb::handle options, nb::handle progress) {
  nb::list files;
  for (const std::string &file :
       invoke(compileModel, source, getBytes(libraryPath), options, progress))
    files.append(nb::bytes(file.data(), file.size()));
  return files;
}

static nb::str inspect(nb::handle source, const std::string &stage,
                       nb::handle options, nb::handle progress) {
  return dyntensor::decodeText(
      invoke(inspectModel, source, stage, options, progress));
}

NB_MODULE(_compiler, module) {
  module.def("compile", compile, nb::arg("source"), nb::arg("library_path"),
             nb::arg("options"), nb::arg("progress").none());
  module.def("inspect", inspect, nb::arg("source"), nb::arg("stage"),
             nb::arg("options"), nb::arg("progress").none());
}
