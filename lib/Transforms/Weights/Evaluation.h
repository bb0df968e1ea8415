//===- Evaluation.h -------------------------------------------------------===//
//
// Computes an op whose operands are constants of any size.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_WEIGHTS_EVALUATION_H
#define DYNTENSOR_LIB_TRANSFORMS_WEIGHTS_EVALUATION_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace mlir::dyn {

/// Returns true for the kinds of op that `evaluateConstant` takes.
bool hasEvaluation(Operation *op);

/// `op` must have a static shape, and pass its checks. Returns null if its
/// formula or its type is rare on weights.
ElementsAttr evaluateConstant(Operation *op);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_WEIGHTS_EVALUATION_H
