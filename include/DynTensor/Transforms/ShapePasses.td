//===- ShapePasses.td -----------------------------------------------------===//
//
// Passes that make sizes static, and explain the rest.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_TRANSFORMS_SHAPEPASSES_TD
#define DYNTENSOR_TRANSFORMS_SHAPEPASSES_TD

include "mlir/Pass/PassBase.td"

def DynamicToStaticPass : Pass<"dyn-dynamic-to-static"> {
  let summary = "Replaces dynamic ops by static ones where their operands are constant";
  let description = [{
    Folds arithmetic on small tensors into scalars, refines result types and
    rewrites dynamic ops, until nothing changes. Signatures are kept: a refined
    result is cast back.

    Example: `test/Transforms/dynamic-to-static.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

#endif // DYNTENSOR_TRANSFORMS_SHAPEPASSES_TD
