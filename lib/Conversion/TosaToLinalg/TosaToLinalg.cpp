//===- TosaToLinalg.cpp ---------------------------------------------------===//
//
// Lowers TOSA with upstream's passes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "DynTensor/Conversion/Passes.h"
#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_CONVERTTOSATOLINALGPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static bool isTosa(Operation *op) {
  return isa_and_present<tosa::TosaDialect>(op->getDialect());
}

static bool holdsTosa(Operation *root) {
  return root
      ->walk([](Operation *op) { return WalkResult(success(!isTosa(op))); })
      .wasInterrupted();
}

/// Upstream's own pipeline also runs the canonicalizer, which is not safe on
/// every loop, and leaves control flow, constants and reshapes.
static OpPassManager buildPipeline() {
  OpPassManager passes(func::FuncOp::getOperationName());
  passes.addPass(createTosaToSCFPass());
  passes.addPass(tosa::createTosaOptionalDecompositionsPass());
  passes.addPass(tosa::createTosaToLinalgNamed());
  passes.addPass(tosa::createTosaToLinalg());
  TosaToArithPassOptions arithmetic;
  arithmetic.includeApplyRescale = true;
  passes.addPass(createTosaToArithPass(arithmetic));
  passes.addPass(createTosaToTensorPass());
  return passes;
}

static WalkResult refuseLeftover(Operation *op) {
  if (!isTosa(op))
    return WalkResult::advance();
  if (!isOpTriviallyDead(op))
    return op->emitOpError("has no lowering to linalg");
  op->erase();
  return WalkResult::advance();
}

namespace {
struct ConvertTosaToLinalgPass final
    : dyn::impl::ConvertTosaToLinalgPassBase<ConvertTosaToLinalgPass> {
  void runOnOperation() override {
    OpPassManager passes = buildPipeline();
    WalkResult walk = getOperation().walk([&](func::FuncOp function) {
      if (!holdsTosa(function))
        return WalkResult::advance();
      if (failed(runPipeline(passes, function)))
        return WalkResult::interrupt();
      return function.walk<WalkOrder::PostOrder, ReverseIterator>(
          refuseLeftover);
    });
    if (walk.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
