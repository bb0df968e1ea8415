//===- Replacements.h -----------------------------------------------------===//
//
// Patterns of our own for rewrites that we need and upstream gets wrong.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_CLEANUP_REPLACEMENTS_H
#define DYNTENSOR_LIB_TRANSFORMS_CLEANUP_REPLACEMENTS_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::dyn {

void populateReplacementPatterns(RewritePatternSet &patterns);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_CLEANUP_REPLACEMENTS_H
