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
           "LLVM's features of the target CPU, such as +avx2,+fma, unless the module has a kernel.target">
  ];
}

def SetTargetPass : Codegen_TargetPass<"dyn-set-target", "::mlir::ModuleOp"> {
  let summary = "Describes the CPU in the module's `kernel.target`";
  let description = [{
    A module that has the attribute keeps it. An unknown feature is an error.

    Example: `test/Codegen/Schedule/target.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::kernel::KernelDialect"];
}

def VerifyStagePass : Pass<"dyn-verify-stage"> {
  let summary = "Names the ops that a stage of the lowering has left over";
  let description = [{
    After `linalg`, of `dyn` only constants and casts of arrays may be left.
    After `kernels` no linalg op on tensors may be either, and after `vectors` no
    op of the kernel dialect.
  }];
  let options = [
    Option<"stage", "stage", "std::string", [{"linalg"}], "linalg, kernels or vectors">
  ];
}

def FormKernelsPass : Pass<"dyn-form-kernels", "::mlir::func::FuncOp"> {
  let summary = "Brings linalg ops into the form that the kernel passes work on";
  let description = [{
    Each result of a linalg op on tensors becomes a `kernel.formula`. A sum of
    products becomes a `kernel.contract` in it, and any other reduction `scf.for`.

    Example: `test/Codegen/Fusion/form-kernels.mlir`.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::dyn::kernel::KernelDialect", "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def FuseKernelsPass : Pass<"dyn-fuse-kernels", "::mlir::func::FuncOp"> {
  let summary = "Computes elements where they are read, if that costs little";
  let description = [{
    Replaces reads of a kernel's result by its body. That one rewrite fuses
    elementwise chains, slices, gathers and transposes, the epilogues of
    contractions, and the row reductions of softmax and normalisations. The
    window of a pool or of a depthwise convolution also takes in the padding of
    its input, and its dequantisation.
  }];
}

def NarrowConversionsPass : Pass<"dyn-narrow-conversions", "::mlir::func::FuncOp"> {
  let summary = "Converts clamped floats to integers in lanes of 32 bits";
  let description = [{
    A cast saturates at 64 bits. Once fusion has put a clamp in front of it, as
    in every quantisation, that is needless. So is a test for NaN after a clamp
    from 0 on, and the way through an integer back to a float. No result changes.

    Example: `test/Codegen/Fusion/narrow-conversions.mlir`.
  }];
}

def FoldKernelsPass : Pass<"dyn-fold-kernels", "::mlir::func::FuncOp"> {
  let summary = "Computes kernels that read only constants";
  let description = [{
    The result must be a list, or at most twice as large as what it reads.

    Example: `test/Codegen/Fusion/fuse-decoding.mlir`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def FuseDecodingPass : Codegen_TargetPass<"dyn-fuse-decoding", "::mlir::func::FuncOp"> {
  let summary = "Has products decode their quantised weights in registers";
  let description = [{
    Applies to a constant matrix whose elements are computed from codes of 2, 4
    or 8 bits, with parameters for each block of 16 or more along the summed
    axis. The codes are packed into words, and are never stored any wider. A
    gather from the same matrix decodes only what it takes.

    A `kernel.quantizable` product with codes of 4 bits is computed in integers, if
    the target has a micro-kernel for bytes. Its other factor is rounded to 8 bits,
    with a scale for every 32 elements or fewer.

    Example: `test/Codegen/Fusion/fuse-decoding.mlir`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def RoundFactorsPass : Codegen_TargetPass<"dyn-round-factors", "::mlir::func::FuncOp"> {
  let summary = "Stores the factors of products with weights in bfloat16";
  let description = [{
    Does nothing unless the target has a micro-kernel for them. Sums stay in
    float32, and so does a contraction that is not `relaxed`. An attention is
    marked to round its factors itself.

    Example: `test/Codegen/Fusion/round-factors.mlir`.
  }];
}

def RelaxEpiloguesPass : Pass<"dyn-relax-epilogues", "::mlir::func::FuncOp"> {
  let summary = "Makes the arithmetic that follows a contraction cheaper";
  let description = [{
    Constant divisors become factors, constant factors merge, and products fuse
    with sums. This changes rounding, so it is done only after a `relaxed`
    contraction, which no comparison, floor or cast can see.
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

def ChooseSchedulesPass : Codegen_TargetPass<"dyn-choose-schedules", "::mlir::func::FuncOp"> {
  let summary = "Decides the tiles and tasks of each kernel";
  let description = [{
    Sets `kernel.schedule`, or an attention's `schedule`, and says in a remark why
    a kernel misses the fast path. A kernel that has a schedule keeps it, if it can run so, and is final:
    it is neither fused nor laid out anew.

    Example: `test/Codegen/Schedule/tiles.mlir`.
  }];
  let dependentDialects = ["::mlir::dyn::kernel::KernelDialect"];
}

def PackWeightsPass : Codegen_TargetPass<"dyn-pack-weights", "::mlir::func::FuncOp"> {
  let summary = "Stores operands in the order in which tiles read them";
  let description = [{
    A packed operand has one panel per column of tiles, padded with zeros. One
    that is not constant is packed on each run, if there are rows enough.

    Example: `test/Codegen/Layout/pack-weights.mlir`.
  }];
  let dependentDialects = [
    "::mlir::dyn::kernel::KernelDialect", "::mlir::scf::SCFDialect"
  ];
}

def OutlineKernelsPass : Pass<"dyn-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Moves each kernel into a function on flat buffers, and launches it";
  let description = [{
    The function is one `scf.parallel`, with axes merged where all reads allow.
    Kernels that pass rows from one to the next, such as a depthwise and a
    pointwise convolution, share a function that runs them on one band of rows at
    a time. A `kernel.attention` moves as it is, and gets its buffers.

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
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::dyn::kernel::KernelDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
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
    "::mlir::LLVM::LLVMDialect",
    "::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"
  ];
}

#endif // DYNTENSOR_CODEGEN_PASSES_TD
