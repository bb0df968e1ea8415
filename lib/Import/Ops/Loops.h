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
#include "DynTensor/Builder/Loops.h"

namespace mlir::dyn::onnx {

/// Builds a loop of at most `count` steps.
LoopResults buildLoop(Node &node, Value count, ValueRange initial,
                      StepBuilder buildStep);

/// Divides the outputs of a body graph into carried values and items.
LoopStep splitOutputs(Node &node, ValueRange outputs, size_t carriedCount);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_LOOPS_H
