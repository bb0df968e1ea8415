//===- Model.h ------------------------------------------------------------===//
//
// Runs a compiled model.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_MODEL_H
#define DYNTENSOR_RUNTIME_MODEL_H

#include "DynTensor/Runtime/Loans.h"
#include "DynTensor/Runtime/MemoryPool.h"
#include "DynTensor/Runtime/Signature.h"
#include "DynTensor/Runtime/ThreadPool.h"

#include <functional>
#include <memory>
#include <stdexcept>

namespace dyntensor {

/// The file is not a model that this runtime can load.
class LoadError : public std::runtime_error {
  using runtime_error::runtime_error;
};

/// The model refused its inputs. It stays usable.
class RunError : public std::runtime_error {
  using runtime_error::runtime_error;
};

/// A result, which stays valid after later calls and after its model is gone.
struct OutputTensor {
  ElementType elementType;
  std::vector<int64_t> shape;
  std::shared_ptr<void> data;
};

/// One tensor, or the items of a list; nothing for an absent optional.
using Output = std::optional<std::vector<OutputTensor>>;

/// Defines the functions that a model only declares.
using HostFunctions = std::function<void(const HostCall &)>;

struct ModelOptions {
  /// The most threads that a call uses; 0 for `getDefaultThreadCount`.
  int64_t threads = 0;
  /// The most bytes that a call holds at once; 0 for `getDefaultMemoryLimit`.
  int64_t memoryLimit = 0;
  decltype(&runParallel) threadPool = runParallel;
};

/// The caller's memory for an output that is one tensor. It must have that
/// output's shape, and overlap no input and no other destination.
struct Destination {
  size_t output;
  TensorView tensor;
};

/// What a callback throws ends the call, and reaches its caller.
struct RunOptions {
  /// Seconds after which the call ends with a `RunError`.
  std::optional<double> timeout;
  /// Called about ten times a second, on the calling thread.
  std::function<void()> checkInterrupt;
  HostFunctions functions;
  /// Receives the events of a model that was built for profiling.
  std::vector<ProfileEvent> *events = nullptr;
  /// These outputs then own no memory. A call that fails may have written here.
  const std::vector<Destination> *destinations = nullptr;
};

class Model {
public:
  /// `exports` must outlive the model. Throws `LoadError` if this CPU cannot
  /// run its code. Without `runWithState`, the models of one library share a
  /// `ModelState`. Without `loanExports`, destinations and streams cost copies.
  Model(const ModelExports &exports, ModelOptions options,
        StatefulEntryPoint runWithState = nullptr,
        const LoanExports *loanExports = nullptr);
  Model(const Model &) = delete;
  Model &operator=(const Model &) = delete;
  ~Model() { memory->close(); }

  const Description &getDescription() const { return description; }
  const ModelOptions &getOptions() const { return options; }

  /// Takes the inputs in the order of the signature, and never writes to them.
  /// May be called from several threads at once.
  std::vector<Output> run(const std::vector<ValueView> &inputs,
                          const RunOptions &runOptions = {}) const;
  /// Like `run`, for the function of `Description::inferShapes`.
  std::vector<Output> inferShapes(const std::vector<ValueView> &inputs,
                                  const RunOptions &runOptions = {}) const;
  /// Gives the memory that is kept for later calls back to the system.
  void releaseMemory() const { memory->trim(); }

private:
  friend class Stream;

  bool enter(const Host &host, const ValueView *inputs,
             const Loans *loans = nullptr) const;

  const ModelExports &exports;
  StatefulEntryPoint runWithState;
  const LoanExports *loanExports;
  mutable ModelState state;
  ModelOptions options;
  Description description;
  std::shared_ptr<MemoryPool> memory = std::make_shared<MemoryPool>();
};

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_MODEL_H
