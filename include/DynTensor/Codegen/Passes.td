//===- Passes.td ----------------------------------------------------------===//
//
// Passes that turn linalg ops into vectorised, threaded kernels.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_CODEGEN_PASSES_TD
#define DYNTENSOR_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

class Codegen_TargetPass<string name, string op> : Pass<name, op> {
  let options = [
    Option<"features", "features", "std::string", [{"host"}],
           "LLVM's features of the target CPU, such as +avx2,+fma">
  ];
}

def FormKernelsPass : Pass<"dyn-form-kernels", "::mlir::func::FuncOp"> {
  let summary = "Brings linalg ops into the form that the kernel passes work on";
  let description = [{
    Each result of a linalg op on tensors becomes a kernel: a parallel
    `linalg.generic` without inputs, whose body reads with `tensor.extract` and
    reduces with `scf.for`.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def FuseKernelsPass : Pass<"dyn-fuse-kernels", "::mlir::func::FuncOp"> {
  let summary = "Computes elements where they are read, if that costs little";
  let description = [{
    Replaces reads of a kernel's result by its body. That one rewrite fuses
    elementwise chains, slices, gathers and transposes, the epilogues of
    contractions, and the row reductions of softmax and normalisations.
  }];
}

def RelaxEpiloguesPass : Pass<"dyn-relax-epilogues", "::mlir::func::FuncOp"> {
  let summary = "Makes the arithmetic that follows a contraction cheaper";
  let description = [{
    Constant divisors become factors, constant factors merge, and products fuse
    with sums. This changes rounding, so it is done only after products with the
    flag `arcp`, which no comparison, floor or cast can see.
  }];
}

def AssignLayoutsPass : Codegen_TargetPass<"dyn-assign-layouts", "::mlir::func::FuncOp"> {
  let summary = "Stores each result with the axis innermost that vectorises best";
  let description = [{
    Convolutions end up channels-last, and their readers follow. A copy is added
    where a result leaves the kernels, and where a contraction would otherwise
    gather the same elements many times.
  }];
}

def PackWeightsPass : Codegen_TargetPass<"dyn-pack-weights", "::mlir::func::FuncOp"> {
  let summary = "Stores constants in the order in which contractions read them";
  let description = [{
    A packed constant has one panel per register tile, padded with zeros.
  }];
}

def OutlineKernelsPass : Pass<"dyn-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Moves each kernel into a function on flat buffers, and launches it";
  let description = [{
    The function is one `scf.parallel`, with axes merged where all reads allow.
    Kernels that pass rows from one to the next, such as an attention or a
    depthwise and a pointwise convolution, share a function that runs them on one
    band of rows at a time.

    Identical functions are merged, since tensors and sizes are arguments.
  }];
  let dependentDialects = [
    "::mlir::dynrt::RTDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def VectorizeKernelsPass : Codegen_TargetPass<"dyn-vectorize-kernels", "::mlir::func::FuncOp"> {
  let summary = "Replaces the loop of a kernel function by tasks and vector tiles";
  let description = [{
    Contractions keep a tile of rows by vectors in registers, and apply their
    epilogue before the only store. A reduction along the innermost axis runs
    across the lanes itself.
  }];
  let dependentDialects = ["::mlir::vector::VectorDialect"];
}

def CheckBoundsPass : Pass<"dyn-check-bounds", "::mlir::ModuleOp"> {
  let summary = "Makes vectorised kernels trap on an access outside their tensors";
  let description = [{
    No input can cause such an access, so this is for testing the compiler.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::vector::VectorDialect"
  ];
}

def ExpandMathPass : Pass<"dyn-expand-math", "::mlir::func::FuncOp"> {
  let summary = "Replaces f32 transcendental functions by polynomials";
  let description = [{
    Only functions whose polynomial is accurate for all arguments are replaced.
    The rest end up as calls to the C library.

    A minimum or maximum that may be reassociated still keeps NaN, but no longer
    orders the two zeros.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

#endif // DYNTENSOR_CODEGEN_PASSES_TD
