//===- Pipelines.h --------------------------------------------------------===//
//
// The named pipelines, and registration for tools and the plugin.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_COMPILER_PIPELINES_H
#define DYNTENSOR_COMPILER_PIPELINES_H

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassOptions.h"

namespace mlir::dyn {

/// `dyn-simplify`: all clean-ups from dyn to dyn.
void buildSimplifyPipeline(OpPassManager &manager);

struct ToLLVMOptions : PassPipelineOptions<ToLLVMOptions> {
  Option<std::string> features{
      *this, "features", llvm::cl::init("host"),
      llvm::cl::desc("LLVM's features of the target CPU, such as +avx2,+fma")};
  Option<bool> simplify{
      *this, "simplify", llvm::cl::init(true),
      llvm::cl::desc("Run the rewrites from dyn to dyn before lowering")};
  Option<bool> checkBounds{
      *this, "check-bounds", llvm::cl::init(false),
      llvm::cl::desc(
          "Trap if a kernel leaves its tensors, to test the compiler")};
  Option<bool> exactNonFinite{
      *this, "exact-nonfinite", llvm::cl::init(false),
      llvm::cl::desc(
          "Keep NaN and infinities where they are: use neither Winograd's "
          "algorithm, nor dyn.attention for one that is spelled out")};
  Option<bool> bf16{
      *this, "bf16", llvm::cl::init(false),
      llvm::cl::desc("Multiply by weights in bfloat16, if the target can")};
  Option<bool> profile{*this, "profile", llvm::cl::init(false),
                       llvm::cl::desc("Report the time of each kernel")};
  Option<bool> freeWeights{
      *this, "free-weights", llvm::cl::init(false),
      llvm::cl::desc("Free replaced resources, which no other module may use")};
};

/// `dyn-to-kernels`: the start of `dyn-to-llvm`, until each kernel has its
/// schedule. The result may be edited, and is an input for `dyn-to-llvm`.
void buildToKernelsPipeline(OpPassManager &manager,
                            const ToLLVMOptions &options);

/// `dyn-to-llvm`: simplifies, and then lowers to the LLVM dialect.
void buildToLLVMPipeline(OpPassManager &manager, const ToLLVMOptions &options);

struct ToUpstreamOptions : PassPipelineOptions<ToUpstreamOptions> {
  Option<bool> checks{*this, "checks", llvm::cl::init(true),
                      llvm::cl::desc("Keep the run-time checks, as cf.assert")};
};

/// `dyn-to-upstream`: lowers to dialects that any MLIR tool knows.
void buildToUpstreamPipeline(OpPassManager &manager,
                             const ToUpstreamOptions &options);

/// Adds DynTensor's dialects, and the upstream ones that its input may use.
void registerDialects(DialectRegistry &registry);
/// Registers DynTensor's passes and pipelines by name.
void registerPasses();

} // namespace mlir::dyn

#endif // DYNTENSOR_COMPILER_PIPELINES_H
