//===- DimensionsOfRegions.cpp --------------------------------------------===//
//
// The dimension analysis of branches and loops.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"

#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "mlir/Analysis/TopologicalSortUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::dyn;

/// How often a guess about a loop is tried and weakened before it is given up.
static constexpr unsigned kMaxTrials = 6;
/// How many nested loops are on trial at once, as their trials multiply.
static constexpr unsigned kMaxTrialDepth = 3;

/// One entry for each size of the values that a loop carries.
struct DimensionAnalysis::CarriedSizes {
  Shape initial;
  /// Holds at the start of every iteration: the initial size, or else a symbol
  /// that sizes share if they change in step.
  Shape each;
  /// What every iteration adds, if that is known before the loop.
  Shape increment;
  /// Holds after every iteration, if that is known before the loop.
  Shape settled;
};

/// Returns a description of the sizes of `op`'s regions by values that are
/// there before `op`, or by the arguments of a function.
RangeFinder DimensionAnalysis::getRangesOutside(Operation *op) {
  bool isFunction = isa<func::FuncOp>(op);
  auto getRange = [this, op, isFunction](Size symbol) {
    Value value = symbol->value;
    bool isVisible =
        isFunction ? isa<BlockArgument>(value) &&
                         value.getParentBlock() == &op->getRegion(0).front()
                   : !op->isAncestor(value.getParentBlock()->getParentOp());
    return isVisible ? SymbolicRange{symbol, symbol} : getOriginRange(symbol);
  };
  return RangeFinder(getRange, isFunction ? 0 : firstInnerIds.at(op));
}

DimensionAnalysis::ExportedSizes
DimensionAnalysis::exportSizes(Operation *op, ValueRange values) {
  RangeFinder ranges = getRangesOutside(op);
  return llvm::map_to_vector(getSizes(values), [&](Size size) {
    return ExportedSize{ranges.find(size), {size.getNode(), nullptr}};
  });
}

/// Visits a block that runs only where `condition` holds.
LogicalResult DimensionAnalysis::enterBlock(Block &block, Condition condition,
                                            BlockVisitor visitBlock,
                                            function_ref<void()> atTerminator) {
  SizeAlgebra::Scope scope(context);
  context.assume(condition);
  if (failed(visitBlock(block)))
    return failure();
  if (atTerminator) {
    assumeInherited(block.getTerminator());
    atTerminator();
  }
  return success();
}

/// Returns true if `op` runs its one block once, and gives what that yields.
static bool isPlainScope(Operation *op) {
  auto branch = dyn_cast<RegionBranchOpInterface>(op);
  if (!branch || op->getNumRegions() != 1 || op->getNumOperands() != 0 ||
      !op->getRegion(0).hasOneBlock() || branch.hasLoop())
    return false;
  Operation *terminator = op->getRegion(0).front().getTerminator();
  return terminator->hasTrait<mlir::OpTrait::ReturnLike>() &&
         llvm::equal(terminator->getOperandTypes(), op->getResultTypes());
}

LogicalResult DimensionAnalysis::visitRegions(Operation *op,
                                              BlockVisitor visitBlock) {
  firstInnerIds.try_emplace(op, context.getNextId());
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return visitIf(branch, visitBlock);
  if (isa<scf::ForOp, scf::WhileOp>(op))
    return visitLoop(cast<LoopLikeOpInterface>(op), visitBlock);

  Condition always = context.getTruth(true);
  if (isPlainScope(op)) {
    Block &block = op->getRegion(0).front();
    ExportedSizes results;
    if (failed(enterBlock(block, always, visitBlock, [&] {
          results = exportSizes(op, block.getTerminator()->getOperands());
        })))
      return failure();
    bindExported(op->getResults(), results);
    return success();
  }
  for (Region &region : op->getRegions())
    for (Block *block : getBlocksSortedByDominance(region))
      if (failed(enterBlock(*block, always, visitBlock, nullptr)))
        return failure();
  return success();
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

static ExportedSize joinBranches(Condition condition, ExportedSize onTrue,
                                 ExportedSize onFalse) {
  if (condition.asSize().getConstant())
    return condition.isTrue() ? onTrue : onFalse;
  Size lhs = onTrue.range.getExact();
  Size rhs = onFalse.range.getExact();
  if (!lhs || !rhs)
    return {onTrue.range.unite(onFalse.range),
            {onTrue.identity.first, onFalse.identity.first}};

  // A branch may spell the other's size in a way of its own.
  auto agreeIf = [&](Condition taken) {
    SizeAlgebra::Scope scope(*lhs->algebra);
    lhs->algebra->assume(taken);
    return eq(lhs, rhs).isTrue();
  };
  Size size = rhs;
  if (!agreeIf(condition))
    size = agreeIf(!condition) ? lhs : select(condition, lhs, rhs);
  return {{size, size}, {}};
}

LogicalResult DimensionAnalysis::visitIf(scf::IfOp op,
                                         BlockVisitor visitBlock) {
  Condition condition(context.getValue(op.getCondition()));
  auto visitArm = [&](Block *block, Condition taken, ExportedSizes &results) {
    if (!block)
      return success();
    return enterBlock(*block, taken, visitBlock, [&] {
      results = exportSizes(op, block->getTerminator()->getOperands());
    });
  };
  ExportedSizes results;
  ExportedSizes others;
  if (failed(visitArm(op.thenBlock(), condition, results)) ||
      failed(visitArm(op.elseBlock(), !condition, others)))
    return failure();
  for (auto [result, other] : llvm::zip_equal(results, others))
    result = joinBranches(condition, result, other);
  bindExported(op.getResults(), results);
  return success();
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

static bool countsInSizes(scf::ForOp op) {
  return isSizeType(op.getInductionVar().getType()) &&
         !op.getInductionVar().getType().isInteger(1) && !op.getUnsignedCmp();
}

/// Visits one iteration that starts with the sizes `carried`. For a `while`,
/// describes in `results` what its condition passes on.
LogicalResult DimensionAnalysis::visitIteration(LoopLikeOpInterface op,
                                                ArrayRef<Size> carried,
                                                BlockVisitor visitBlock,
                                                function_ref<void()> atYield,
                                                ExportedSizes *results) {
  // What is established about block arguments must not outlive the loop.
  SizeAlgebra::Scope scope(context);
  llvm::SaveAndRestore findings(current, Findings());
  bindSizes(op.getRegionIterArgs(), carried);
  Condition holds = context.getTruth(true);
  if (auto loop = dyn_cast<scf::ForOp>(*op)) {
    if (countsInSizes(loop)) {
      Size index = context.getValue(loop.getInductionVar());
      holds = ge(index, context.getValue(loop.getLowerBound())) &&
              lt(index, context.getValue(loop.getUpperBound()));
    }
    return enterBlock(*loop.getBody(), holds, visitBlock, atYield);
  }

  auto loop = cast<scf::WhileOp>(*op);
  ExportedSizes passed;
  if (failed(enterBlock(*loop.getBeforeBody(), holds, visitBlock, [&] {
        passed = exportSizes(op, loop.getConditionOp().getArgs());
      })))
    return failure();
  if (results)
    *results = passed;
  bindExported(loop.getAfterArguments(), passed);
  return enterBlock(*loop.getAfterBody(), holds, visitBlock, atYield);
}

/// Returns the sizes after an iteration that starts with `carried`, and leaves
/// no trace.
Shape DimensionAnalysis::tryIteration(LoopLikeOpInterface op,
                                      ArrayRef<Size> carried) {
  llvm::SaveAndRestore depth(trialDepth, trialDepth + 1);
  Shape next;
  (void)visitIteration(
      op, carried, [&](Block &block) { return walkBlock(block); },
      [&] {
        next = getSizes(op.getYieldedValues());
        for (auto [after, before] : llvm::zip_equal(next, carried))
          if (after && before && eq(after, before).isTrue())
            after = before;
      });
  forgetRegions(op);
  return next;
}

/// Starts from the guess that no size changes, and weakens it until an
/// iteration preserves it, which proves it by induction.
DimensionAnalysis::CarriedSizes
DimensionAnalysis::findCarriedSizes(LoopLikeOpInterface op) {
  ValueRange arguments = op.getRegionIterArgs();
  Shape symbols = getSymbols(arguments);
  Shape unknown(symbols.size());
  CarriedSizes sizes = {getSizes(op.getInits()), symbols, unknown, unknown};
  auto isFixed = [](Size size) { return size && size.getConstant(); };
  if (trialDepth >= kMaxTrialDepth || llvm::all_of(symbols, isFixed))
    return sizes;

  // On trial, the length of an array has a symbol too, to show its growth.
  Shape names = symbols;
  size_t position = 0;
  for (Value argument : arguments) {
    if (isa<ArrayType>(argument.getType()))
      names[position] = context.getSymbol(argument);
    position += getNumSizes(argument.getType());
  }

  RangeFinder outside = getRangesOutside(op);
  Shape guess = sizes.initial;
  Shape first;
  for (unsigned trial : llvm::seq(kMaxTrials)) {
    Shape next = tryIteration(op, guess);
    if (trial == 0)
      first = next;
    Shape weaker = guess;
    DenseMap<std::tuple<const SizeNode *, const SizeNode *, Type>, Size>
        classes;
    for (auto [index, size] : llvm::enumerate(weaker)) {
      if (!size || (size == sizes.initial[index] && next[index] == size))
        continue;
      if (!symbols[index]) {
        size = next[index] ? names[index] : Size();
        continue;
      }
      Type type = symbols[index]->value.getType();
      auto key = std::tuple(size.getNode(), next[index].getNode(),
                            isa<TensorType>(type) ? Type() : type);
      size = classes.try_emplace(key, symbols[index]).first->second;
    }
    if (weaker != guess) {
      guess = weaker;
      continue;
    }

    for (auto [index, size] : llvm::enumerate(guess)) {
      bool isInvariant = size && size == sizes.initial[index];
      if (isInvariant || symbols[index])
        sizes.each[index] = size;
      if (size && next[index])
        sizes.increment[index] = outside.find(next[index] - size).getExact();
      if (!sizes.increment[index])
        sizes.settled[index] = outside.find(first[index]).getExact();
    }
    findSettlingSizes(op, sizes);
    break;
  }
  return sizes;
}

/// Keeps, of the sizes after the first iteration, those that later ones
/// preserve.
void DimensionAnalysis::findSettlingSizes(LoopLikeOpInterface op,
                                          CarriedSizes &sizes) {
  auto isNull = [](Size size) { return !size; };
  for (unsigned trial = 0;
       trial < kMaxTrials && !llvm::all_of(sizes.settled, isNull); ++trial) {
    Shape guess = sizes.each;
    for (auto [size, settled] : llvm::zip_equal(guess, sizes.settled))
      size = settled ? settled : size;
    Shape next = tryIteration(op, guess);
    Shape kept = sizes.settled;
    for (auto [settled, after] : llvm::zip_equal(kept, next))
      settled = settled == after ? settled : Size();
    if (std::exchange(sizes.settled, kept) == kept)
      return;
  }
  llvm::fill(sizes.settled, Size());
}

/// Returns null if the difference of the bounds may wrap.
static Size getTripCount(scf::ForOp op, ShapeContext &context) {
  if (!countsInSizes(op))
    return {};
  Size lower = context.getValue(op.getLowerBound());
  if (!ge(lower, 0).isTrue())
    return {};
  return ceilDiv(max(context.getValue(op.getUpperBound()), lower) - lower,
                 context.getValue(op.getStep()));
}

DimensionAnalysis::ExportedSizes
DimensionAnalysis::exportForResults(scf::ForOp op, const CarriedSizes &sizes) {
  Size trips = getTripCount(op, context);
  ExportedSizes results;
  for (auto [initial, each, increment, settled] : llvm::zip_equal(
           sizes.initial, sizes.each, sizes.increment, sizes.settled)) {
    // Narrower integers wrap where sizes do not.
    bool isNarrow = each && each->value &&
                    (each->value.getType().isInteger(32) ||
                     each->value.getType().isInteger(1));
    Size exact;
    if (each == initial)
      exact = initial;
    else if (trips && initial && increment && !isNarrow)
      exact = initial + increment * trips;
    else if (trips && initial && settled)
      exact = select(gt(trips, 0), settled, initial);
    results.push_back({{exact, exact}, {each.getNode(), nullptr}});
  }
  return results;
}

LogicalResult DimensionAnalysis::visitLoop(LoopLikeOpInterface op,
                                           BlockVisitor visitBlock) {
  CarriedSizes sizes = findCarriedSizes(op);
  ExportedSizes results;
  if (failed(visitIteration(op, sizes.each, visitBlock, nullptr, &results)))
    return failure();
  if (auto loop = dyn_cast<scf::ForOp>(*op))
    results = exportForResults(loop, sizes);
  bindExported(op->getResults(), results);

  current.settling.clear();
  for (auto [initial, each, settled] :
       llvm::zip_equal(sizes.initial, sizes.each, sizes.settled))
    if (each && settled)
      current.settling.push_back({initial, settled});
  return success();
}
