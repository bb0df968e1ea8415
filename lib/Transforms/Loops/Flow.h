//===- Flow.h -------------------------------------------------------------===//
//
// Follows values through loops and branches.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_LOOPS_FLOW_H
#define DYNTENSOR_LIB_TRANSFORMS_LOOPS_FLOW_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::dyn {

/// Returns the block arguments and results that a loop, a branch or a select
/// passes `use` on to. Returns none for any other use.
SmallVector<Value, 2> getReceivers(OpOperand &use);

/// Returns the arguments and results of `loop` that a value in it is passed on
/// to.
SetVector<Value> getCarriers(Operation *loop, Value value);

/// Changes the form in which loops and branches hold `carriers`. `send`
/// converts a value that is passed to one. `receive` gives a carrier its new
/// type, and builds the op that converts it back.
void convertCarriers(const SetVector<Value> &carriers,
                     function_ref<Value(OpBuilder &, Value)> send,
                     function_ref<Operation *(OpBuilder &, Value)> receive);

/// Returns true for an op whose result is its first operand, an array, edited.
bool isArrayEdit(Operation *op);

/// Looks through the casts that only forget sizes.
Value skipWideningCasts(Value tensor);

/// An array has `added` more items than `origin`.
struct ArrayLength {
  Value origin;
  int64_t added;
};

/// Traces the length of an array as far back as possible within `scope`.
ArrayLength traceLength(Value array, Region &scope);

/// Returns the number of items that each step adds to the array that becomes
/// `result` of a loop, if it is constant.
std::optional<int64_t> getGrowthPerStep(scf::ForOp loop, OpResult result);

/// Returns true if `op` has no effect but to fail and is sure to end, so that
/// an error may as well come before it as after.
bool isUnobservable(Operation *op);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_LOOPS_FLOW_H
