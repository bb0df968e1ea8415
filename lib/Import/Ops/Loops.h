//===- Loops.h ------------------------------------------------------------===//
//
// Builds the loops of Loop, Scan, SequenceMap and the recurrent ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_LOOPS_H
#define DYNTENSOR_LIB_IMPORT_OPS_LOOPS_H

#include "../Node.h"

namespace mlir::dyn::onnx {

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

/// Builds a step at the node's insertion point, given its number as an `index`
/// and the carried values. It is called again whenever their types must widen.
using StepBuilder = function_ref<LoopStep(Value number, ValueRange carried)>;

/// Builds a loop of at most `count` steps.
LoopResults buildLoop(Node &node, Value count, ValueRange initial,
                      StepBuilder buildStep);

/// Divides the outputs of a body graph into carried values and items.
LoopStep splitOutputs(Node &node, ValueRange outputs, size_t carriedCount);

/// Returns the slice at `position`, without `axis`.
Value readStep(Node &node, Value tensor, int64_t axis, Value position);
Value reverseAxis(Node &node, Value tensor, int64_t axis);
/// Returns `count - 1 - position`.
Value countFromEnd(Node &node, Value position, Value count);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_LOOPS_H
