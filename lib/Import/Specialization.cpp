//===- Specialization.cpp -------------------------------------------------===//
//
// Lets the importer of an op treat what is known only at run time as constant.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Node.h"

#include "DynTensor/Builder/ValueType.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "Path.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;
using arith::CmpIPredicate;

static Value compareIndex(Node &node, CmpIPredicate predicate, Value lhs,
                          int64_t rhs) {
  return node.createOrFold<arith::CmpIOp>(predicate, lhs, node.index(rhs));
}

static Value isWithin(Node &node, Value value, int64_t min, int64_t max) {
  return node.createOrFold<arith::AndIOp>(
      compareIndex(node, CmpIPredicate::sge, value, min),
      compareIndex(node, CmpIPredicate::sle, value, max));
}

bool Node::isRetracing() const {
  return path->fork && getBlock() == path->getBuilder().getBlock();
}

void Node::require(Value condition, const Twine &message, ValueRange values) {
  if (isRetracing())
    return;
  std::optional<int64_t> constant = getConstantIntValue(condition);
  if (!constant)
    AssertOp::create(*this, condition, message.str(), values);
  if (constant != 0)
    return;
  std::string text = message.str();
  for (Value value : values) {
    std::optional<int64_t> known = getConstantIntValue(value);
    text.replace(text.find("{}"), 2, known ? std::to_string(*known) : "?");
  }
  fail(text);
}

int64_t Node::choose(Value selector, ArrayRef<int64_t> cases) {
  if (cases.size() == 1)
    return cases.front();
  if (getBlock() != path->getBuilder().getBlock())
    refuse("a rank or an axis that is known only at run time is not supported "
           "here");
  if (!isRetracing())
    path->split(getLoc(), selector, cases);
  Fork &fork = *path->fork;
  path = fork.arms[fork.nextArm].get();
  restoreInsertionPoint(path->getBuilder().saveInsertionPoint());
  return fork.cases[fork.nextArm];
}

bool Node::decide(Value condition) {
  if (std::optional<int64_t> constant = getConstantIntValue(condition))
    return *constant != 0;
  return choose(condition, {1, 0}) != 0;
}

int64_t Node::specialize(Value value, ArrayRef<int64_t> cases,
                         const Twine &message) {
  if (!isRetracing()) {
    Value isCovered = arith::ConstantOp::create(*this, getBoolAttr(false));
    for (int64_t candidate : cases)
      isCovered = createOrFold<arith::OrIOp>(
          compareIndex(*this, CmpIPredicate::eq, value, candidate), isCovered);
    std::string text = message.str();
    require(isCovered, text,
            ArrayRef(value).take_front(StringRef(text).count("{}")));
  }
  std::optional<int64_t> constant = getConstantIntValue(value);
  return constant ? *constant : choose(value, cases);
}

int64_t Node::specialize(Value value, int64_t min, int64_t max,
                         const Twine &what) {
  if (max < min)
    fail(what + " has no valid value");
  return specialize(value, llvm::to_vector(llvm::seq_inclusive(min, max)),
                    what + " must lie between " + Twine(min) + " and " +
                        Twine(max) + ", but is {}");
}

Value Node::specializeRank(size_t position) {
  Value &input = inputs[position];
  ValueType type = ValueType::of(input);
  Value box = getStorage(input).front();
  SmallVector<int64_t> ranks = type.getRanks();
  int64_t rank = specialize(
      tensor::RankOp::create(*this, box), ranks,
      "input " + Twine(position) + " has rank {}, but a rank that the model " +
          "does not declare may be at most " + Twine(kMaxOpenRank));
  Value ranked = type.loadDerived(
      *this, castTo(*this, getLoc(), box, type.getAlternative(rank)));

  llvm::replace(inputs, Value(input), ranked);
  return ranked;
}

//===----------------------------------------------------------------------===//
// Axes
//===----------------------------------------------------------------------===//

/// Checks an axis, and counts it from the front.
static Value wrapAxis(Node &node, Value axis, int64_t rank) {
  if (std::optional<int64_t> constant = getConstantIntValue(axis))
    return node.index(node.normalizeAxis(*constant, rank));
  if (rank == 0)
    node.fail("a tensor of rank 0 has no axes");
  node.require(isWithin(node, axis, -rank, rank - 1),
               "axis {} is out of range for rank " + Twine(rank), axis);
  return arith::SelectOp::create(
      node, compareIndex(node, CmpIPredicate::slt, axis, 0),
      arith::AddIOp::create(node, axis, node.index(rank)), axis);
}

int64_t Node::specializeAxis(Value axis, int64_t rank) {
  return specializeAxes(axis, rank).front();
}

SmallVector<int64_t> Node::specializeAxes(ValueRange axes, int64_t rank) {
  SmallVector<int64_t> chosen;
  auto unused = llvm::to_vector(llvm::seq(rank));
  for (Value axis : axes) {
    chosen.push_back(specialize(wrapAxis(*this, axis, rank), unused,
                                "axis {} is given twice"));
    llvm::erase(unused, chosen.back());
  }
  return chosen;
}

SmallVector<int64_t> Node::specializeAxisSet(ValueRange axes, int64_t rank) {
  // Sets are enumerated as bit masks, which is affordable up to this rank.
  constexpr int64_t kMaxMaskBits = 16;
  bool isConstant = getConstantIntValues(getAsOpFoldResult(axes)).has_value();
  if (isConstant || rank > kMaxMaskBits || axes.size() == 1) {
    SmallVector<int64_t> chosen = specializeAxes(axes, rank);
    llvm::sort(chosen);
    return chosen;
  }

  Value mask = index(0);
  uint64_t knownBits = 0;
  for (Value axis : axes) {
    Value bit =
        createOrFold<arith::ShLIOp>(index(1), wrapAxis(*this, axis, rank));
    knownBits |= getConstantIntValue(bit).value_or(0);
    mask = createOrFold<arith::OrIOp>(bit, mask);
  }
  SmallVector<int64_t> masks;
  for (uint64_t bits : llvm::seq(uint64_t(1) << rank))
    if (static_cast<size_t>(llvm::popcount(bits)) == axes.size() &&
        (bits & knownBits) == knownBits)
      masks.push_back(static_cast<int64_t>(bits));
  int64_t bits = specialize(mask, masks, "an axis is given twice");
  return llvm::filter_to_vector(
      llvm::seq(rank), [&](int64_t axis) { return (bits >> axis & 1) != 0; });
}

std::optional<SmallVector<int64_t>>
Node::getAxisSet(StringRef name, size_t position, int64_t since, int64_t rank) {
  std::optional<SmallVector<Value>> axes = getSizeList(name, position, since);
  return axes ? std::optional(specializeAxisSet(*axes, rank)) : std::nullopt;
}

//===----------------------------------------------------------------------===//
// Lengths and sizes
//===----------------------------------------------------------------------===//

SmallVector<Value> Node::unpackSizes(Value tensor) {
  if (getRank(tensor) != 1 || getTensorType(tensor).hasStaticShape())
    return TensorBuilder::unpackSizes(tensor);
  return unpackSizes(tensor,
                     specialize(getSize(tensor, 0), 0, kMaxOpenRank,
                                "the length of a list of sizes or axes"));
}

Value Node::squeezeAll(Value tensor) {
  auto getAxesOfSize = [&](int64_t size) {
    return llvm::filter_to_vector(
        llvm::seq(getRank(tensor)), [&](int64_t axis) {
          return getTensorType(tensor).getDimSize(axis) == size;
        });
  };
  tensor = squeeze(tensor, getAxesOfSize(1));
  SmallVector<int64_t> openAxes = getAxesOfSize(ShapedType::kDynamic);
  if (openAxes.empty())
    return tensor;

  // `kept[i]` counts the axes before `i` that stay.
  SmallVector<Value> sizes = getSizes(tensor);
  SmallVector<Value> kept = {index(0)};
  for (Value size : sizes)
    kept.push_back(createOrFold<arith::AddIOp>(
        kept.back(), createOrFold<arith::SelectOp>(
                         compareIndex(*this, CmpIPredicate::eq, size, 1),
                         index(0), index(1))));
  int64_t maxRank = getRank(tensor);
  int64_t minRank = maxRank - static_cast<int64_t>(openAxes.size());
  int64_t rank = choose(kept.back(),
                        llvm::to_vector(llvm::seq_inclusive(minRank, maxRank)));
  if (rank == maxRank)
    return tensor;
  if (rank == minRank)
    return squeeze(tensor, openAxes);

  // Each place gets the size of the last axis that could stand in it.
  SmallVector<Value> result(sizes.begin(), sizes.begin() + rank);
  for (int64_t place : llvm::seq(rank))
    for (int64_t axis : llvm::seq(place + 1, place + 1 + maxRank - rank))
      result[place] = createOrFold<arith::SelectOp>(
          compareIndex(*this, CmpIPredicate::eq, kept[axis], place),
          sizes[axis], result[place]);
  return reshape(tensor, result);
}
