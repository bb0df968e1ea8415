//===- RuntimeFunctions.h -------------------------------------------------===//
//
// The compiler's view of the table of runtime functions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_RT_RUNTIMEFUNCTIONS_H
#define DYNTENSOR_DIALECT_RT_RUNTIMEFUNCTIONS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"

#include <optional>

namespace mlir::dynrt {

/// What a function of the runtime takes or gives.
enum class ValueKind : uint8_t {
  /// An `index` or an `i64`.
  Word,
  Float,
  Pointer,
  /// A ranked tensor, which is passed by pointer.
  Tensor,
  /// An array, or a tensor of unknown rank.
  Array,
};

struct Parameter {
  ValueKind kind;
  /// Whether it points to where the function stores such a value.
  bool isResult = false;
};

struct RuntimeFunction {
  ArrayRef<Parameter> parameters;
  std::optional<ValueKind> returned;
  /// How many operands hand over their reference. Absent for a function that
  /// `dynrt.call` may not name.
  std::optional<unsigned> consumed;
};

/// Returns the row of Runtime/Functions.def for `dynrt_<name>`, or null.
const RuntimeFunction *lookupRuntimeFunction(StringRef name);

} // namespace mlir::dynrt

#endif // DYNTENSOR_DIALECT_RT_RUNTIMEFUNCTIONS_H
