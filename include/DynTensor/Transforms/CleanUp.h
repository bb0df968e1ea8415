//===- CleanUp.h ----------------------------------------------------------===//
//
// What our passes use in the place of upstream's canonicalizer and CSE.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_CLEANUP_H
#define DYNTENSOR_TRANSFORMS_CLEANUP_H

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::dyn {

/// Adds the canonicalization patterns of the loaded dialects. Of upstream's
/// core dialects it adds only a chosen list, since several of their patterns
/// give wrong results or invalid IR.
void populateCleanUpPatterns(RewritePatternSet &patterns);
/// Adds those of the same patterns that `ops` register.
void populateCleanUpPatterns(RewritePatternSet &patterns,
                             ArrayRef<StringRef> ops);

/// Adds a pattern that folds ops, except where upstream's fold is at fault.
void populateFoldPattern(RewritePatternSet &patterns);

/// Returns the settings for a set that holds the fold pattern: the driver
/// itself must not fold.
GreedyRewriteConfig getCleanUpConfig();

/// Eliminates common subexpressions. Returns true if there were any.
bool mergeEqualOps(Operation *root);

} // namespace mlir::dyn

#endif // DYNTENSOR_TRANSFORMS_CLEANUP_H
