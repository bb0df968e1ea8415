//===- Linker.cpp ---------------------------------------------------------===//
//
// Links with lld as a library, so that users need no toolchain.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Linker.h"

#include "DynTensor/Runtime/Loans.h"
#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Archive.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/Support/xxhash.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <mutex>
#include <unistd.h>

LLD_HAS_DRIVER(elf)

using namespace llvm;
using mlir::dyn::Linker;

// See SupportArchive.S.
extern "C" const char dyntensorSupportBegin[];
extern "C" const char dyntensorSupportEnd[];
extern "C" const char dyntensorForeignBegin[];
extern "C" const char dyntensorForeignEnd[];

/// Returns the archive of the runtime for this machine's architecture.
static StringRef getNativeRuntime() {
  return StringRef(dyntensorSupportBegin,
                   dyntensorSupportEnd - dyntensorSupportBegin);
}

/// Returns the archive that cmake/ForeignRuntime writes, or no bytes.
static StringRef getForeignRuntime() {
  return StringRef(dyntensorForeignBegin,
                   dyntensorForeignEnd - dyntensorForeignBegin);
}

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

/// Returns a spelling of `path`, in "/." and "/", that depends on `contents`.
/// The loader takes a name that it has seen for the file that it saw then.
static std::string spellUniquely(StringRef path, StringRef contents) {
  std::string name;
  for (auto bits = static_cast<uint32_t>(xxh3_64bits(contents)); bits;
       bits >>= 1)
    name += bits & 1 ? "/." : "/";
  return name.append(path);
}

static Error addLibraryFile(StringRef name,
                            std::vector<std::string> &arguments) {
  SmallString<128> path(name);
  if (sys::fs::make_absolute(path) || !sys::fs::is_regular_file(path))
    return createStringError("cannot find the library " + name);
  ErrorOr<std::unique_ptr<MemoryBuffer>> file = MemoryBuffer::getFile(
      path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file)
    return createFileError(path, file.getError());
  arguments.insert(
      arguments.end(),
      {path.c_str(), "-rpath=" + sys::path::parent_path(path).str()});
  // A dependency goes by its soname, which any library that is loaded already
  // may answer to. An auxiliary filter is searched first, and may be missing.
  StringRef contents = (*file)->getBuffer();
  if (identify_magic(contents) == file_magic::elf_shared_object)
    arguments.push_back("--auxiliary=" + spellUniquely(path, contents));
  return Error::success();
}

static Error addLibrary(const std::string &name,
                        const mlir::dyn::CompileOptions &options,
                        std::vector<std::string> &arguments) {
  if (StringRef(name).contains('/'))
    return addLibraryFile(name, arguments);
  auto loaded = options.loadedLibraries.find(name);
  if (loaded == options.loadedLibraries.end())
    return findSystemLibrary(name).moveInto(arguments.emplace_back());
  arguments.push_back(loaded->second);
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

Error Linker::checkSupport(const Backend &backend) {
  if (backend.isNative() || !getForeignRuntime().empty())
    return Error::success();
  StringRef name = backend.getTriple().getArchName();
  return createStringError(
      "DynTensor was built without " + name +
      "-linux-gnu-g++, and so cannot write a library for " + name +
      "; install that, and build it again");
}

Linker::~Linker() {
  for (const std::string &file : scratchFiles)
    std::ignore = sys::fs::remove(file);
}

Error Linker::addFile(function_ref<void(raw_ostream &)> write) {
  scratchFiles.push_back(libraryPath + "." + std::to_string(arguments.size()));
  arguments.push_back(scratchFiles.back());
  return writeFile(arguments.back(), write);
}

Error Linker::addBytes(StringRef bytes) {
  return addFile([&](raw_ostream &stream) { stream << bytes; });
}

Error Linker::addObjects(ArrayRef<ObjectCode> objects) {
  for (const ObjectCode &code : objects)
    if (Error error = addBytes(StringRef(code.data(), code.size())))
      return error;
  return Error::success();
}

Error Linker::addScripts() {
  std::string exports = "{ global: ";
  for (std::string symbol :
       {dyntensor::kModelSymbol, dyntensor::kStatefulEntrySymbol,
        dyntensor::kLoanSymbol, "dyntensor_api", "dyntensor_api_v2"}) {
    arguments.push_back("--undefined=" + symbol);
    exports += symbol + "; ";
  }
  exports += "local: *; };";
  // Its initialiser also sets the model's features, so it is needed even if
  // LLVM has found that there is only one variant to jump to.
  arguments.emplace_back("--undefined=dynrt_variant");
  arguments.emplace_back("--version-script");
  if (Error error = addBytes(exports))
    return error;
  // Code reaches only 2 GB, so the weights must not lie between it and data.
  arguments.emplace_back("--script");
  return addBytes("SECTIONS { .lrodata : { *(.lrodata) } } INSERT AFTER .bss;");
}

Error Linker::addNativeRuntime(const CompileOptions &options) {
  if (Error error = addBytes(getNativeRuntime()))
    return error;
#ifdef DYNTENSOR_SANITIZER_RUNTIME
  arguments.emplace_back(DYNTENSOR_SANITIZER_RUNTIME);
#endif
  arguments.emplace_back("--as-needed");
  const std::string system[] = {"libstdc++.so.6", LIBGCC_S_SO, LIBM_SO, LIBC_SO,
                                LD_SO};
  for (const std::string &name :
       concat<const std::string>(options.libraries, system))
    if (Error error = addLibrary(name, options, arguments))
      return error;
  return Error::success();
}

Error Linker::addForeignRuntime(const CompileOptions &options) {
  arguments.emplace_back("--as-needed");
  for (const std::string &name : options.libraries) {
    if (!StringRef(name).contains('/'))
      return createStringError("cannot look up " + name + " for " +
                               backend.getTriple().getArchName() +
                               " on this machine; give the path of its file");
    if (Error error = addLibraryFile(name, arguments))
      return error;
  }
  std::unique_ptr<object::Archive> archive = cantFail(
      object::Archive::create(MemoryBufferRef(getForeignRuntime(), "")));
  Error damage = Error::success();
  SmallVector<StringRef> files;
  for (const object::Archive::Child &member : archive->children(damage))
    files.push_back(cantFail(member.getBuffer()));
  cantFail(std::move(damage));
  for (StringRef file : files)
    if (Error error = addBytes(file))
      return error;
  return Error::success();
}

Error Linker::link(const CompileOptions &options) {
  if (Error error = addScripts())
    return error;
  if (Error error = backend.isNative() ? addNativeRuntime(options)
                                       : addForeignRuntime(options))
    return error;
  if (backend.getTriple().isAArch64())
    arguments.emplace_back("--fix-cortex-a53-843419");

  // LLVM takes each '%' in the path of a temporary file for a random digit, so
  // the folder goes by its descriptor.
  StringRef parent = sys::path::parent_path(libraryPath);
  int descriptor = -1;
  if (std::error_code error =
          sys::fs::openFileForRead(parent.empty() ? "." : parent, descriptor))
    return createFileError(parent, error);
  scope_exit closeFolder([&] { close(descriptor); });
  std::string output = "/proc/self/fd/" + std::to_string(descriptor) + "/" +
                       sys::path::filename(libraryPath).str();
  // Writing to a mapped file on a full disk would be a SIGBUS.
  arguments.insert(arguments.end(),
                   {"-shared", "--no-mmap-output-file", "--threads=1",
                    "--no-undefined", "--allow-shlib-undefined",
                    "--no-demangle", "--gc-sections", "--eh-frame-hdr",
                    "--strip-debug", "-o", output});
  return runLinker(arguments);
}
