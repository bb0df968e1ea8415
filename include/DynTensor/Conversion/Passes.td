//===- Passes.td ----------------------------------------------------------===//
//
// Passes that take dyn programs towards LLVM.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_CONVERSION_PASSES_TD
#define DYNTENSOR_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def EmitEntryPointPass : Pass<"dyn-emit-entry-point", "::mlir::ModuleOp"> {
  let summary = "Adds the function and the signature that the runtime calls";
  let description = [{
    The model is the function `@main`, or else the only public one. Its
    arguments and results are tensors, arrays or scalars, named by `dyn.name`
    or else `arg0`, `result0` and so on. All other functions become private.

    An array with `dyn.optional = "tensor"` or `"sequence"`, and the `i1` after
    it that says whether it is present, are one optional value to callers.
  }];
  let options = [
    Option<"shapeFunction", "shape-function", "std::string", /*default=*/"",
           "The function that computes the shapes of the model's results">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::dynrt::RTDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ConvertDynToLinalgPass : Pass<"dyn-convert-to-linalg"> {
  let summary = "Lowers dyn ops to linalg, checks and runtime calls";
  let description = [{
    Each op becomes the checks of its shape function that the earlier ones do
    not imply, followed by code that cannot fail. Sizes that are provably equal
    become one SSA value.

    Products and convolutions become structured ops. Padding, and a broadcast
    that is decided at run time, are ops in front of them.

    A kernel relies on the checks before it, so no later pass may hoist one.
  }];
  let options = [
    Option<"targetsKernels", "for-kernels", "bool", "false",
           "Use the kernel dialect for what linalg cannot say: attention as one "
           "op, and the leave to quantise a factor">
  ];
  let dependentDialects = [
    "::mlir::dyn::DynDialect", "::mlir::dyn::kernel::KernelDialect",
    "::mlir::dynrt::RTDialect", "::mlir::linalg::LinalgDialect"
  ];
}

def ConvertRuntimeToLLVMPass : Pass<"dyn-convert-runtime-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lowers tensors, dynrt ops and all that remains to the LLVM dialect";
  let description = [{
    A tensor becomes `!llvm.struct<(ptr, ptr, array<rank x i64>)>`: its buffer,
    its first element and its sizes. Arrays and unranked tensors become
    pointers. Any op that is left over is an error.
  }];
  let dependentDialects = [
    "::mlir::dynrt::RTDialect", "::mlir::LLVM::LLVMDialect"
  ];
}

include "DynTensor/Conversion/EffectPasses.td"
include "DynTensor/Conversion/UpstreamPasses.td"

#endif // DYNTENSOR_CONVERSION_PASSES_TD
