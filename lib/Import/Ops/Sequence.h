//===- Sequence.h ---------------------------------------------------------===//
//
// Helpers for sequences, which become tensor arrays.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_IMPORT_OPS_SEQUENCE_H
#define DYNTENSOR_LIB_IMPORT_OPS_SEQUENCE_H

#include "../Node.h"
#include "DynTensor/Builder/ValueType.h"

namespace mlir::dyn::onnx {

/// Stacks the items of a scan output along `axis`. Unlike ConcatFromSequence,
/// it may have no items; sizes that no step was there to decide are then 0.
Value stackScanOutput(Node &node, Value sequence, int64_t axis = 0);

} // namespace mlir::dyn::onnx

#endif // DYNTENSOR_LIB_IMPORT_OPS_SEQUENCE_H
