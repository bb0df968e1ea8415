//===- ABI.h --------------------------------------------------------------===//
//
// The interface between a compiled model and the process that loads it. A model
// carries its own copy of everything else, so only this must stay compatible.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_ABI_H
#define DYNTENSOR_RUNTIME_ABI_H

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace dyntensor {

/// Raised whenever a struct here or the encoding of signatures changes.
constexpr int64_t kFormatVersion = 1;

constexpr int64_t kMaxRank = 16;
constexpr int64_t kMaxAxisSize = INT32_MAX;
constexpr size_t kBlockAlignment = 64;

/// Numbered as in ONNX. A bool is a byte of 0 or 1.
enum class ElementType : int64_t { // NOLINT(performance-enum-size): one word.
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
};

/// Memory from `Host::allocate`.
struct Block {
  void *address;
  size_t bytes;
};

/// A dense, row-major tensor, aligned to its element size.
struct TensorView {
  ElementType elementType;
  int64_t rank;
  const int64_t *shape;
  void *data;
  /// Of an output: the memory that holds `data`, which passes to the host.
  Block block;
};

/// The `count` of an optional value that is not there.
constexpr int64_t kAbsent = -1;

/// A tensor, for which `count` is 1, or a list of tensors.
struct ValueView {
  int64_t count;
  const TensorView *tensors;
};

/// Does share `part` out of `parts` of some work.
using Kernel = void (*)(const void *closure, int64_t part, int64_t parts);

/// How a value travels to or from a function of the host.
enum class Passing : int64_t { // NOLINT(performance-enum-size): one word.
  Scalar,
  Tensor,
  /// The function may write to it.
  Buffer,
};

/// A scalar is a tensor of rank 0.
struct HostValue {
  Passing passing;
  TensorView tensor;
};

/// One call of a function that the model declares and the host defines.
struct HostCall {
  const char *name;
  int64_t argumentCount;
  const HostValue *arguments;
  int64_t resultCount;
  /// As declared: without data, and with -1 for a size that the function
  /// chooses.
  const HostValue *results;
  /// Returns the memory for a result of `shape`, or null if there is none.
  void *(*allocateResult)(const HostCall *call, int64_t index,
                          const int64_t *shape);
};

/// One run of a kernel or a library function, in a model built for profiling.
struct ProfileEvent {
  /// A JSON array: the name of the kernel, and then its source nodes.
  const char *label;
  int64_t beginNanoseconds;
  int64_t endNanoseconds;
  int64_t flops;
  int64_t bytes;
};

/// What a model needs during one call. No function here throws.
struct Host {
  void *state;
  int64_t threads;
  /// Returns at least `bytes`, or a null address.
  Block (*allocate)(void *state, size_t bytes);
  void (*release)(void *state, Block block);
  /// Runs all parts of a kernel, and returns when they are done.
  void (*runParallel)(void *state, Kernel kernel, const void *closure,
                      int64_t parts);
  /// Takes the next output and its blocks. Returns false, having taken nothing,
  /// if it is out of memory.
  bool (*addOutput)(void *state, ValueView value);
  void (*setError)(void *state, const char *message);

  // The rest may be null.

  /// Returns why the call must end now, or null. Loops ask this on the thread
  /// that made the call.
  const char *(*shouldStop)(void *state);
  /// Returns false if the function failed.
  bool (*callFunction)(void *state, const HostCall *call);
  void (*recordEvent)(void *state, const ProfileEvent *event);
};

/// Takes one value per input of its signature. Returns false after an error.
using EntryPoint = bool (*)(const Host *host, const ValueView *inputs);

/// What a model's library exports, as `kModelSymbol`.
struct ModelExports {
  int64_t formatVersion;
  /// See `encodeDescription`.
  const char *signature;
  EntryPoint run;
  /// Computes the shapes of the outputs.
  EntryPoint inferShapes;
  /// LLVM's names of the features that the code needs, as in "+avx2,+fma".
  const char *cpuFeatures;
};

constexpr const char *kModelSymbol = "dyntensor_model";

/// What a model remembers from call to call. The system maps a library once
/// however often it is opened, so the host keeps this for each of its models.
struct ModelState {
  /// How many times random ops have run.
  std::atomic<uint32_t> draws{0};
};

/// Like `ModelExports::run`, which instead has one state for the whole library.
using StatefulEntryPoint = bool (*)(const Host *host, const ValueView *inputs,
                                    ModelState *state);

/// The name of a `StatefulEntryPoint`, which older libraries lack.
constexpr const char *kStatefulEntrySymbol = "dyntensor_run_with_state";

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_ABI_H
