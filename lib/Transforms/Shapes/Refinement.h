//===- Refinement.h -------------------------------------------------------===//
//
// The parts of dyn-refine-shapes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_LIB_TRANSFORMS_SHAPES_REFINEMENT_H
#define DYNTENSOR_LIB_TRANSFORMS_SHAPES_REFINEMENT_H

#include "DynTensor/Analysis/Dimensions.h"
#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace mlir::dyn {

/// A change that is put off until the analysis is done with the IR. It erases
/// no op, as later edits may refer to any. Returns true if it changed
/// something.
using Edit = std::function<bool(RewriterBase &)>;

/// Each returns null if it has nothing to change in `op`, which `analysis` is
/// visiting.
/// \{
/// Spells the bounds of a slice as constants and drops its whole axes. The op's
/// own checks must not be facts yet.
Edit planSliceSimplification(Operation *op, ShapeContext &context);
Edit planNoOpRemoval(Operation *op, DimensionAnalysis &analysis);
/// Leaves to a -1 the only size of a reshape that is not a constant.
Edit planWildcardReshape(Operation *op, DimensionAnalysis &analysis);
/// \}

/// Analyses `function` once, summarises it, and applies what that proves.
/// Returns true if it changed.
bool applyFacts(func::FuncOp function, CallSummaries &summaries);

/// Gives `value` a more static type, and its users a cast to the old one.
void refineType(RewriterBase &rewriter, Value value, Type type);

/// Rewrites functions until nothing changes.
class ShapeRefiner {
public:
  explicit ShapeRefiner(MLIRContext *context);

  void refine(func::FuncOp function, CallSummaries &summaries) const;
  /// Also refines the signatures of private functions, and the result types of
  /// `exposed`, if given.
  void refine(ModuleOp module, func::FuncOp exposed = nullptr) const;

private:
  FrozenRewritePatternSet patterns;
};

/// Returns the functions whose calls cannot all be rewritten before, or all
/// after, the function itself: those that are public, recursive or referred to
/// by anything but a call. `order` is bottom-up.
DenseSet<Operation *> findPinnedFunctions(ModuleOp module,
                                          ArrayRef<func::FuncOp> order);

} // namespace mlir::dyn

#endif // DYNTENSOR_LIB_TRANSFORMS_SHAPES_REFINEMENT_H
