//===- Model.cpp ----------------------------------------------------------===//
//
// Loads a compiled model and runs it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Runtime/Model.h"

#include "DynTensor/Runtime/ThreadPool.h"

#include <dlfcn.h>

using namespace dyntensor;

namespace {
/// Returns a block to its pool, once armed.
struct BlockOwner {
  BlockOwner() = default;
  BlockOwner(const BlockOwner &) = delete;
  BlockOwner &operator=(const BlockOwner &) = delete;
  ~BlockOwner() {
    if (pool)
      pool->release(block);
  }

  std::shared_ptr<MemoryPool> pool;
  Block block{};
};

/// The host's side of one call.
struct Call {
  const std::shared_ptr<MemoryPool> &memory;
  int64_t threads;
  std::vector<Output> outputs;
  std::string error;

  static Call &from(void *state) { return *static_cast<Call *>(state); }

  /// Takes no block until nothing more can throw.
  void addOutput(ValueView value) {
    std::vector<BlockOwner *> owners;
    Output &output = outputs.emplace_back();
    for (int64_t item = 0; item < value.count; ++item) {
      const TensorView &view = value.tensors[item];
      auto owner = std::make_shared<BlockOwner>();
      owner->block = view.block;
      owners.push_back(owner.get());
      output.push_back({view.elementType,
                        {view.shape, view.shape + view.rank},
                        {owner, view.data}});
    }
    for (BlockOwner *owner : owners)
      owner->pool = memory;
  }

  Host getHost() {
    Host host{};
    host.state = this;
    host.threads = threads;
    host.allocate = [](void *state, size_t bytes) {
      return from(state).memory->allocate(bytes);
    };
    host.release = [](void *state, Block block) {
      from(state).memory->release(block);
    };
    host.runParallel = [](void *state, Kernel kernel, const void *closure,
                          int64_t parts) {
      runParallel(kernel, closure, parts, from(state).threads);
    };
    host.addOutput = [](void *state, ValueView value) {
      try {
        from(state).addOutput(value);
        return true;
      } catch (const std::bad_alloc &) {
        return false;
      }
    };
    host.setError = [](void *state, const char *message) {
      try {
        from(state).error = message;
      } catch (const std::bad_alloc &) {
        from(state).error.clear();
      }
    };
    return host;
  }
};
} // namespace

Model::Model(const std::string &path, int64_t threads) : threads(threads) {
  if (threads < 1 || threads > kMaxThreads)
    throw std::invalid_argument("threads must lie between 1 and " +
                                std::to_string(kMaxThreads));
  // Without a slash, dlopen would search the system's folders.
  std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  void *handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw LoadError(dlerror());
  library.reset(handle, dlclose);
  exports = static_cast<const ModelExports *>(dlsym(handle, kModelSymbol));
  if (!exports)
    throw LoadError(path + " is not a compiled DynTensor model");
  if (exports->formatVersion != kFormatVersion)
    throw LoadError(
        path + " has format version " + std::to_string(exports->formatVersion) +
        ", but this runtime reads " + std::to_string(kFormatVersion));
  signature = decodeSignature(exports->signature);
}

std::vector<Output> Model::run(const std::vector<ValueView> &inputs) const {
  if (inputs.size() != signature.inputs.size())
    throw RunError("the model takes " +
                   std::to_string(signature.inputs.size()) +
                   " inputs, but got " + std::to_string(inputs.size()));
  for (size_t index = 0; index < inputs.size(); ++index)
    if (signature.inputs[index].kind == ValueKind::Tensor &&
        inputs[index].count != 1)
      throw RunError("input '" + signature.inputs[index].name +
                     "' must be one tensor");

  Call call{memory, threads, {}, {}};
  Host host = call.getHost();
  if (!exports->run(&host, inputs.data()))
    throw RunError(call.error.empty() ? "out of memory" : call.error);
  return std::move(call.outputs);
}
