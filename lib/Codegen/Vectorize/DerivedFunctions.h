//===- DerivedFunctions.h -------------------------------------------------===//
//
// Spells rare f32 functions in terms of those that have polynomials.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_CODEGEN_VECTORIZE_DERIVEDFUNCTIONS_H
#define DYNTENSOR_LIB_CODEGEN_VECTORIZE_DERIVEDFUNCTIONS_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::dyn {

/// Marks an op that stays a call of the C library.
constexpr llvm::StringLiteral kExactAttrName = "dynrt.exact";

/// Returns true for an op on f32 scalars or vectors that may be approximated.
bool wantsApproximation(Operation *op);

void populateDerivedFunctionPatterns(RewritePatternSet &patterns);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_CODEGEN_VECTORIZE_DERIVEDFUNCTIONS_H
