//===- InferPurity.cpp ----------------------------------------------------===//
//
// Records the purity of functions, and marks the calls that are pure.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Purity.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_INFERPURITYPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static LogicalResult checkDeclaration(FunctionOpInterface function,
                                      PurityAnalysis &analysis) {
  Effect effect = analysis.getBodySummary(function).getWorstEffect();
  if (effect.purity != Purity::Impure ||
      getDeclaredPurity(function) != Purity::Pure ||
      function->hasAttr(kForcePureAttrName))
    return success();
  InFlightDiagnostic diagnostic = emitError(function.getLoc())
                                  << "@" << function.getName()
                                  << " is declared pure, but is impure";
  diagnostic.attachNote(effect.op->getLoc()) << analysis.describe(effect);
  analysis.explain(effect, diagnostic);
  diagnostic.attachNote()
      << "to fix this, remove the declaration, or mark the function "
         "`dyn.force_pure` if its effects may be dropped or merged";
  return diagnostic;
}

static void recordAccesses(Operation *function, StringRef name,
                           ArrayRef<Effect> accesses) {
  SmallVector<int64_t> positions;
  for (auto [position, access] : llvm::enumerate(accesses))
    if (access)
      positions.push_back(static_cast<int64_t>(position));
  if (positions.empty())
    function->removeDiscardableAttr(name);
  else
    function->setDiscardableAttr(
        name, DenseI64ArrayAttr::get(function->getContext(), positions));
}

static void recordSummary(FunctionOpInterface function,
                          const EffectSummary &summary) {
  if (getDeclaredPurity(function))
    return;
  MLIRContext *context = function.getContext();
  function->setDiscardableAttr(kPurityAttrName,
                               PurityAttr::get(context, summary.getPurity()));
  function->setDiscardableAttr(kInferredAttrName, UnitAttr::get(context));
  recordAccesses(function, kReadsAttrName, summary.reads);
  recordAccesses(function, kWritesAttrName, summary.writes);
}

static PureCallAttr describePureCall(Operation *call,
                                     PurityAnalysis &analysis) {
  FunctionOpInterface callee = analysis.getCallee(call);
  SmallVector<int64_t> fresh;
  bool mayAllocate = false;
  for (OpResult result : call->getOpResults()) {
    if (!mayBeReference(result.getType()))
      continue;
    Origin origin;
    origin.isUnknown = true;
    if (callee)
      origin = analysis.getSummary(callee).results[result.getResultNumber()];
    if (origin.isFresh && !origin.isUnknown && !origin.isGlobal &&
        !origin.isConstant && origin.arguments.none())
      fresh.push_back(result.getResultNumber());
    else
      mayAllocate |= origin.isFresh || (origin.isUnknown &&
                                        isa<BaseMemRefType>(result.getType()));
  }
  MLIRContext *context = call->getContext();
  return PureCallAttr::get(
      context, analysis.alwaysReturns(call),
      fresh.empty() ? nullptr : DenseI64ArrayAttr::get(context, fresh),
      mayAllocate, countMemRefs(call));
}

/// Inlining would drop an override, and bare the effects that it hides.
static void keepOverride(Operation *op) {
  if (!op->hasAttr(kForcePureAttrName))
    return;
  if (auto function = dyn_cast<func::FuncOp>(op);
      function && !function.isExternal())
    function.setNoInline(true);
  else if (auto call = dyn_cast<func::CallOp>(op))
    call.setNoInline(true);
}

namespace {
struct InferPurityPass final : dyn::impl::InferPurityPassBase<InferPurityPass> {
  using Base::Base;

  void runOnOperation() override {
    PurityAnalysis analysis(getOperation(), assertsAreChecks);
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      keepOverride(op);
      if (auto function = dyn_cast<FunctionOpInterface>(op)) {
        if (failed(checkDeclaration(function, analysis)))
          signalPassFailure();
        recordSummary(function, analysis.getSummary(function));
      } else if (isCall(op) && isa<MemoryEffectOpInterface>(op)) {
        if (analysis.getWorstEffect(op) || analysis.mustStay(op))
          op->removeDiscardableAttr(kPureCallAttrName);
        else
          op->setDiscardableAttr(kPureCallAttrName,
                                 describePureCall(op, analysis));
      }
    });
  }
};
} // namespace
