//===- Dimensions.h -------------------------------------------------------===//
//
// Facts about sizes, through branches, loops and calls.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_ANALYSIS_DIMENSIONS_H
#define DYNTENSOR_ANALYSIS_DIMENSIONS_H

#include "DynTensor/Analysis/SizeFormulas.h"
#include "DynTensor/Dialect/Dyn/ShapeInference.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <list>

namespace mlir::dyn {

class CallSummaries;

/// What is known of a size outside the region or function that computes it.
struct ExportedSize {
  SymbolicRange range;
  /// Sizes of one identity are equal, even if their range leaves them open.
  std::pair<const SizeNode *, const SizeNode *> identity;
};

/// A size that a loop carries, and changes in its first iteration only.
struct SettlingSize {
  Size initial;
  Size settled;
};

/// Walks a function in order, and binds each tensor and integer in a
/// ShapeContext to formulas. Their symbols are the origins of sizes: arguments,
/// ops whose results depend on data, and control flow that hides a size. Each
/// symbol's value dominates all values that it describes.
///
/// The time is linear in the number of ops: the body of a loop is walked a
/// bounded number of times.
class DimensionAnalysis {
public:
  /// Says which run-time checks count as facts at an op.
  enum class Checks : uint8_t {
    /// All that dominate it. This is for clients that keep every check.
    Dominating,
    /// Only those of the ops that its operands are computed from, and each
    /// `cf.assert` before it. Rewrites need this, as any other op may yet be
    /// deleted together with its check.
    Inherited,
  };

  using Visitor = function_ref<void(Operation *)>;
  using BlockVisitor = function_ref<LogicalResult(Block &)>;

  DimensionAnalysis(ShapeContext &context, Checks checks,
                    const CallSummaries *summaries = nullptr)
      : context(context), checks(checks), summaries(summaries) {}

  /// Calls `after` on each op once its results are bound, with all facts about
  /// them assumed. Calls `before` earlier, when the op's own checks are not yet
  /// facts. The ops in its regions come in between.
  void walk(func::FuncOp function, Visitor after, Visitor before = nullptr);

  /// Serves a client that walks ops by itself. Has it visit each block of `op`,
  /// with the block's arguments bound and the facts of the way there assumed,
  /// and then binds the results of `op`.
  LogicalResult visitRegions(Operation *op, BlockVisitor visitBlock);

  ShapeContext &getContext() const { return context; }
  /// Returns the sizes of all `values` in one list. A tensor has its shape and
  /// an integer itself. An array has its length and then the sizes that its
  /// items share, each null if it is not known.
  Shape getSizes(ValueRange values);
  /// Returns the bounds that the origin of `symbol` puts on it.
  SymbolicRange getOriginRange(Size symbol) const;
  /// Describes the operands of a function's `return`, while that is visited, in
  /// terms of the function's arguments.
  SmallVector<ExportedSize> exportResults(func::ReturnOp op);

  /// \name About the op being visited
  /// \{
  /// Returns what the op has to check of sizes.
  ArrayRef<Requirement> getRequirements() const { return current.requirements; }
  ArrayRef<SettlingSize> getSettlingSizes() const { return current.settling; }
  /// Returns true if the op, or one that it is computed from, checks sizes.
  bool reliesOnChecks() const { return !current.facts.empty(); }
  /// \}

private:
  /// Indices into `established`, in ascending order.
  using Facts = SmallVector<unsigned, 8>;
  using ExportedSizes = SmallVector<ExportedSize>;
  struct Findings {
    Facts facts;
    SmallVector<Requirement, 0> requirements;
    SmallVector<SettlingSize, 0> settling;
  };
  struct CarriedSizes;

  // Dimensions.cpp
  void visit(Operation *op, Visitor after, Visitor before);
  LogicalResult walkBlock(Block &block, Visitor after = nullptr,
                          Visitor before = nullptr);
  void inferResults(Operation *op);
  void inferShapedOp(Operation *op);
  void inferCall(func::CallOp op);
  Facts assumeInherited(Operation *op);
  void establish(Condition condition);
  Shape getSymbols(ValueRange values);
  void bindSizes(ValueRange values, ArrayRef<Size> sizes);
  void bindExported(ValueRange values, ArrayRef<ExportedSize> sizes);
  void setOriginRange(Size symbol, SymbolicRange range);
  void forgetRegions(Operation *op);

  // DimensionsOfArrays.cpp
  void inferArrayOp(Operation *op);
  void inferArrayJoin(Operation *op, MutableArrayRef<Size> shape);

  // DimensionsOfUpstreamOps.cpp. Each returns false if it does not know `op`.
  bool inferUpstreamOp(Operation *op);
  bool inferByReification(Operation *op);

  // DimensionsOfRegions.cpp
  RangeFinder getRangesOutside(Operation *op);
  ExportedSizes exportSizes(Operation *op, ValueRange values);
  LogicalResult enterBlock(Block &block, Condition condition,
                           BlockVisitor visitBlock,
                           function_ref<void()> atTerminator);
  LogicalResult visitIf(scf::IfOp op, BlockVisitor visitBlock);
  LogicalResult visitLoop(LoopLikeOpInterface op, BlockVisitor visitBlock);
  LogicalResult visitIteration(LoopLikeOpInterface op, ArrayRef<Size> carried,
                               BlockVisitor visitBlock,
                               function_ref<void()> atYield,
                               ExportedSizes *results = nullptr);
  Shape tryIteration(LoopLikeOpInterface op, ArrayRef<Size> carried);
  CarriedSizes findCarriedSizes(LoopLikeOpInterface op);
  void findSettlingSizes(LoopLikeOpInterface op, CarriedSizes &sizes);
  ExportedSizes exportForResults(scf::ForOp op, const CarriedSizes &sizes);

  ShapeContext &context;
  Checks checks;
  const CallSummaries *summaries;

  Findings current;
  SmallVector<Condition> established;
  DenseMap<Value, Facts> inheritedFacts;
  DenseMap<Value, Shape> arrays;
  DenseMap<Value, SmallVector<SymbolicRange, 2>> originRanges;
  /// No size that is older than its entry mentions a value inside an op.
  DenseMap<Operation *, unsigned> firstInnerIds;
  /// What ops have built to state their sizes. The context has seen the values.
  std::list<Block> reifications;
  /// The number of enclosing loops whose bodies are being walked on trial.
  unsigned trialDepth = 0;
};

/// The sizes of the results of functions, as formulas of their arguments.
class CallSummaries {
public:
  /// Summarises the function of `op`, which `analysis` is visiting.
  void add(func::ReturnOp op, DimensionAnalysis &analysis);
  /// Returns nothing for a function that has no summary.
  ArrayRef<ExportedSize> lookup(StringAttr function) const;

private:
  SizeAlgebra algebra;
  DenseMap<StringAttr, SmallVector<ExportedSize>> functions;
};

/// Returns the functions of `module` that have a body, each after those that it
/// calls, as far as recursion allows.
SmallVector<func::FuncOp> getFunctionsBottomUp(ModuleOp module);

/// Adds summaries of all functions that `function` calls, however indirectly.
void summarizeCallees(func::FuncOp function, CallSummaries &summaries);

/// Returns the number of sizes that `getSizes` gives for a value of `type`.
size_t getNumSizes(Type type);

} // namespace mlir::dyn

#endif // DYNTENSOR_ANALYSIS_DIMENSIONS_H
