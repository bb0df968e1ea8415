//===- MakeStatic.h -------------------------------------------------------===//
//
// Replaces a dynamic op whose operands are constant by its static twin.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_SHAPES_MAKESTATIC_H
#define DYNTENSOR_LIB_TRANSFORMS_SHAPES_MAKESTATIC_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::dyn {

void populateMakeStaticPatterns(RewritePatternSet &patterns);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_SHAPES_MAKESTATIC_H
