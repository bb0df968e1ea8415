//===- dyn-compile-worker.cpp ---------------------------------------------===//
//
// Compiles one model for `dyntensor._compiler`, in a process of its own: LLVM
// and lld take over signals, and end the process when a resource runs out.
//
// Standard input is a socket that carries fields, each a 64-bit length and that
// many bytes. The request is a series of keys with their values, and each reply
// is a kind and a text. Both ends come from one build, so neither has versions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Compiler/Compiler.h"
#include "DynTensor/Import/ImportTorch.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <sys/prctl.h>
#include <unistd.h>

using namespace llvm;
using namespace mlir::dyn;

namespace {
struct Request {
  std::unique_ptr<MemoryBuffer> source;
  SourceFormat format = SourceFormat::ONNX;
  CompileOptions options;
  /// "compile" and the path of the library, or "inspect" and a stage.
  std::string action;
  std::string goal;
};
} // namespace

/// Returns false if nobody listens. Allocates nothing.
static bool reply(StringRef kind, StringRef text) {
  static std::mutex mutex;
  std::lock_guard<std::mutex> lock(mutex);
  raw_fd_ostream stream(STDIN_FILENO, /*shouldClose=*/false,
                        /*unbuffered=*/true);
  for (StringRef field : {kind, text}) {
    uint64_t size = field.size();
    stream.write(reinterpret_cast<const char *>(&size), sizeof size) << field;
  }
  bool isSent = !stream.has_error();
  stream.clear_error();
  return isSent;
}

/// Runs no destructors: they take time, and other threads may be at work.
[[noreturn]] static void finish(StringRef kind, StringRef text) {
  _exit(reply(kind, text) ? EXIT_SUCCESS : EXIT_FAILURE);
}

[[noreturn]] static void fail(const Twine &reason) {
  finish("error", reason.str());
}

static void readBytes(void *bytes, size_t size) {
  if (std::fread(bytes, 1, size, stdin) != size)
    fail("the request to the compiler is incomplete");
}

static uint64_t readSize() {
  uint64_t size = 0;
  readBytes(&size, sizeof size);
  return size;
}

static std::string readField() {
  std::string field(readSize(), '\0');
  readBytes(field.data(), field.size());
  return field;
}

static std::vector<int64_t> readNumbers() {
  std::vector<int64_t> numbers(readSize() / sizeof(int64_t));
  readBytes(numbers.data(), numbers.size() * sizeof(int64_t));
  return numbers;
}

static std::unique_ptr<MemoryBuffer> readSource(StringRef name) {
  std::unique_ptr<WritableMemoryBuffer> source =
      WritableMemoryBuffer::getNewUninitMemBuffer(readSize(), name);
  if (!source)
    report_bad_alloc_error("no room for the model");
  readBytes(source->getBufferStart(), source->getBufferSize());
  return source;
}

/// Takes a descriptor, since a path may mean another file in this process.
static std::unique_ptr<MemoryBuffer> mapSource(StringRef name) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> source =
      MemoryBuffer::getOpenFile(std::stoi(readField()), name, /*FileSize=*/-1,
                                /*RequiresNullTerminator=*/false);
  if (!source)
    fail("cannot read " + name + ": " + source.getError().message());
  return std::move(*source);
}

static void readOption(StringRef key, std::string value,
                       CompileOptions &options) {
  if (key == "cpu")
    options.cpu = std::move(value);
  else if (key == "simplify")
    options.simplify = value == "True";
  else if (key == "precision")
    options.bf16 = value == "bf16";
  else if (key == "exact_nonfinite")
    options.exactNonFinite = value == "True";
  else if (key == "profile")
    options.profile = value == "True";
  else if (key == "check_bounds")
    options.checkBounds = value == "True";
  else if (key == "shape")
    options.shapes[value] = readNumbers();
  else if (key == "constant")
    options.constants[value] = {readField(), readNumbers(), readField()};
  else if (key == "host_function")
    options.hostFunctions.push_back(std::move(value));
  else if (key == "library")
    options.libraries.push_back(std::move(value));
  else if (key == "loaded_library")
    options.loadedLibraries[value] = readField();
  else if (key == "passes")
    options.passes = std::move(value);
  else if (key == "pass_plugin")
    options.passPlugins.push_back(std::move(value));
  else if (key == "skipped_pass")
    options.skippedPasses.insert(std::stoll(value));
  else
    fail("the compiler has no option '" + key + "'");
}

static Request readRequest() {
  Request request;
  while (request.action.empty()) {
    std::string key = readField();
    std::string value = readField();
    if (key == "compile" || key == "inspect")
      std::tie(request.action, request.goal) = std::tie(key, value);
    else if (key == "format")
      request.format = StringSwitch<SourceFormat>(value)
                           .Case("mlir", SourceFormat::MLIR)
                           .Case("torch", SourceFormat::Torch)
                           .Default(SourceFormat::ONNX);
    else if (key == "list" && value == "torch_ops")
      finish("result", join(listTorchOps(), " "));
    else if (key == "source_bytes")
      request.source = readSource(value);
    else if (key == "source_file")
      request.source = mapSource(value);
    else
      readOption(key, std::move(value), request.options);
  }
  return request;
}

/// Returns a stage's text, or the model's external files, each ended by a NUL.
static Expected<std::string> serve(Request &request) {
  MemoryBufferRef source = *request.source;
  if (request.action == "inspect")
    return inspectModel(source, request.format, request.goal, request.options);
  Expected<std::vector<std::string>> files =
      compileModel(source, request.format, request.goal, request.options);
  if (!files)
    return files.takeError();
  std::string names;
  for (const std::string &file : *files)
    names.append(file).push_back('\0');
  return names;
}

static void handleFailures() {
  // Should the parent be gone already, the first reply fails.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // When memory runs out, the kernel is to end this process before its parent.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  // lld then returns from a fatal error, with its message.
  CrashRecoveryContext::Enable();
  install_out_of_memory_new_handler();
  install_bad_alloc_error_handler([](void *, const char *, bool) {
    finish("error", "the compiler ran out of memory");
  });
  install_fatal_error_handler([](void *, const char *reason, bool) {
    fail(Twine("the compiler cannot go on: ") + reason);
  });
}

int main() {
  handleFailures();
  Request request = readRequest();
  std::string activity;
  request.options.onProgress = [&](StringRef next) {
    return std::exchange(activity, next.str()) == next ||
           reply("progress", next);
  };
  request.options.onSourceRead = [&] { request.source.reset(); };
  Expected<std::string> result = serve(request);
  // A user's passes may have printed.
  outs().flush();
  std::fflush(stdout);
  if (!result)
    fail(toString(result.takeError()));
  finish("result", *result);
}
