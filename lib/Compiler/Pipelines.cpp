//===- Pipelines.cpp ------------------------------------------------------===//
//
// The named pipelines, and registration for tools and the plugin.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Compiler/Pipelines.h"

#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "DynTensor/Transforms/Passes.h"
#include "Stages/Stages.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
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
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::dyn;

void dyn::addCleanUp(OpPassManager &manager) {
  // That pattern takes a carried tensor to keep the shape that it starts with.
  std::string unsound = "(anonymous namespace)::ForOpTensorCastFolder";
  manager.addPass(createCanonicalizerPass(
      GreedyRewriteConfig().setUseTopDownTraversal(), unsound));
  manager.addPass(createCSEPass());
}

static void addKernelFormation(OpPassManager &functions,
                               const std::string &features) {
  functions.addPass(createConvertDynToLinalgPass());
  functions.addPass(createFormKernelsPass());
  addCleanUp(functions);
  functions.addPass(createFuseKernelsPass());
  addCleanUp(functions);
  functions.addPass(createRelaxEpiloguesPass());
  functions.addPass(createAssignLayoutsPass({features}));
  functions.addPass(createPackWeightsPass({features}));
  functions.addPass(createCSEPass());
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
  functions.addPass(createSCFToControlFlowPass());
}

void dyn::buildToLLVMPipeline(OpPassManager &manager,
                              const ToLLVMOptions &options) {
  addPurityInference(manager);
  if (options.simplify) {
    buildSimplifyPipeline(manager);
    manager.addPass(createFoldWeightsPass());
    addLoopOptimizations(manager);
    manager.addNestedPass<func::FuncOp>(createVersionLoopsPass());
    if (!options.exactNonFinite)
      manager.addPass(createSelectWinogradPass());
  }
  addEffectLowering(manager);
  addKernelFormation(manager.nest<func::FuncOp>(), options.features);
  manager.addPass(createOutlineKernelsPass());
  if (options.profile)
    manager.addPass(createProfilePass());
  OpPassManager &functions = manager.nest<func::FuncOp>();
  functions.addPass(createCSEPass());
  functions.addPass(createVectorizeKernelsPass({options.features}));
  if (options.checkBounds)
    manager.addPass(createCheckBoundsPass());
  addLoopLowering(manager.nest<func::FuncOp>());
  manager.addPass(createConvertRuntimeToLLVMPass());
  manager.addPass(createReconcileUnrealizedCastsPass());
}

void dyn::registerDialects(DialectRegistry &registry) {
  registry
      .insert<DynDialect, dynrt::RTDialect, affine::AffineDialect,
              arith::ArithDialect, cf::ControlFlowDialect, func::FuncDialect,
              index::IndexDialect, linalg::LinalgDialect, LLVM::LLVMDialect,
              math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
              tensor::TensorDialect, ub::UBDialect, vector::VectorDialect>();
  func::registerInlinerExtension(registry);
}

void dyn::registerPasses() {
  registerDynTransformsPasses();
  registerDynConversionPasses();
  registerDynCodegenPasses();
  PassPipelineRegistration<>("dyn-simplify",
                             "Runs all clean-ups from dyn to dyn",
                             buildSimplifyPipeline);
  PassPipelineRegistration<ToLLVMOptions>(
      "dyn-to-llvm", "Simplifies, and then lowers to the LLVM dialect",
      buildToLLVMPipeline);
}
