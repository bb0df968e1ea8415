//===- Path.cpp -----------------------------------------------------------===//
//
// The tree of run-time branches along which a graph is specialised.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Path.h"
#include "DynTensor/Builder/Formulas.h"

#include "DynTensor/Builder/ValueType.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

/// The longest integer tensor that is taken for a shape, axes or the like.
static constexpr int64_t kMaxSteeringElements = 2 * kMaxOpenRank;

std::optional<ImportError> onnx::attempt(function_ref<void()> action) {
  try {
    action();
    return std::nullopt;
  } catch (const ModelError &) {
    throw;
  } catch (const ImportError &error) {
    return error;
  }
}

void onnx::failUnless(OpBuilder &builder, Value condition,
                      const ImportError &error) {
  assertThat(builder, error.getLoc(), condition, error.what());
}

Path::Path(Path &parent, Fork &owner)
    : builder(parent.builder), parent(&parent), owner(&owner) {
  builder.createBlock(&region);
}

Value Path::lookup(StringRef name) const {
  for (const Path *path = this; path; path = path->parent)
    if (Value value = path->values.lookup(name))
      return value;
  return {};
}

void Path::define(StringRef name, Value value) {
  values[name] = value;
  for (Path *path = this; path->owner; path = path->parent)
    path->owner->defined.insert(name);
}

void Path::narrow(StringRef name, Value value) {
  values[name] = value;
  for (Path *path = this; path->owner; path = path->parent)
    path->owner->narrowed.insert(name);
}

void Path::split(Location loc, Value selector, ArrayRef<int64_t> cases) {
  assert(!fork && "a path ends in one fork");
  fork = std::make_unique<Fork>(
      Fork{loc, selector, llvm::to_vector(cases), {}, {}, {}});
  while (fork->arms.size() < cases.size())
    fork->arms.push_back(std::make_unique<Path>(*this, *fork));
}

size_t Path::countLeaves() const {
  if (!fork)
    return 1;
  size_t count = 0;
  for (const Path &arm : fork->getLiveArms())
    count += arm.countLeaves();
  return count;
}

//===----------------------------------------------------------------------===//
// When to close a fork
//===----------------------------------------------------------------------===//

static Attribute getConstant(Value value) {
  Attribute constant;
  matchPattern(value, m_Constant(&constant));
  return constant;
}

/// Returns true for a tensor whose length or values may decide a rank.
static bool canSteer(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.getElementType().isSignlessInteger() &&
         type.getRank() <= 1 && type.hasStaticShape() &&
         type.getNumElements() <= kMaxSteeringElements;
}

/// Returns true if merging the values loses something that later nodes may need
/// at compile time.
static bool differ(Value lhs, Value rhs, bool comparesConstants) {
  if (canSteer(lhs) || canSteer(rhs))
    return lhs.getType() != rhs.getType() ||
           (comparesConstants && getConstant(lhs) != getConstant(rhs));
  SmallVector<int64_t> left = ValueType::of(lhs).getRanks();
  SmallVector<int64_t> right = ValueType::of(rhs).getRanks();
  return (left.size() == 1 || right.size() == 1) && !left.empty() &&
         !right.empty() && left != right;
}

void Path::closeSettled(NamePredicate isUsedLater, NamePredicate isNeeded) {
  if (!fork)
    return;
  auto arms = fork->getLiveArms();
  for (Path &arm : arms)
    arm.closeSettled(isUsedLater, isNeeded);
  fork->defined.remove_if([&](StringRef name) { return !isNeeded(name); });
  if (llvm::any_of(arms, [](const Path &arm) { return arm.fork != nullptr; }))
    return;
  // The constants that an If yields are data. Those that follow from a rank are
  // likely to be tested.
  auto isUnsettled = [&](StringRef name) {
    return isUsedLater(name) && llvm::any_of(arms, [&](const Path &arm) {
             return differ(arm.lookup(name), (*arms.begin()).lookup(name),
                           /*comparesConstants=*/fork->isExtended);
           });
  };
  if (llvm::none_of(fork->defined, isUnsettled))
    close(isNeeded);
}

//===----------------------------------------------------------------------===//
// How to close it
//===----------------------------------------------------------------------===//

static Value compareSelector(TensorBuilder &builder, const Fork &fork,
                             arith::CmpIPredicate predicate, int64_t value) {
  Type type = fork.selector.getType();
  return builder.createOrFold<arith::CmpIOp>(
      predicate, fork.selector,
      arith::ConstantOp::create(builder, builder.getIntegerAttr(type, value)));
}

static ValueType joinAll(Location loc, StringRef name, ValueRange values) {
  ValueType joined = ValueType::of(values.front());
  for (const ValueType &type : getValueTypes(values)) {
    std::optional<ValueType> next = joined.join(type);
    if (!next)
      throw ModelError(loc, "the value '" + name + "' is " + joined.str() +
                                " in one branch, but " + type.str() +
                                " in another");
    joined = *next;
  }
  return joined;
}

void Path::inlineInto(TensorBuilder &target) {
  target.getBlock()->getOperations().splice(target.getInsertionPoint(),
                                            region.front().getOperations());
}

SmallVector<Value>
Path::buildBranches(ArrayRef<std::pair<int64_t, Path *>> arms,
                    ArrayRef<SmallVector<Value>> results) {
  auto [value, arm] = arms.front();
  if (arms.size() == 1) {
    arm->inlineInto(builder);
    return results.front();
  }
  auto branch = scf::IfOp::create(
      builder, ValueRange(results.front()).getTypes(),
      compareSelector(builder, *fork, arith::CmpIPredicate::eq, value),
      /*addThenBlock=*/true, /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder,
                       buildBranches(arms.take_front(), results.take_front()));
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder,
                       buildBranches(arms.drop_front(), results.drop_front()));
  return branch.getResults();
}

void Path::close(NamePredicate isNeeded) {
  if (!fork)
    return;
  builder.setLoc(fork->loc);

  SmallVector<std::pair<int64_t, Path *>> arms;
  for (auto [value, arm] : llvm::zip_equal(fork->cases, fork->arms)) {
    // An arm that fails does so before the branch, which then needs no results
    // of it.
    if (arm->error) {
      failUnless(
          builder,
          compareSelector(builder, *fork, arith::CmpIPredicate::ne, value),
          *arm->error);
      continue;
    }
    arm->close(isNeeded);
    arms.emplace_back(value, arm.get());
  }

  if (arms.size() == 1) {
    Path &arm = *arms.front().second;
    arm.inlineInto(builder);
    for (const auto &[name, value] : arm.values)
      values[name] = value;
    fork.reset();
    return;
  }

  SmallVector<StringRef> names;
  SmallVector<ValueType> types;
  SmallVector<SmallVector<Value>> results(arms.size());
  for (StringRef name : llvm::make_filter_range(fork->defined, isNeeded)) {
    auto merged =
        llvm::map_to_vector(llvm::make_second_range(arms),
                            [&](const Path *arm) { return arm->lookup(name); });
    if (getConstant(merged.front()) &&
        llvm::all_equal(llvm::map_to_vector(merged, getConstant))) {
      values[name] =
          builder.clone(*merged.front().getDefiningOp())->getResult(0);
      continue;
    }
    names.push_back(name);
    types.push_back(joinAll(fork->loc, name, merged));
    for (auto [arm, value, yielded] :
         llvm::zip_equal(llvm::make_second_range(arms), merged, results)) {
      arm->builder.setLoc(fork->loc);
      yielded.append(types.back().store(arm->builder, value));
    }
  }
  SmallVector<Value> merged =
      loadAll(builder, buildBranches(arms, results), types);
  for (auto [name, value] : llvm::zip_equal(names, merged))
    values[name] = value;
  fork.reset();
}
