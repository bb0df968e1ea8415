//===- PurityPasses.td ----------------------------------------------------===//
//
// Passes that infer and enforce purity.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_PURITYPASSES_TD
#define DYNTENSOR_TRANSFORMS_PURITYPASSES_TD

include "mlir/Pass/PassBase.td"

def InferPurityPass : Pass<"dyn-infer-purity", "::mlir::ModuleOp"> {
  let summary = "Infers the purity of functions over the call graph";
  let description = [{
    Records `dyn.purity` on each function that does not declare it, and marks
    each pure call, so that `cse`, `canonicalize` and
    `loop-invariant-code-motion` may merge, delete and hoist it. Whatever an
    earlier run recorded is ignored and replaced. A function that is declared
    pure but is impure is an error. Takes linear time.

    Example: `test/Transforms/Purity/infer.mlir`.
  }];
  let options = [
    Option<"assertsAreChecks", "asserts-are-checks", "bool", /*default=*/"false",
           "Count `cf.assert` as a check, which goes with an unused call">
  ];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def FormDataflowPass : Pass<"dyn-form-dataflow", "::mlir::ModuleOp"> {
  let summary = "Groups the longest runs of pure ops into dataflow blocks";
  let description = [{
    Works on the bodies of functions, and of those `scf` ops that are not pure
    as a whole. A pure block joins the run around it. Only constants move: they
    stay in front of the block, where folds can see them.

    Example: `test/Transforms/Purity/form-dataflow.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def FlattenDataflowPass : Pass<"dyn-flatten-dataflow", "::mlir::ModuleOp"> {
  let summary = "Checks that dataflow blocks are pure, and dissolves them";
  let description = [{
    An op in a block that is not known to be pure is an error, whose notes lead
    down the call chain to the cause.

    Example: `test/Transforms/Purity/flatten-dataflow.mlir`.
  }];
}

#endif // DYNTENSOR_TRANSFORMS_PURITYPASSES_TD
