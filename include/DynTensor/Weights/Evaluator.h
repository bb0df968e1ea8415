//===- Evaluator.h --------------------------------------------------------===//
//
// Computes a formula over constants of any size.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_WEIGHTS_EVALUATOR_H
#define DYNTENSOR_WEIGHTS_EVALUATOR_H

#include "mlir/IR/Block.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::dyn {

/// Returns the constant of a static `type` whose elements are `element`, where
/// the arguments of `formula` are the indices. Returns null if the formula uses
/// a value that is not constant, or an op that is rare on weights.
ElementsAttr evaluateFormula(Block &formula, Value element, ShapedType type);

} // namespace mlir::dyn

#endif // DYNTENSOR_WEIGHTS_EVALUATOR_H
