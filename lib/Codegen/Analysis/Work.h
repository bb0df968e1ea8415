//===- Work.h -------------------------------------------------------------===//
//
// Estimates the work of a kernel, when compiling and when it is launched.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_ANALYSIS_WORK_H
#define DYNTENSOR_LIB_CODEGEN_ANALYSIS_WORK_H

#include "Kernel.h"

namespace mlir::dyn {

/// Estimates the instructions of one op, apart from its regions, its memory
/// accesses and arithmetic on indices. A contraction's are those of one step.
int64_t getArithmeticCost(Operation *op);

/// Estimates the instructions of a formula, with its loops.
int64_t getArithmeticCost(Block &body);

/// Returns the size of the constant panels that a kernel reads.
int64_t countPanelBytes(FormulaOp kernel);

/// Builds an estimate in scalar operations, which is 0 only for an empty
/// result.
Value buildWork(ImplicitLocOpBuilder &builder, FormulaOp kernel);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_ANALYSIS_WORK_H
