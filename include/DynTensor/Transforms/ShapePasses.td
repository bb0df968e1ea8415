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

    Example: `test/Transforms/Shapes/dynamic-to-static.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def RefineShapesPass : Pass<"dyn-refine-shapes"> {
  let summary = "Applies what the dimension analysis proves";
  let description = [{
    Makes types static through branches, loops and calls, folds arithmetic and
    comparisons on sizes, and removes ops that change nothing. In between it
    canonicalises, merges equal ops and applies the patterns of
    `dyn-dynamic-to-static`, until nothing changes. Public functions keep their
    signatures. Run on a single function, it does not look into callees.

    Examples: `test/Transforms/Shapes/refine-shapes.mlir` and `no-ops.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def InlineFunctionsPass : Pass<"dyn-inline-functions", "::mlir::ModuleOp"> {
  let summary = "Inlines private functions that are small or called once";
  let description = [{
    Lets sizes and fusion cross calls. Leaves alone functions that are recursive,
    have several blocks, allocate on the stack, declare their purity or are
    marked `no_inline`, and calls inside dataflow blocks. Takes linear time.

    Example: `test/Transforms/Shapes/inline-functions.mlir`.
  }];
}

def VersionLoopsPass : Pass<"dyn-version-loops", "::mlir::func::FuncOp"> {
  let summary = "Copies a loop for the case that its state does not broadcast";
  let description = [{
    The state of a recurrent cell may start with a batch of 1 and take that of
    the input in the first step, so its shape is not invariant. This tests once,
    before an innermost loop, whether the sizes are equal. If so, a copy of the
    loop runs that needs neither broadcasting nor checks for it.

    Example: `test/Transforms/Shapes/version-loops.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def BindParamsPass : Pass<"dyn-bind-params", "::mlir::ModuleOp"> {
  let summary = "Specialises a function for some sizes and arguments";
  let description = [{
    Binds sizes of arguments, and replaces arguments by constants or functions.
    Then simplifies the body and refines the result types. An argument is named
    by its `dyn.name`, or else as `arg0`, `arg1` and so on.

    ```
    dyn-bind-params{shapes=x=1x3x48x? constants=k=100 symbols=initializer=@noop}
    ```

    Example: `test/Transforms/Shapes/bind-params.mlir`.
  }];
  let options = [
    Option<"functionName", "function", "std::string", "",
           "The function; by default @main, or the only public one">,
    ListOption<"shapes", "shapes", "std::string",
               "Items such as x=1x3x?, where ? leaves a size open">,
    ListOption<"constants", "constants", "std::string",
               "Items such as k=100, scales=[1.0,2.0] or a dense attribute">,
    ListOption<"symbols", "symbols", "std::string",
               "Items such as initializer=@noop">
  ];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def EmitShapeFunctionsPass : Pass<"dyn-emit-shape-functions", "::mlir::ModuleOp"> {
  let summary = "Adds functions that give result shapes without computing tensors";
  let description = [{
    Gives each public function `@f` a companion `@f_shapes`. An argument of it
    that is marked `dyn.shape_only` takes a shape in place of a tensor; the
    others are those whose values matter. For each result of `@f` it returns a
    row `[least, most]` per axis, with a `most` of -1 where there is no bound.

    Example: `test/Transforms/Shapes/emit-shape-functions.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::DynDialect"];
}

def ExplainShapesPass : Pass<"dyn-explain-shapes", "::mlir::ModuleOp"> {
  let summary = "Prints the formula and the origin of each dynamic result size";
  let description = [{
    Simplifies a copy of the module, and reports on its public functions. Also
    counts dynamic ops and unknown sizes, before and after. Changes nothing.

    Example: `test/Transforms/Shapes/explain-shapes.mlir`.
  }];
  let options = [
    Option<"output", "output", "std::string", "\"-\"",
           "The file for the report; by default, standard output">,
    Option<"pipeline", "pipeline", "std::string", "\"dyn-simplify\"",
           "The passes that simplify the copy">
  ];
}

#endif // DYNTENSOR_TRANSFORMS_SHAPEPASSES_TD
