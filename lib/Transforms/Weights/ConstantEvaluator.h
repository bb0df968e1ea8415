//===- ConstantEvaluator.h ------------------------------------------------===//
//
// Computes an op on large constants from its element formula.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_WEIGHTS_CONSTANTEVALUATOR_H
#define DYNTENSOR_LIB_TRANSFORMS_WEIGHTS_CONSTANTEVALUATOR_H

#include "DynTensor/Dialect/Dyn/DynInterfaces.h"

namespace mlir::dyn {

/// Returns the result of `op`, which must have constant operands, a static type
/// and no check that can fail. Returns null for a formula with other than index
/// arithmetic, basic f32 arithmetic and conversions to f32.
DenseElementsAttr evaluateConstant(ElementOpInterface op);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_WEIGHTS_CONSTANTEVALUATOR_H
