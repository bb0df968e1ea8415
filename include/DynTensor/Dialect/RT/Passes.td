//===- Passes.td ----------------------------------------------------------===//
//
// Passes that prepare the code around kernels for the runtime.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_RT_PASSES_TD
#define DYNTENSOR_DIALECT_RT_PASSES_TD

include "mlir/Pass/PassBase.td"

def InsertPollsPass : Pass<"dyn-insert-polls", "::mlir::func::FuncOp"> {
  let summary = "Lets the host stop loops and recursion";
  let description = [{
    Each step of a loop outside kernels asks whether the call is to stop; a loop
    of scalar code asks only now and then. Each call of a function asks too, and
    fails if the stack is nearly full.

    Example: `test/Dialect/RT/Transforms/insert-polls.mlir`.
  }];
  let dependentDialects = ["::mlir::dynrt::RTDialect"];
}

def PlaceResultsPass : Pass<"dyn-place-results", "::mlir::func::FuncOp"> {
  let summary = "Lets kernels write straight into what they extend, or into an output";
  let description = [{
    Where the result of a launch is appended, the room for it is made first and
    the kernel fills that. Where it is an output, the kernel fills the memory
    that the caller has lent for it, if any. Must come after all clean-ups, which
    would take the launch for free of effects, and before `dyn-count-references`.

    Example: `test/Dialect/RT/Transforms/place-results.mlir`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::dynrt::RTDialect"];
}

def ShareKernelsPass : Pass<"dyn-share-kernels", "::mlir::ModuleOp"> {
  let summary = "Makes one kernel of many that differ only in constant offsets";
  let description = [{
    Each step of an unrolled loop reads another slice of the same tensor. Where
    eight or more outlined kernels are the same but for such offsets, those
    become arguments of a single kernel. Sizes and strides stay constants.

    Example: `test/Conversion/share-kernels.mlir`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ProfilePass : Pass<"dyn-profile", "::mlir::ModuleOp"> {
  let summary = "Wraps kernels and library functions in calls that time them";
  let description = [{
    Each launch and runtime call reports its source nodes, its time, its
    floating-point operations and the size of its tensors. Runs on outlined
    kernels, before they are vectorised.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::dynrt::RTDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def CountReferencesPass : Pass<"dyn-count-references", "::mlir::func::FuncOp"> {
  let summary = "Frees each tensor and array after its last use";
  let description = [{
    Inserts `dynrt.retain` and `dynrt.release`. A use that consumes a value
    takes over its reference if it is the last one, so the runtime can update
    the value in place. Functions borrow their arguments. Needs structured
    control flow.
  }];
  let dependentDialects = ["::mlir::dynrt::RTDialect"];
}

#endif // DYNTENSOR_DIALECT_RT_PASSES_TD
