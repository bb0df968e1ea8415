//===- EffectPasses.td ----------------------------------------------------===//
//
// Passes that lower what only hand-written programs hold: calls with effects,
// and upstream's ops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_CONVERSION_EFFECTPASSES_TD
#define DYNTENSOR_CONVERSION_EFFECTPASSES_TD

include "mlir/Pass/PassBase.td"

def DensifyConstantsPass : Pass<"dyn-densify-constants"> {
  let summary = "Replaces sparse and resource constants by dense ones";
  let description = [{
    Folds read only dense elements. A large resource stays, so that it can be freed.
  }];
}

def LowerCallsPass : Pass<"dyn-lower-calls", "::mlir::ModuleOp"> {
  let summary = "Lowers calls of kernels and of external functions";
  let description = [{
    A kernel call becomes a plain call on the tensors' buffers. An external
    function that `dyn.host_functions` names becomes a call of the host, and any
    other takes and returns memrefs in the place of tensors. Removes all
    attributes about purity, so every call that remains keeps its place.
  }];
  let dependentDialects = [
    "::mlir::dyn::DynDialect", "::mlir::dynrt::RTDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect"
  ];
}

def LowerUpstreamOpsPass : Pass<"dyn-lower-upstream-ops", "::mlir::func::FuncOp"> {
  let summary = "Checks and lowers the tensor, linalg and memref ops of hand-written programs";
  let description = [{
    Where upstream leaves an index out of bounds, a wrong size or a division by
    zero undefined, adds a check that ends the call with an error. Rewrites the
    tensor ops that later stages do not know, and rejects the rest by name. A
    linalg op whose body can fail or has effects becomes sequential loops.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::dyn::DynDialect", "::mlir::dynrt::RTDialect",
    "::mlir::index::IndexDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::vector::VectorDialect"
  ];
}

#endif // DYNTENSOR_CONVERSION_EFFECTPASSES_TD
