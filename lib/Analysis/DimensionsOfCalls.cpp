//===- DimensionsOfCalls.cpp ----------------------------------------------===//
//
// Summarises functions for the dimension analysis of their callers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"

#include "DynTensor/Dialect/Dyn/Effects.h"

using namespace mlir;
using namespace mlir::dyn;

/// Formulas may double with each level of calls, so larger ones are dropped.
static constexpr size_t kMaxSummaryParts = 64;

void CallSummaries::add(func::ReturnOp op, DimensionAnalysis &analysis) {
  func::FuncOp function = op.getParentOp();
  if (!function.getBody().hasOneBlock() || isReplaceable(function))
    return;
  auto copy = [&](Size size) {
    if (!size || getParts(size).size() > kMaxSummaryParts)
      return Size();
    return substitute(size, algebra, [&](Size symbol) {
      return algebra.getSymbol(symbol->value, symbol->constant);
    });
  };
  SmallVector<ExportedSize> results = analysis.exportResults(op);
  for (ExportedSize &result : results) {
    result.range = {copy(result.range.least), copy(result.range.most)};
    // The summary outlives the sizes of the analysis.
    if (const SizeNode *&identity = result.identity.first)
      identity = algebra.getConstant(identity->id).getNode();
  }
  functions[function.getNameAttr()] = std::move(results);
}

ArrayRef<ExportedSize> CallSummaries::lookup(StringAttr function) const {
  auto found = functions.find(function);
  if (found == functions.end())
    return {};
  return found->second;
}

/// Returns the defined functions that `roots` reach, in post-order. Chains of
/// calls may be too deep to recurse along.
static SmallVector<func::FuncOp> sortBottomUp(Operation *module,
                                              ArrayRef<func::FuncOp> roots) {
  SymbolTable symbols(module);
  SmallVector<func::FuncOp> order;
  DenseSet<Operation *> entered;
  SmallVector<std::pair<func::FuncOp, bool>> stack;
  for (func::FuncOp root : llvm::reverse(roots))
    stack.emplace_back(root, false);
  while (!stack.empty()) {
    auto [function, isFinished] = stack.pop_back_val();
    if (isFinished) {
      order.push_back(function);
      continue;
    }
    if (!function || function.isExternal() || !entered.insert(function).second)
      continue;
    stack.emplace_back(function, true);
    function.walk([&](func::CallOp call) {
      stack.emplace_back(
          symbols.lookup<func::FuncOp>(call.getCalleeAttr().getAttr()), false);
    });
  }
  return order;
}

SmallVector<func::FuncOp> dyn::getFunctionsBottomUp(ModuleOp module) {
  return sortBottomUp(module, llvm::to_vector(module.getOps<func::FuncOp>()));
}

void dyn::summarizeCallees(func::FuncOp function, CallSummaries &summaries) {
  for (func::FuncOp callee : sortBottomUp(function->getParentOp(), function)) {
    if (callee == function)
      continue;
    ShapeContext context;
    DimensionAnalysis analysis(context, DimensionAnalysis::Checks::Dominating,
                               &summaries);
    analysis.walk(callee, [&](Operation *op) {
      if (auto returnOp = dyn_cast<func::ReturnOp>(op))
        summaries.add(returnOp, analysis);
    });
  }
}
