//===- Pipelines.cpp ------------------------------------------------------===//
//
// The named pipelines, and registration for tools and the plugin.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Compiler/Pipelines.h"

#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Codegen/Target.h"
#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/Dyn/Effects.h"
#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::dyn;

static void addCleanUp(OpPassManager &manager) {
  manager.addPass(createCleanUpPass());
}

static void addDetectionRewrites(OpPassManager &manager) {
  manager.addPass(createLimitSelectionsPass());
  manager.addPass(createLabelNMSPass());
  manager.addPass(createScatterRowsPass());
}

/// Each pass reaches a fixed point of its own, so a second round rarely changes
/// anything. Repeating until none does makes the pipeline idempotent.
void dyn::buildSimplifyPipeline(OpPassManager &manager) {
  manager.addPass(
      createCompositeFixedPointPass("DynSimplify", [](OpPassManager &round) {
        // Unused and repeated pure calls go before their bodies are inlined.
        round.addPass(createInferPurityPass());
        round.addPass(createRefineShapesPass());
        round.addPass(createWhileToForPass());
        round.addPass(createInferArrayTypesPass());
        round.addPass(createInlineFunctionsPass());
        round.addPass(createUnwrapConvolutionsPass());
        addDetectionRewrites(round);
      }));
}

static void addPurityInference(OpPassManager &manager) {
  manager.addPass(createDensifyConstantsPass());
  manager.addPass(createNormalizeUpstreamOpsPass());
  manager.addPass(createInferPurityPass());
  manager.addPass(createFlattenDataflowPass());
}

static void addLoopOptimizations(OpPassManager &manager) {
  manager.addPass(createCarryScalarsPass());
  addCleanUp(manager);
  manager.addPass(createHoistInvariantsPass());
  // A loop may turn out to count once its counter is a scalar and its bound is
  // outside.
  manager.addPass(createWhileToForPass());
  manager.addPass(createGrowInPlacePass());
  // The trip count is plain only until the loop is cut into chunks.
  manager.addPass(createReserveArraysPass());
  manager.addPass(createBatchProjectionsPass());
  manager.addPass(createFoldWeightsPass());
  addCleanUp(manager);
}

/// Lowers calls of kernels and of external functions.
static void addEffectLowering(OpPassManager &manager) {
  // LLVM has no power of integers, and takes only one i32 as a float's
  // exponent.
  manager.addPass(createConvertMathToFuncs());
  manager.addNestedPass<func::FuncOp>(createLowerUpstreamOpsPass());
  manager.addPass(createLowerCallsPass());
}

static void addKernelFormation(OpPassManager &functions, bool roundsFactors) {
  functions.addPass(createConvertDynToLinalgPass({/*targetsKernels=*/true}));
  functions.addPass(createVerifyStagePass({"linalg"}));
  functions.addPass(createFormKernelsPass());
  functions.addPass(createVerifyStagePass({"kernels"}));
  addCleanUp(functions);
  functions.addPass(createFuseKernelsPass());
  functions.addPass(createNarrowConversionsPass());
  addCleanUp(functions);
  if (roundsFactors)
    functions.addPass(createRoundFactorsPass());
  functions.addPass(createFoldKernelsPass());
  functions.addPass(createFuseDecodingPass());
  functions.addPass(createRelaxEpiloguesPass());
  functions.addPass(createAssignLayoutsPass());
  functions.addPass(createChooseSchedulesPass());
}

/// Decides when each launched kernel's result is allocated and freed.
static void addMemoryManagement(OpPassManager &functions) {
  functions.addPass(createInsertPollsPass());
  functions.addPass(createPlaceResultsPass());
  functions.addPass(createCountReferencesPass());
}

/// Lowers to the ops that have a direct counterpart in the LLVM dialect.
static void addLoopLowering(OpPassManager &functions) {
  functions.addPass(createExpandMathPass());
  functions.addPass(createConvertLinalgToLoopsPass());
  functions.addPass(createConvertVectorToSCFPass());
  functions.addPass(memref::createExpandStridedMetadataPass());
  functions.addPass(createLowerAffinePass());
  addCleanUp(functions);
  arith::ArithExpandOpsPassOptions expansions;
  expansions.includeBf16 = true;
  functions.addPass(arith::createArithExpandOpsPass(expansions));
  addMemoryManagement(functions);
  // To roll back, it would record the rest of a block at each branch.
  functions.addPass(
      createSCFToControlFlowPass({/*allowPatternRollback=*/false}));
}

static void addWeightRelease(OpPassManager &manager,
                             const ToLLVMOptions &options) {
  if (options.freeWeights)
    manager.addPass(createFreeWeightsPass());
}

void dyn::buildToKernelsPipeline(OpPassManager &manager,
                                 const ToLLVMOptions &options) {
  bool roundsFactors =
      options.bf16 && Target::fromFeatures(options.features).multipliesBF16();
  manager.addPass(createSetTargetPass({options.features}));
  manager.addPass(createConvertTosaToLinalgPass());
  addPurityInference(manager);
  if (options.simplify) {
    manager.addPass(createConvertUpstreamToDynPass());
    buildSimplifyPipeline(manager);
    manager.addPass(createNarrowProductsPass());
    if (!options.exactNonFinite)
      manager.addPass(createRecognizeAttentionPass());
    manager.addPass(createDeferSoftmaxPass());
    manager.addPass(createFoldWeightsPass());
    addLoopOptimizations(manager);
    manager.addNestedPass<func::FuncOp>(createVersionLoopsPass());
    // Winograd's transforms would magnify the rounding of bfloat16.
    if (!options.exactNonFinite && !roundsFactors)
      manager.addPass(createSelectWinogradPass());
  }
  addEffectLowering(manager);
  if (options.simplify)
    manager.addPass(createGrowStatePass());
  addWeightRelease(manager, options);
  addKernelFormation(manager.nest<func::FuncOp>(), roundsFactors);
}

void dyn::buildToLLVMPipeline(OpPassManager &manager,
                              const ToLLVMOptions &options) {
  buildToKernelsPipeline(manager, options);
  OpPassManager &packing = manager.nest<func::FuncOp>();
  packing.addPass(createPackWeightsPass());
  packing.addPass(createMergeEqualOpsPass());
  addWeightRelease(manager, options);
  manager.addPass(createOutlineKernelsPass());
  manager.addPass(createShareKernelsPass());
  if (options.profile)
    manager.addPass(createProfilePass());
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createCSEPass());
  functions.addPass(createVectorizeKernelsPass());
  functions.addPass(createVerifyStagePass({"vectors"}));
  if (options.checkBounds)
    manager.addPass(createCheckBoundsPass());
  addLoopLowering(manager.nest<func::FuncOp>());
  manager.addPass(createConvertRuntimeToLLVMPass());
  manager.addPass(createReconcileUnrealizedCastsPass());
}

void dyn::buildToUpstreamPipeline(OpPassManager &manager,
                                  const ToUpstreamOptions &options) {
  manager.addPass(createDensifyConstantsPass());
  manager.addPass(createFlattenDataflowPass());
  manager.addPass(createGuardLoopsPass());
  manager.addPass(createConvertDynToLinalgPass());
  manager.addPass(createConvertRuntimeToUpstreamPass({options.checks}));
  addCleanUp(manager);
  manager.addPass(createNameLinalgOpsPass());
}

void dyn::registerDialects(DialectRegistry &registry) {
  registry
      .insert<DynDialect, kernel::KernelDialect, dynrt::RTDialect,
              affine::AffineDialect, arith::ArithDialect,
              cf::ControlFlowDialect, func::FuncDialect, index::IndexDialect,
              linalg::LinalgDialect, LLVM::LLVMDialect, math::MathDialect,
              memref::MemRefDialect, scf::SCFDialect, tensor::TensorDialect,
              ub::UBDialect, vector::VectorDialect>();
  registry.insert<ml_program::MLProgramDialect, tosa::TosaDialect>();
  func::registerInlinerExtension(registry);
  registry.addExtension(+[](MLIRContext *context, LLVM::LLVMDialect *) {
    attachCallEffects<LLVM::CallOp>(*context);
  });
}

void dyn::registerPasses() {
  registerDynTransformsPasses();
  registerDynConversionPasses();
  registerDynCodegenPasses();
  PassPipelineRegistration<>("dyn-simplify",
                             "Runs all clean-ups from dyn to dyn",
                             buildSimplifyPipeline);
  PassPipelineRegistration<ToLLVMOptions>(
      "dyn-to-kernels", "Runs dyn-to-llvm until each kernel has its schedule",
      buildToKernelsPipeline);
  PassPipelineRegistration<ToLLVMOptions>(
      "dyn-to-llvm", "Simplifies, and then lowers to the LLVM dialect",
      buildToLLVMPipeline);
  PassPipelineRegistration<ToUpstreamOptions>(
      "dyn-to-upstream", "Lowers to dialects that any MLIR tool knows",
      buildToUpstreamPipeline);
}
