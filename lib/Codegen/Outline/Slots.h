//===- Slots.h ------------------------------------------------------------===//
//
// Memory for a kernel to work in, with a slot for each thread.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_OUTLINE_SLOTS_H
#define DYNTENSOR_LIB_CODEGEN_OUTLINE_SLOTS_H

#include "mlir/IR/Builders.h"

namespace mlir::dyn {

/// \name Where a kernel is launched
/// \{
Value buildThreadCount(ImplicitLocOpBuilder &host);
/// Returns a tensor of three `sizes`, whose elements are not initialised.
Value allocateScratch(ImplicitLocOpBuilder &host, Type elementType,
                      ValueRange sizes);
/// Returns a tensor of `count` zeros of type i32.
Value allocateCounters(ImplicitLocOpBuilder &host, Value count);
Value allocateLocks(ImplicitLocOpBuilder &host, Value slots);
/// \}

/// Hands out slots inside a kernel. There is one for each thread, or for each
/// user if those are fewer.
struct SlotPool {
  /// Calls `body` with a slot that no other part uses meanwhile. Where `users`
  /// do not outnumber the slots, `user` is that slot and no lock is taken.
  void use(ImplicitLocOpBuilder &builder, Value users, Value user, Value part,
           Value parts, function_ref<void(Value)> body) const;

  Value locks;
  Value slots;
};

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_OUTLINE_SLOTS_H
