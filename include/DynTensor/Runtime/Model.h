//===- Model.h ------------------------------------------------------------===//
//
// Loads a compiled model and runs it.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_MODEL_H
#define DYNTENSOR_RUNTIME_MODEL_H

#include "DynTensor/Runtime/MemoryPool.h"
#include "DynTensor/Runtime/Signature.h"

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

/// One tensor, or the items of a list.
using Output = std::vector<OutputTensor>;

class Model {
public:
  /// The file may be deleted once it is loaded.
  Model(const std::string &path, int64_t threads);

  const Signature &getSignature() const { return signature; }
  int64_t getThreadCount() const { return threads; }

  /// Takes the inputs in the order of the signature, and never writes to them.
  /// May be called from several threads at once.
  std::vector<Output> run(const std::vector<ValueView> &inputs) const;

private:
  std::shared_ptr<void> library;
  const ModelExports *exports;
  Signature signature;
  int64_t threads;
  std::shared_ptr<MemoryPool> memory = std::make_shared<MemoryPool>();
};

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_MODEL_H
