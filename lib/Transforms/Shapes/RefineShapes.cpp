//===- RefineShapes.cpp ---------------------------------------------------===//
//
// Alternates patterns with the dimension analysis, and carries static sizes
// across calls.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Refinement.h"

#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Transforms/CleanUp.h"
#include "DynTensor/Transforms/Passes.h"
#include "DynTensor/Transforms/Shapes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_REFINESHAPESPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Two or three rounds are usual. The limit guards against a pattern of another
/// dialect that undoes an edit; every intermediate state is valid.
static constexpr unsigned kMaxRounds = 32;

ShapeRefiner::ShapeRefiner(MLIRContext *context) {
  RewritePatternSet set(context);
  populateFoldPattern(set);
  populateCleanUpPatterns(set);
  populateDynamicToStaticPatterns(set);
  patterns = std::move(set);
}

void ShapeRefiner::refine(func::FuncOp function,
                          CallSummaries &summaries) const {
  bool changed = true;
  for (unsigned round = 0; changed && round < kMaxRounds; ++round) {
    bool converged = succeeded(
        applyPatternsGreedily(function, patterns, getCleanUpConfig()));
    bool merged = mergeEqualOps(function);
    changed = applyFacts(function, summaries) || merged || !converged;
  }
}

//===----------------------------------------------------------------------===//
// Signatures
//===----------------------------------------------------------------------===//

using CallMap = DenseMap<StringAttr, SmallVector<func::CallOp>>;

static void collectCalls(func::FuncOp caller, CallMap &calls) {
  caller.walk([&](func::CallOp call) {
    calls[call.getCalleeAttr().getAttr()].push_back(call);
  });
}

DenseSet<Operation *> dyn::findPinnedFunctions(ModuleOp module,
                                               ArrayRef<func::FuncOp> order) {
  DenseMap<Operation *, size_t> positions;
  DenseSet<Operation *> pinned;
  auto uses = SymbolTable::getSymbolUses(&module.getBodyRegion());
  for (auto [position, function] : llvm::enumerate(order)) {
    positions[function] = position;
    if (!uses || !func::FuncOp(function).isPrivate())
      pinned.insert(function);
  }
  if (!uses)
    return pinned;
  SymbolTable symbols(module);
  for (const SymbolTable::SymbolUse &use : *uses) {
    Operation *callee = symbols.lookup(use.getSymbolRef().getRootReference());
    Operation *caller = module.getBody()->findAncestorOpInBlock(*use.getUser());
    if (!isa<func::CallOp>(use.getUser()) ||
        positions.lookup(caller) <= positions.lookup(callee))
      pinned.insert(callee);
  }
  return pinned;
}

static void updateFunctionType(func::FuncOp function, TypeRange results) {
  function.setFunctionType(FunctionType::get(
      function.getContext(), function.front().getArgumentTypes(), results));
}

/// Returns `value` as it was before a cast hid its rank or some of its sizes.
static Value skipErasingCast(Value value) {
  auto cast = value.getDefiningOp<tensor::CastOp>();
  if (!cast ||
      joinTypes(cast.getSource().getType(), cast.getType()) != cast.getType())
    return value;
  return cast.getSource();
}

/// Returns the type of `value` with the sizes that are constant in `sizes`.
static Type getResultType(Value value, ArrayRef<ExportedSize> sizes) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return skipErasingCast(value).getType();
  SmallVector<int64_t> shape(type.getShape());
  for (auto [size, known] : llvm::zip_equal(shape, sizes))
    if (Size exact = known.range.getExact();
        exact && ShapedType::isDynamic(size))
      size = getTensorType(exact, type.getElementType()).getDimSize(0);
  return type.clone(shape);
}

/// Gives `function` and its calls the result types that its summary proves.
/// Returns true if that gains anything.
static bool refineResults(func::FuncOp function, ArrayRef<func::CallOp> calls,
                          ArrayRef<ExportedSize> summary) {
  Operation *terminator = &function.front().back();
  if (!function.getBody().hasOneBlock() || !isa<func::ReturnOp>(terminator))
    return false;
  IRRewriter rewriter(terminator);
  for (OpOperand &operand : terminator->getOpOperands()) {
    size_t count = getNumSizes(operand.get().getType());
    Type type = getResultType(operand.get(), summary.take_front(count));
    summary = summary.drop_front(count);
    rewriter.setInsertionPoint(terminator);
    operand.set(castTo(rewriter, terminator->getLoc(), operand.get(), type));
    for (func::CallOp call : calls)
      refineType(rewriter, call.getResult(operand.getOperandNumber()), type);
  }
  FunctionType original = function.getFunctionType();
  updateFunctionType(function, terminator->getOperandTypes());
  return function.getFunctionType() != original;
}

/// Gives `argument` the sizes, or the constant, that all calls pass. Returns
/// true if that gains anything.
static bool refineArgument(BlockArgument argument,
                           ArrayRef<func::CallOp> calls) {
  IRRewriter rewriter(argument.getContext());
  unsigned index = argument.getArgNumber();
  auto passed = llvm::map_to_vector(calls, [&](func::CallOp call) {
    return skipErasingCast(call.getOperand(index));
  });

  Type type = argument.getType();
  if (isa<RankedTensorType>(type)) {
    type = passed.front().getType();
    for (Value value : passed)
      type = joinTypes(type, value.getType());
  }
  if (type != argument.getType()) {
    refineType(rewriter, argument, type);
    for (auto [call, value] : llvm::zip_equal(calls, passed)) {
      rewriter.setInsertionPoint(call);
      call->setOperand(index, castTo(rewriter, call->getLoc(), value, type));
    }
    return true;
  }

  auto constants = llvm::map_to_vector(passed, [](Value value) {
    Attribute constant;
    return matchPattern(value, m_Constant(&constant)) ? constant : nullptr;
  });
  if (argument.use_empty() || !constants.front() || !llvm::all_equal(constants))
    return false;
  rewriter.setInsertionPointToStart(argument.getOwner());
  Operation *constant = rewriter.clone(*passed.front().getDefiningOp());
  rewriter.replaceAllUsesWith(argument, castTo(rewriter, argument.getLoc(),
                                               constant->getResult(0), type));
  return true;
}

static bool refineArguments(func::FuncOp function,
                            ArrayRef<func::CallOp> calls) {
  if (calls.empty())
    return false;
  bool changed = false;
  for (BlockArgument argument : function.getArguments())
    changed |= refineArgument(argument, calls);
  updateFunctionType(function, function.getResultTypes());
  return changed;
}

/// Result sizes go up the calls in one sweep, and argument sizes down in
/// another, so that the rounds do not grow with the depth of the calls.
void ShapeRefiner::refine(ModuleOp module, func::FuncOp exposed) const {
  CallSummaries summaries;
  bool changed = true;
  for (unsigned round = 0; changed && round < kMaxRounds; ++round) {
    SmallVector<func::FuncOp> order = getFunctionsBottomUp(module);
    DenseSet<Operation *> pinned = findPinnedFunctions(module, order);
    pinned.erase(exposed);

    CallMap calls;
    for (func::FuncOp function : order)
      collectCalls(function, calls);
    for (func::FuncOp function : order) {
      StringAttr name = function.getNameAttr();
      refine(function, summaries);
      if (!pinned.contains(function) &&
          refineResults(function, calls[name], summaries.lookup(name)))
        refine(function, summaries);
    }

    changed = false;
    calls.clear();
    for (func::FuncOp function : llvm::reverse(order)) {
      if (!pinned.contains(function) &&
          refineArguments(function, calls[function.getNameAttr()])) {
        refine(function, summaries);
        changed = true;
      }
      collectCalls(function, calls);
    }
  }
}

namespace {
struct RefineShapesPass final
    : dyn::impl::RefineShapesPassBase<RefineShapesPass> {
  LogicalResult initialize(MLIRContext *context) override {
    refiner.emplace(context);
    return success();
  }

  void runOnOperation() override {
    auto function = dyn_cast<func::FuncOp>(getOperation());
    if (!function) {
      getOperation()->walk([&](ModuleOp module) { refiner->refine(module); });
    } else if (!function.isExternal()) {
      CallSummaries summaries;
      refiner->refine(function, summaries);
    }
  }

  std::optional<ShapeRefiner> refiner;
};
} // namespace
