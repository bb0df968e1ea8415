//===- CleanUpPasses.td ---------------------------------------------------===//
//
// Passes that stand between our programs and the faults of upstream's passes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_CLEANUPPASSES_TD
#define DYNTENSOR_TRANSFORMS_CLEANUPPASSES_TD

include "mlir/Pass/PassBase.td"

def CleanUpPass : Pass<"dyn-clean-up"> {
  let summary = "Folds, applies the chosen canonicalization patterns and merges equal ops";
  let description = [{
    Takes the place of `canonicalize` and `cse`, some of whose rewrites give
    wrong results or invalid IR in MLIR 22. Of the patterns of upstream's core
    dialects it applies only a list, some under a condition of its own. It
    applies all patterns of any other dialect.

    Example: `test/Transforms/CleanUp/clean-up.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def MergeEqualOpsPass : Pass<"dyn-merge-equal-ops"> {
  let summary = "Eliminates common subexpressions";
  let description = [{
    The last step of `dyn-clean-up`, alone. Unlike `cse`, it takes linear time
    on many ops that differ only inside their regions, as kernels do.

    Example: `test/Transforms/CleanUp/merge-equal-ops.mlir`.
  }];
}

def NormalizeUpstreamOpsPass : Pass<"dyn-normalize-upstream-ops"> {
  let summary = "Rewrites the forms of upstream's ops that its lowerings get wrong or refuse";
  let description = [{
    Erases unreachable blocks, lowers `affine`, makes narrow loop counters
    indices and numbers the cases of a switch from 0. Gives poison a value,
    expands `math.clampf`, and maps integer powers over tensors with `linalg`.

    Example: `test/Transforms/CleanUp/normalize-upstream-ops.mlir`.
  }];
  let dependentDialects = [
    "::mlir::dyn::DynDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect", "::mlir::vector::VectorDialect"
  ];
}

#endif // DYNTENSOR_TRANSFORMS_CLEANUPPASSES_TD
