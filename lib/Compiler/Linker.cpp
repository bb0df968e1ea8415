//===- Linker.cpp ---------------------------------------------------------===//
//
// Links with lld as a library, so that users need no toolchain.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Linker.h"

#include "DynTensor/Runtime/ABI.h"
#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace llvm;

// The archive of the runtime; see SupportArchive.S.
extern "C" const char dyntensorSupportBegin[];
extern "C" const char dyntensorSupportEnd[];

/// Returns the file that the system loads for a library's name.
static Expected<std::string> findSystemLibrary(const std::string &name) {
  void *handle = dlopen(name.c_str(), RTLD_LAZY);
  link_map *map = nullptr;
  if (!handle ||
      dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&map)) != 0)
    return createStringError("cannot find the library " + name);
  std::string path = map->l_name;
  dlclose(handle);
  return path;
}

static Error addLibrary(const std::string &name,
                        std::vector<std::string> &arguments) {
  if (!StringRef(name).contains('/'))
    return findSystemLibrary(name).moveInto(arguments.emplace_back());
  SmallString<128> path(name);
  if (sys::fs::make_absolute(path) || !sys::fs::is_regular_file(path))
    return createStringError("cannot find the library " + name);
  arguments.insert(
      arguments.end(),
      {path.c_str(), "-rpath=" + sys::path::parent_path(path).str()});
  return Error::success();
}

static Error explainFailure(StringRef messages) {
  SmallVector<std::string> lines;
  for (StringRef line : split(messages, '\n'))
    if (StringRef name = line.split("undefined symbol: ").second; !name.empty())
      lines.push_back("the external function '" + name.str() +
                      "' is not defined; pass it in `functions`, or its "
                      "library in `libraries`");
  return createStringError(lines.empty()
                               ? "linking failed: " + messages.rtrim().str()
                               : join(lines, "\n"));
}

static Error runLinker(ArrayRef<std::string> arguments) {
  // lld keeps its state in globals.
  static std::mutex mutex;
  std::lock_guard<std::mutex> lock(mutex);
  SmallVector<const char *> argv = {"ld.lld"};
  for (const std::string &argument : arguments)
    argv.push_back(argument.c_str());
  std::string messages;
  raw_string_ostream stream(messages);
  if (lld::lldMain(argv, stream, stream, {{lld::Gnu, &lld::elf::link}})
          .retCode != 0)
    return explainFailure(messages);
  return Error::success();
}

static Error writeFile(const std::string &path,
                       function_ref<void(raw_ostream &)> write) {
  std::error_code error;
  raw_fd_ostream stream(path, error);
  if (!error) {
    write(stream);
    stream.close();
    error = stream.error();
    // The stream would abort the process over a full disk.
    stream.clear_error();
  }
  return error ? createFileError(path, error) : Error::success();
}

Error mlir::dyn::linkModel(ArrayRef<ObjectCode> objects,
                           function_ref<void(raw_ostream &)> writeWeights,
                           ArrayRef<std::string> libraries,
                           StringRef libraryPath) {
  SmallString<128> folder;
  if (std::error_code error =
          sys::fs::createUniqueDirectory("dyntensor", folder))
    return createStringError("cannot create a temporary folder: " +
                             error.message());
  scope_exit removeFolder(
      [&] { std::ignore = sys::fs::remove_directories(folder); });

  // One thread, since the process may fork later.
  std::vector<std::string> arguments = {"-shared",
                                        "--threads=1",
                                        "--no-undefined",
                                        "--allow-shlib-undefined",
                                        "--no-demangle",
                                        "--gc-sections",
                                        "--eh-frame-hdr",
                                        "--strip-debug",
                                        "-zlrodata-after-bss",
                                        "-o",
                                        libraryPath.str()};
  std::string exports = "{ global: ";
  for (std::string symbol :
       {dyntensor::kModelSymbol, dyntensor::kStatefulEntrySymbol,
        "dyntensor_api"}) {
    arguments.push_back("--undefined=" + symbol);
    exports += symbol + "; ";
  }
  exports += "local: *; };";

  SmallVector<StringRef> files =
      map_to_vector(objects, [](const ObjectCode &code) {
        return StringRef(code.data(), code.size());
      });
  files.emplace_back(dyntensorSupportBegin,
                     dyntensorSupportEnd - dyntensorSupportBegin);
  auto addFile = [&](function_ref<void(raw_ostream &)> write) {
    arguments.push_back((folder + "/" + Twine(arguments.size())).str());
    return writeFile(arguments.back(), write);
  };
  for (StringRef file : files)
    if (Error error = addFile([&](raw_ostream &stream) { stream << file; }))
      return error;
  if (Error error = addFile(writeWeights))
    return error;
  arguments.emplace_back("--version-script");
  if (Error error = addFile([&](raw_ostream &stream) { stream << exports; }))
    return error;

#ifdef DYNTENSOR_SANITIZER_RUNTIME
  arguments.emplace_back(DYNTENSOR_SANITIZER_RUNTIME);
#endif
  arguments.emplace_back("--as-needed");
  const std::string system[] = {"libstdc++.so.6", LIBGCC_S_SO, LIBM_SO, LIBC_SO,
                                LD_SO};
  for (const std::string &name : concat<const std::string>(libraries, system))
    if (Error error = addLibrary(name, arguments))
      return error;
  return runLinker(arguments);
}
