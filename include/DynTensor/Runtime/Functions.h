//===- Functions.h --------------------------------------------------------===//
//
// Declares the functions that generated code calls. They are linked into each
// model, so unlike ABI.h they may change in any release.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_RUNTIME_FUNCTIONS_H
#define DYNTENSOR_RUNTIME_FUNCTIONS_H

#include "DynTensor/Runtime/ABI.h"

namespace dyntensor {

struct Buffer;
struct PendingCall;
struct Tensor;

/// The description of the op that a function serves, for its errors.
using Site = const char *;

/// Numbered as the dialect's `Reduction`.
enum class Combiner : int64_t { // NOLINT(performance-enum-size): one word.
  Sum,
  Product,
  Min,
  Max
};

// Define each by its qualified name, so that it must match its row.
#define DYNRT_FUNCTION(name, Result, parameters)                               \
  extern "C" [[gnu::visibility("default")]] Result dynrt_##name parameters;
#include "DynTensor/Runtime/Functions.def"

} // namespace dyntensor

#endif // DYNTENSOR_RUNTIME_FUNCTIONS_H
