//===- DecodeAhead.h ------------------------------------------------------===//
//
// Decodes quantised weights once per call, if the call has many rows.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_LAYOUT_DECODEAHEAD_H
#define DYNTENSOR_LIB_CODEGEN_LAYOUT_DECODEAHEAD_H

#include "Analysis/Kernel.h"
#include "DynTensor/Codegen/Target.h"

namespace mlir::dyn {

/// Where a factor of `kernel` is computed from constant panels alone, calls
/// with many rows get panels of that factor. Those with few keep the formula.
void decodeAhead(FormulaOp kernel, const Target &target);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_LAYOUT_DECODEAHEAD_H
