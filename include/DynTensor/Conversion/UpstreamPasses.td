//===- UpstreamPasses.td --------------------------------------------------===//
//
// Passes on the ways to and from upstream's dialects.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_CONVERSION_UPSTREAMPASSES_TD
#define DYNTENSOR_CONVERSION_UPSTREAMPASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertRuntimeToUpstreamPass
    : Pass<"dyn-convert-runtime-to-upstream", "::mlir::ModuleOp"> {
  let summary = "Lowers what `dyn-convert-to-linalg` leaves to upstream's dialects";
  let description = [{
    Checks become `cf.assert`, views reshapes, and calls of the runtime loops
    over tensors. An array becomes four values: its elements, a table of its
    items, and how much of each is in use. Unsigned integers become signless,
    and all attributes of `dyn` go. What has no such form is an error.

    Example: `test/Conversion/runtime-to-upstream.mlir`.
  }];
  let options = [
    Option<"checks", "checks", "bool", /*default=*/"true",
           "Keep the checks; without them, invalid inputs are undefined behaviour">
  ];
  let dependentDialects = [
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::dyn::DynDialect",
    "::mlir::dynrt::RTDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect"
  ];
}

def NameLinalgOpsPass : Pass<"dyn-name-linalg-ops"> {
  let summary = "Replaces each `linalg.generic` by a named op that does the same";
  let description = [{
    Unlike `linalg-specialize-generic-ops`, it keeps a named op only if that has
    the indexing maps and the body of the generic one. Any other product
    becomes `linalg.contract`. Elementwise arithmetic stays generic.

    Example: `test/Conversion/name-linalg-ops.mlir`.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect"];
}

def ConvertTosaToLinalgPass
    : Pass<"dyn-convert-tosa-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Lowers TOSA with upstream's passes, if the module holds any";
  let description = [{
    An op that those passes leave is an error.
  }];
  let dependentDialects = [
    "::mlir::index::IndexDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"
  ];
}

def ConvertUpstreamToDynPass : Pass<"dyn-convert-upstream-to-dyn"> {
  let summary = "Replaces tensor and linalg ops by the dyn ops that do the same";
  let description = [{
    Programs from other front ends then get the rewrites that ours do, such as
    normalisations folded into weights. An op whose sizes are not proven to be
    those of the dyn op stays as it is.

    Example: `test/Conversion/upstream-to-dyn.mlir`.
  }];
  let dependentDialects = [
    "::mlir::dyn::DynDialect", "::mlir::linalg::LinalgDialect"
  ];
}

#endif // DYNTENSOR_CONVERSION_UPSTREAMPASSES_TD
