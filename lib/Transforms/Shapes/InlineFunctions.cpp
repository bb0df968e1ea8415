//===- InlineFunctions.cpp ------------------------------------------------===//
//
// Inlines private functions that are small or called once. Upstream's inliner
// takes time quadratic in the depth of the calls, and runs the canonicalizer
// with its faulty patterns.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Refinement.h"

#include "DynTensor/Dialect/Dyn/Effects.h"
#include "DynTensor/Transforms/Passes.h"
#include "DynTensor/Transforms/Shapes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/InliningUtils.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_INLINEFUNCTIONSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// The most ops of a function that is copied into several callers.
static constexpr size_t kMaxCopiedOps = 64;

namespace {
class FunctionInliner {
public:
  explicit FunctionInliner(ModuleOp module)
      : symbols(module), legality(module.getContext()),
        order(getFunctionsBottomUp(module)),
        pinned(findPinnedFunctions(module, order)) {}

  bool run();

private:
  func::FuncOp getCallee(func::CallOp call) const {
    return symbols.lookup<func::FuncOp>(call.getCalleeAttr().getAttr());
  }
  std::optional<size_t> measure(func::FuncOp function) const;
  void copySmallCallees(func::FuncOp caller);
  void moveSingleCallees(func::FuncOp caller);
  void eraseUnusedCallees();

  SymbolTable symbols;
  InlinerInterface legality;
  SmallVector<func::FuncOp> order;
  DenseSet<Operation *> pinned;
  /// The number of ops of each function that may be inlined.
  DenseMap<Operation *, size_t> sizes;
  DenseMap<Operation *, size_t> callCounts;
  DenseSet<Operation *> inlined;
};
} // namespace

static SmallVector<func::CallOp> getCalls(func::FuncOp function) {
  SmallVector<func::CallOp> calls;
  function.walk([&](func::CallOp call) { calls.push_back(call); });
  return calls;
}

/// Other regions put conditions on their ops, as dataflow blocks do.
static bool canInlineAt(func::CallOp call) {
  Operation *parent = call->getParentOp();
  while (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(parent))
    parent = parent->getParentOp();
  return isa<func::FuncOp>(parent) && !call.getNoInline() &&
         !call->hasAttr(kForcePureAttrName);
}

/// Returns the number of ops, or nothing if the function must not be inlined.
std::optional<size_t> FunctionInliner::measure(func::FuncOp function) const {
  bool declaresPurity = function->hasAttr(kForcePureAttrName) ||
                        (function->hasAttr(kPurityAttrName) &&
                         !function->hasAttr(kInferredAttrName));
  Region &body = function.getBody();
  if (!body.hasOneBlock() || function.getNoInline() || declaresPurity ||
      isReplaceable(function) || !isa<func::ReturnOp>(body.front().back()))
    return std::nullopt;
  size_t count = 0;
  IRMapping mapping;
  WalkResult result = body.walk([&](Operation *op) {
    ++count;
    // In a loop, stack allocations would pile up. Affine ops depend on what is
    // at the top of their function.
    bool isLegal =
        !isa<memref::AllocaOp>(op) &&
        op->getName().getDialectNamespace() != "affine" &&
        (isa<func::CallOp, func::CallIndirectOp, func::ConstantOp,
             func::ReturnOp>(op) ||
         legality.isLegalToInline(op, &body, /*wouldBeCloned=*/true, mapping));
    return isLegal ? WalkResult::advance() : WalkResult::interrupt();
  });
  return result.wasInterrupted() ? std::nullopt : std::optional(count);
}

void FunctionInliner::copySmallCallees(func::FuncOp caller) {
  for (func::CallOp call : getCalls(caller)) {
    func::FuncOp callee = getCallee(call);
    auto size = sizes.find(callee);
    // Nothing is lost by dropping a call of an empty function, even a public
    // one.
    if (size == sizes.end() || !canInlineAt(call) ||
        size->second > (callee.isPrivate() ? kMaxCopiedOps : 1))
      continue;
    IRRewriter rewriter(call);
    IRMapping mapping;
    mapping.map(callee.getArguments(), call.getOperands());
    for (Operation &op : callee.front().without_terminator())
      rewriter.clone(op, mapping);
    rewriter.replaceOp(call,
                       llvm::map_to_vector(callee.front().back().getOperands(),
                                           [&](Value result) {
                                             return mapping.lookup(result);
                                           }));
    inlined.insert(callee);
  }
}

/// Callers go first, so that each op moves once.
void FunctionInliner::moveSingleCallees(func::FuncOp caller) {
  SmallVector<func::CallOp> calls = getCalls(caller);
  while (!calls.empty()) {
    func::CallOp call = calls.pop_back_val();
    func::FuncOp callee = getCallee(call);
    if (callCounts.lookup(callee) != 1 || pinned.contains(callee) ||
        !sizes.contains(callee) || !canInlineAt(call))
      continue;
    calls.append(getCalls(callee));
    IRRewriter rewriter(call);
    Operation *terminator = &callee.front().back();
    rewriter.inlineBlockBefore(&callee.front(), call, call.getOperands());
    rewriter.replaceOp(call, terminator->getOperands());
    rewriter.eraseOp(terminator);
    callCounts[callee] = 0;
    inlined.insert(callee);
  }
}

/// Erases the functions that inlining left without calls, and counts the calls
/// of the others.
void FunctionInliner::eraseUnusedCallees() {
  callCounts.clear();
  for (func::FuncOp &function : llvm::reverse(order)) {
    if (inlined.contains(function) && !pinned.contains(function) &&
        !callCounts.contains(function)) {
      symbols.erase(std::exchange(function, nullptr));
      continue;
    }
    for (func::CallOp call : getCalls(function))
      ++callCounts[getCallee(call)];
  }
  llvm::erase(order, nullptr);
}

bool FunctionInliner::run() {
  // A function that is called before it is finished is recursive.
  DenseSet<Operation *> called;
  for (func::FuncOp function : order) {
    for (func::CallOp call : getCalls(function))
      called.insert(getCallee(call));
    copySmallCallees(function);
    if (std::optional<size_t> size = measure(function);
        size && !called.contains(function))
      sizes[function] = *size;
  }
  eraseUnusedCallees();
  for (func::FuncOp function : llvm::reverse(order))
    moveSingleCallees(function);
  eraseUnusedCallees();
  return !inlined.empty();
}

bool dyn::inlineFunctions(ModuleOp module) {
  return FunctionInliner(module).run();
}

namespace {
struct InlineFunctionsPass final
    : dyn::impl::InlineFunctionsPassBase<InlineFunctionsPass> {
  void runOnOperation() override {
    bool changed = false;
    getOperation()->walk(
        [&](ModuleOp module) { changed |= inlineFunctions(module); });
    if (!changed)
      markAllAnalysesPreserved();
  }
};
} // namespace
