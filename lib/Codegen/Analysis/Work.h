//===- Work.h -------------------------------------------------------------===//
//
// Estimates how long a kernel runs, from which the runtime decides how many
// threads to use.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_ANALYSIS_WORK_H
#define DYNTENSOR_LIB_CODEGEN_ANALYSIS_WORK_H

#include "Kernel.h"

namespace mlir::dyn {

int64_t countPackedWeights(Kernel kernel);

/// Builds an estimate in scalar operations, which is 0 only for an empty
/// result.
Value buildWork(ImplicitLocOpBuilder &builder, Kernel kernel);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_ANALYSIS_WORK_H
