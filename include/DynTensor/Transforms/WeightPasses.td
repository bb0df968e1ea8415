//===- WeightPasses.td ----------------------------------------------------===//
//
// Passes that compute with constant tensors ahead of time.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_WEIGHTPASSES_TD
#define DYNTENSOR_TRANSFORMS_WEIGHTPASSES_TD

include "mlir/Pass/PassBase.td"

def FoldWeightsPass : Pass<"dyn-fold-weights"> {
  let summary = "Computes ops on weights, and folds affine maps into filters";
  let description = [{
    An op on constants of any size becomes a constant, unless that has more
    elements than its operands. A table that takes a costly op to build, such as
    the cosines of a range, may grow. It may differ in its last bit from one that
    is computed when the model runs; the rest is exact.

    A chain of additions and multiplications by one constant per feature after
    an f32 `dyn.conv` or `dyn.matmul`, such as a batch normalisation, becomes
    scaled weights and one bias. This changes rounding, so it is left undone where
    a comparison, a floor or a cast can see the result.

    Example: `test/Transforms/Weights/fold-weights.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def FreeWeightsPass : Pass<"dyn-free-weights", "::mlir::ModuleOp"> {
  let summary = "Frees the resources that the module no longer uses";
  let description = [{
    Large constants are resources, and a pass that replaces one leaves the old
    data in the context. Run this only on the context's one module.
  }];
}

def SelectWinogradPass : Pass<"dyn-select-winograd"> {
  let summary = "Marks the convolutions that Winograd's algorithm speeds up";
  let description = [{
    Sets `winograd_tile` on dense 3x3 convolutions with constant filters and
    enough channels. The algorithm changes rounding, so filters that may be meant
    to count or to pick exactly are left alone: those of round numbers, and those
    that ignore most channels.

    Example: `test/Transforms/Weights/select-winograd.mlir`.
  }];
}

#endif // DYNTENSOR_TRANSFORMS_WEIGHTPASSES_TD
