//===- TileControlFlow.cpp ------------------------------------------------===//
//
// Evaluates the branches and loops of a formula for a tile.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Loops.h"
#include "Analysis/Work.h"
#include "Schedule/VectorCost.h"
#include "TileEmitter.h"
#include "VectorBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Transforms/RegionUtils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::dyn;

/// An arm that costs more is jumped over where no lane takes it.
static constexpr int64_t kMaxMaskedCost = 8;

bool dyn::isUnrolledInTiles(scf::ForOp loop) {
  constexpr int64_t kMaxSteps = 7;
  return getStaticTripCount(loop).value_or(kAssumedSize) <= kMaxSteps &&
         loop.getBody()->getOps<scf::ForOp>().empty() &&
         loop.getInductionVar().getType().isIndex();
}

/// Emits at the builder's insertion point what `block` yields, place by place.
SmallVector<Value> TileEmitter::evaluateBlock(Block &block, Scope scope,
                                              ArrayRef<Place> places,
                                              Form form) {
  scope.anchor = buildIndex(builder, 0).getDefiningOp();
  nestedScopes[&block] = &scope;
  SmallVector<Value> results;
  for (Place place : places)
    for (Value yielded : block.getTerminator()->getOperands())
      results.push_back(get(yielded, form, place));
  nestedScopes.erase(&block);
  return results;
}

/// Starts a nested op in `scope`. Until the returned guard ends, what the op
/// needs of the scope is emitted in front of it.
llvm::SaveAndRestore<Operation *> TileEmitter::emitAhead(Scope &scope) {
  return {scope.anchor, buildIndex(builder, 0).getDefiningOp()};
}

/// Returns true if an arm is cheap, and does no harm with all lanes masked off.
bool TileEmitter::isSafeUnderMask(Block &arm) {
  auto isSafe = [&](Operation &op) {
    if (auto load = dyn_cast<memref::LoadOp>(op)) {
      Value index = load.getIndices().front();
      return !columns.isUniform(index) &&
             (columns.getStride(index) || !columns.isSequential(index));
    }
    return op.getNumRegions() == 0 && isPure(&op);
  };
  return getArithmeticCost(arm) <= kMaxMaskedCost && llvm::all_of(arm, isSafe);
}

void TileEmitter::emitBranch(scf::IfOp branch, Place place, Scope &scope) {
  Form form = getNaturalForm(branch.getResult(0));
  SmallVector<Type> types(branch.getResultTypes());
  if (form == Form::Vector)
    for (Type &type : types)
      type = VectorType::get(width.lanes, type);
  auto evaluate = [&](Block *arm, Value mask) {
    Scope nested;
    nested.parent = &scope;
    nested.place = place;
    nested.mask = mask;
    return evaluateBlock(*arm, std::move(nested), place, form);
  };

  bool isUniform = columns.isUniform(branch.getCondition());
  bool jumps = isUniform && (form != Form::Vector ||
                             !branch->getParentOfType<scf::ForOp>() ||
                             !isSafeUnderMask(*branch.thenBlock()) ||
                             !isSafeUnderMask(*branch.elseBlock()));
  Value condition = get(branch.getCondition(),
                        isUniform ? Form::FirstLane : Form::Vector, place);
  jumps |= getConstantIntValue(condition).has_value();
  if (!jumps)
    condition = getVector(branch.getCondition(), place);
  Value outerMask = jumps ? Value() : getMask(scope, place);
  auto ahead = emitAhead(scope);

  SmallVector<Value> results;
  if (jumps) {
    results = buildIf(
        builder, condition, types,
        [&] { return evaluate(branch.thenBlock(), Value()); },
        [&] { return evaluate(branch.elseBlock(), Value()); });
  } else {
    auto evaluateMasked = [&](Block *arm, Value lanes) {
      Value mask = intersectMasks(builder, outerMask, lanes);
      if (isSafeUnderMask(*arm))
        return evaluate(arm, mask);
      return buildIf(
          builder, buildAny(builder, mask), types,
          [&] { return evaluate(arm, mask); },
          [&] {
            return llvm::map_to_vector(
                types, [&](Type type) { return buildZeros(builder, type); });
          });
    };
    SmallVector<Value> onTrue = evaluateMasked(branch.thenBlock(), condition);
    Value all = arith::ConstantOp::create(
        builder,
        DenseElementsAttr::get(cast<VectorType>(condition.getType()), true));
    SmallVector<Value> onFalse = evaluateMasked(
        branch.elseBlock(), arith::XOrIOp::create(builder, condition, all));
    for (auto [lhs, rhs] : llvm::zip_equal(onTrue, onFalse))
      results.push_back(arith::SelectOp::create(builder, condition, lhs, rhs));
  }
  for (auto [original, result] : llvm::zip_equal(branch.getResults(), results))
    scope.values[getKey(original, form, place)] = result;
}

/// Returns the places for which one loop should compute `value`.
SmallVector<TileEmitter::Place>
TileEmitter::getPlaces(Value value, Place wanted, Scope &scope) {
  if (scope.place || columns.isUniform(value))
    return {wanted};
  SmallVector<Place> places;
  for (int64_t row : llvm::seq(rows.dependsOnIndex(value) ? height : 1))
    for (int64_t vector : llvm::seq(width.vectors))
      places.push_back({row, vector});
  return places;
}

/// Returns how many steps of a product's innermost loop go into one iteration,
/// so that counting takes few of the CPU's slots. It would cost more compile
/// time than it saves in a short loop or a small tile, and LLVM would reorder
/// integer sums.
static int64_t countCopiesOfStep(scf::ForOp loop, size_t places) {
  constexpr int64_t kMinSteps = 32;
  constexpr size_t kMinPlaces = 10;
  constexpr size_t kSumsPerIteration = 48;
  int64_t steps = getStaticTripCount(loop).value_or(0);
  auto isPlain = [](Operation &op) { return op.getNumRegions() == 0; };
  if (steps < kMinSteps || places < kMinPlaces || loop.getNumResults() != 1 ||
      !loop.getResult(0).getType().isF32() ||
      !loop.getInductionVar().getType().isIndex() ||
      getArithmeticCost(*loop.getBody()) > 3 ||
      !llvm::all_of(*loop.getBody(), isPlain))
    return 1;
  return std::gcd(steps, static_cast<int64_t>(llvm::bit_floor(
                             std::max<size_t>(kSumsPerIteration / places, 1))));
}

/// Returns true if a product that is yet to come needs the registers that hold
/// the results of `loop`. LLVM might then spill its sums at every step instead.
bool TileEmitter::isInTheWay(scf::ForOp loop, size_t sums) {
  auto isPending = [&](scf::ForOp other) {
    Key key = getKey(other.getResult(0), Form::Vector, {});
    return other != loop && !columns.isUniform(other.getResult(0)) &&
           !tileScope.values.count(key) && !tileScope.parked.count(key);
  };
  return loop->getBlock() == &body && !columns.isUniform(loop.getResult(0)) &&
         2 * static_cast<int64_t>(sums) > target.vectorRegisters &&
         llvm::any_of(body.getOps<scf::ForOp>(), isPending);
}

void TileEmitter::emitLoop(scf::ForOp loop, Place place, Scope &scope) {
  Form form = getNaturalForm(loop.getResult(0));
  if (form == Form::FirstLane && vectorizesItself(loop)) {
    Value result = emitReduction(loop, place);
    scope.values[getKey(loop.getResult(0), form, place)] = result;
    return;
  }

  SmallVector<Place> places = getPlaces(loop.getResult(0), place, scope);
  auto bind = [&](std::map<Key, Value> &known, ValueRange originals,
                  ValueRange values) {
    auto next = values.begin();
    for (Place each : places)
      for (Value original : originals)
        known[getKey(original, form, each)] = *next++;
  };
  auto step = [&](Value index, ValueRange carried) {
    Scope nested;
    nested.parent = &scope;
    nested.place = places.size() == 1 ? std::optional(place) : std::nullopt;
    for (Place each : places)
      nested.values[getKey(loop.getInductionVar(), Form::FirstLane, each)] =
          index;
    bind(nested.values, loop.getRegionIterArgs(), carried);
    return evaluateBlock(*loop.getBody(), std::move(nested), places, form);
  };

  SmallVector<Value> carried;
  for (Place each : places)
    for (Value initial : loop.getInitArgs())
      carried.push_back(get(initial, form, each));
  auto bounds =
      llvm::map_to_vector(loop->getOperands().take_front(3), [&](Value bound) {
        return getFirstLane(bound, place);
      });
  auto ahead = emitAhead(scope);

  if (isUnrolledInTiles(loop)) {
    for (int64_t index : llvm::seq(getStaticTripCount(loop).value_or(0)))
      carried = step(buildIndex(builder, index), carried);
  } else if (int64_t copies = countCopiesOfStep(loop, places.size());
             copies > 1) {
    carried = buildFor(
        builder, bounds[0], bounds[1], buildIndex(builder, copies), carried,
        [&](Value index, ValueRange sums) {
          SmallVector<Value> next = sums;
          for (int64_t copy : llvm::seq(copies))
            next = step(addIndices(builder, index, buildIndex(builder, copy)),
                        next);
          return next;
        });
  } else {
    carried = buildFor(builder, bounds[0], bounds[1], bounds[2], carried, step);
  }
  if (!isInTheWay(loop, carried.size()))
    return bind(scope.values, loop.getResults(), carried);
  for (Value &sum : carried)
    sum = buildPark(builder, sum);
  bind(scope.parked, loop.getResults(), carried);
}

/// Runs a loop with its own index across the lanes, and then combines those.
Value TileEmitter::emitReduction(scf::ForOp loop, Place place) {
  IRMapping outer;
  SetVector<Value> inputs(loop->operand_begin(), loop->operand_end());
  getUsedValuesDefinedAbove(loop.getRegion(), inputs);
  for (Value input : inputs)
    outer.map(input, getFirstLane(input, place));
  auto lookUp = [&](Value value) { return outer.lookup(value); };
  Value begin = lookUp(loop.getLowerBound());
  Value end =
      builder.createOrFold<arith::MaxSIOp>(lookUp(loop.getUpperBound()), begin);
  Value length = builder.createOrFold<arith::SubIOp>(end, begin);

  Value yielded = loop.getYieldedValues().front();
  int64_t lanes = target.getLanes(yielded.getType().getIntOrFloatBitWidth());
  // Folds the steps from `from` to `to` into one vector.
  auto accumulate = [&](Value from, Value to, ValueRange initial,
                        bool isMasked) {
    TileWidth tile{lanes, static_cast<int64_t>(initial.size())};
    // The loop may start anywhere, so no tile is known to be aligned.
    TileEmitter nested(builder, target, *loop.getBody(), lookUp,
                       loop.getInductionVar(), tile, /*isAligned=*/false);
    return buildFor(builder, from, to, buildIndex(builder, tile.getColumns()),
                    initial, [&](Value index, ValueRange sums) {
                      nested.startRows();
                      nested.startTile(index, isMasked ? to : Value());
                      SmallVector<Value> results;
                      for (auto [vector, sum] : llvm::enumerate(sums)) {
                        Place each{0, static_cast<int64_t>(vector)};
                        nested.bind(loop.getRegionIterArg(0), each, sum);
                        Value next = nested.getVector(yielded, each);
                        results.push_back(
                            isMasked
                                ? arith::SelectOp::create(
                                      builder, nested.getMask(each), next, sum)
                                : next);
                      }
                      return results;
                    });
  };
  auto getLastMultiple = [&](int64_t size) {
    Value whole =
        builder.createOrFold<arith::AndIOp>(length, buildIndex(builder, -size));
    return addIndices(builder, begin, whole);
  };

  vector::CombiningKind kind =
      matchReduction(loop).value_or(vector::CombiningKind::ADD);
  TypedAttr neutral =
      arith::getNeutralElement(yielded.getDefiningOp()).value_or(TypedAttr());
  Value identity =
      buildSplat(builder, arith::ConstantOp::create(builder, neutral), lanes);
  Value middle = getLastMultiple(kReductionVectors * lanes);
  SmallVector<Value> sums =
      accumulate(begin, middle, SmallVector<Value>(kReductionVectors, identity),
                 /*isMasked=*/false);
  Value sum = sums.front();
  for (Value other : llvm::drop_begin(sums))
    sum =
        vector::makeArithReduction(builder, builder.getLoc(), kind, sum, other);
  sum = accumulate(middle, end, sum, /*isMasked=*/true).front();
  return vector::ReductionOp::create(builder, kind, sum,
                                     lookUp(loop.getInitArgs().front()),
                                     arith::FastMathFlags::reassoc);
}
