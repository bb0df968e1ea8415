//===- TargetAttr.h -------------------------------------------------------===//
//
// Finds the target of a kernel.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_SCHEDULE_TARGETATTR_H
#define DYNTENSOR_LIB_CODEGEN_SCHEDULE_TARGETATTR_H

#include "DynTensor/Codegen/Target.h"
#include "mlir/IR/Operation.h"

namespace mlir::dyn {

/// Returns the `kernel.target` around `op`, or else the target that has
/// `features`. Emits an error if one of those is unknown.
FailureOr<Target> getTarget(Operation *op, StringRef features);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_SCHEDULE_TARGETATTR_H
