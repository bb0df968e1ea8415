//===- Loops.h ------------------------------------------------------------===//
//
// Builds loops whose carried values may change their types.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_LOOPS_H
#define DYNTENSOR_BUILDER_LOOPS_H

#include "DynTensor/Builder/ValueType.h"

namespace mlir::dyn::frontend {

/// What one step of a loop computes.
struct LoopStep {
  SmallVector<Value> carried;
  /// Tensors to collect.
  SmallVector<Value> items;
  /// Whether to go on, as an `i1`. Null means yes.
  Value proceeds = nullptr;
};

struct LoopResults {
  SmallVector<Value> carried;
  /// A sequence per collected tensor.
  SmallVector<Value> sequences;
};

/// Builds a step at the builder's insertion point, given its number as an
/// `index` and the carried values. It is called again whenever their types must
/// widen.
using StepBuilder = function_ref<LoopStep(Value number, ValueRange carried)>;

/// Builds a loop of at most `count` steps. `carriedTypes` must admit `initial`,
/// and is widened as far as the steps need.
LoopResults buildLoop(TensorBuilder &builder, Value count, ValueRange initial,
                      MutableArrayRef<ValueType> carriedTypes,
                      StepBuilder buildStep);

/// The same, from the types of `initial`.
LoopResults buildLoop(TensorBuilder &builder, Value count, ValueRange initial,
                      StepBuilder buildStep);

/// Stacks collected tensors of one rank along a new first axis. Without steps,
/// each size that is not static is 0.
Value stackSteps(TensorBuilder &builder, Value sequence);

/// Returns the slice at `position`, without `axis`.
Value readStep(TensorBuilder &builder, Value tensor, int64_t axis,
               Value position);
Value reverseAxis(TensorBuilder &builder, Value tensor, int64_t axis);
/// Returns `count - 1 - position`.
Value countFromEnd(TensorBuilder &builder, Value position, Value count);

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_LOOPS_H
