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
#include "llvm/Support/raw_ostream.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace llvm;

// The archive of the support functions; see SupportArchive.S.
extern "C" const char dyntensorSupportBegin[];
extern "C" const char dyntensorSupportEnd[];

/// Returns the file of a library that this process has loaded.
static Expected<std::string> findSystemLibrary(const char *name) {
  void *handle = dlopen(name, RTLD_LAZY);
  link_map *map = nullptr;
  if (!handle ||
      dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&map)) != 0)
    return createStringError(Twine("cannot find the system's ") + name);
  std::string path = map->l_name;
  dlclose(handle);
  return path;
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
    return createStringError("linking failed: " + StringRef(messages).rtrim());
  return Error::success();
}

Error mlir::dyn::linkModel(StringRef object, StringRef libraryPath) {
  SmallString<128> folder;
  if (std::error_code error =
          sys::fs::createUniqueDirectory("dyntensor", folder))
    return createStringError("cannot create a temporary folder: " +
                             error.message());
  scope_exit removeFolder(
      [&] { std::ignore = sys::fs::remove_directories(folder); });

  std::string exports =
      std::string("{ global: ") + dyntensor::kModelSymbol + "; local: *; };";
  std::pair<StringRef, StringRef> files[] = {
      {"/model.o", object},
      {"/support.a", StringRef(dyntensorSupportBegin,
                               dyntensorSupportEnd - dyntensorSupportBegin)},
      {"/exports", exports}};
  for (std::pair<StringRef, StringRef> file : files) {
    auto write = [&](raw_ostream &stream) {
      stream << file.second;
      return Error::success();
    };
    if (Error error = writeToOutput((folder + file.first).str(), write))
      return error;
  }

  // One thread, since the process may fork later.
  std::vector<std::string> arguments = {"-shared",
                                        "--threads=1",
                                        "--no-undefined",
                                        "--gc-sections",
                                        "--eh-frame-hdr",
                                        "--strip-debug",
                                        "--undefined",
                                        dyntensor::kModelSymbol,
                                        "-o",
                                        libraryPath.str(),
                                        (folder + "/model.o").str(),
                                        (folder + "/support.a").str(),
                                        "--version-script",
                                        (folder + "/exports").str(),
                                        "--as-needed"};
  for (const char *name :
       {"libstdc++.so.6", LIBGCC_S_SO, LIBM_SO, LIBC_SO, LD_SO}) {
    Expected<std::string> path = findSystemLibrary(name);
    if (!path)
      return path.takeError();
    arguments.push_back(*path);
  }
  return runLinker(arguments);
}
