//===- SizeAlgebra.cpp ----------------------------------------------------===//
//
// Uniquing, bounds and assumptions for symbolic sizes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/SizeAlgebra.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::dyn;

static constexpr Interval kUnbounded;

/// How many levels of operands `getBounds` searches for assumptions.
static constexpr unsigned kAssumptionDepth = 3;

static bool isInfinite(int64_t bound) {
  return bound == kUnbounded.min || bound == kUnbounded.max;
}

static int64_t addBounds(int64_t lhs, int64_t rhs, int64_t infinity) {
  int64_t sum = 0;
  if (lhs == infinity || rhs == infinity || llvm::AddOverflow(lhs, rhs, sum))
    return infinity;
  return sum;
}

static int64_t multiplyBounds(int64_t lhs, int64_t rhs) {
  if (lhs == 0 || rhs == 0)
    return 0;
  int64_t product = 0;
  if (isInfinite(lhs) || isInfinite(rhs) ||
      llvm::MulOverflow(lhs, rhs, product))
    return (lhs < 0) == (rhs < 0) ? kUnbounded.max : kUnbounded.min;
  return product;
}

Interval dyn::operator+(Interval lhs, Interval rhs) {
  return {addBounds(lhs.min, rhs.min, kUnbounded.min),
          addBounds(lhs.max, rhs.max, kUnbounded.max)};
}

Interval dyn::operator*(Interval lhs, Interval rhs) {
  auto [min, max] = std::minmax(
      {multiplyBounds(lhs.min, rhs.min), multiplyBounds(lhs.min, rhs.max),
       multiplyBounds(lhs.max, rhs.min), multiplyBounds(lhs.max, rhs.max)});
  return {min, max};
}

static Interval divideBounds(Interval dividend, Interval divisor) {
  int64_t least = std::max<int64_t>(divisor.min, 1);
  int64_t most = std::max(divisor.max, least);
  auto divide = [](int64_t bound, int64_t by) {
    return isInfinite(bound) ? bound : llvm::divideFloorSigned(bound, by);
  };
  return {divide(dividend.min, dividend.min < 0 ? least : most),
          divide(dividend.max, dividend.max < 0 ? most : least)};
}

/// Returns true if a bound of a sum with the term `factor * bounds` does not
/// fit into int64, so that the sum may wrap to any value.
static bool mayWrap(Interval sum, Interval bounds, int64_t factor) {
  int64_t low = 0;
  int64_t high = 0;
  if (llvm::MulOverflow(bounds.min, factor, low) ||
      llvm::MulOverflow(bounds.max, factor, high))
    return true;
  if (factor < 0)
    std::swap(low, high);
  return llvm::AddOverflow(sum.min, low, low) ||
         llvm::AddOverflow(sum.max, high, high);
}

/// Returns the `bounds` of `size` without an end that `truth` compares it with.
static Interval narrowWhereFalse(Size truth, Size size, Interval bounds) {
  if (truth->kind != SizeKind::Equal || bounds.min >= bounds.max ||
      !llvm::is_contained(truth->operands, size))
    return bounds;
  Size other = truth->operands[truth->operands[0] == size];
  if (other.is(bounds.min) && !isInfinite(bounds.min))
    ++bounds.min;
  else if (other.is(bounds.max) && !isInfinite(bounds.max))
    --bounds.max;
  return bounds;
}

void SizeNode::Profile(llvm::FoldingSetNodeID &profile) const {
  profile.AddInteger(static_cast<unsigned>(kind));
  profile.AddInteger(constant);
  profile.AddPointer(value.getAsOpaquePointer());
  for (Size operand : operands)
    profile.AddPointer(operand.getNode());
  for (int64_t coefficient : coefficients)
    profile.AddInteger(coefficient);
}

Size SizeAlgebra::unique(SizeNode node) {
  llvm::FoldingSetNodeID profile;
  node.Profile(profile);
  void *position = nullptr;
  if (SizeNode *existing = nodes.FindNodeOrInsertPos(profile, position))
    return Size(existing);

  node.algebra = this;
  node.id = nodes.size();
  node.operands = node.operands.copy(allocator);
  node.coefficients = node.coefficients.copy(allocator);
  node.bounds = computeBounds(node, /*depth=*/0);
  auto *stored = new (allocator) SizeNode(node);
  nodes.InsertNode(stored, position);
  return Size(stored);
}

Size SizeAlgebra::getNode(SizeKind kind, ArrayRef<Size> operands,
                          int64_t constant, ArrayRef<int64_t> coefficients) {
  SizeNode node;
  node.kind = kind;
  node.operands = operands;
  node.constant = constant;
  node.coefficients = coefficients;
  return unique(node);
}

Size SizeAlgebra::getConstant(int64_t value) {
  return getNode(SizeKind::Constant, {}, value);
}

Size SizeAlgebra::getSymbol(Value scalar) { return getSymbol(scalar, 0); }

Size SizeAlgebra::getSymbol(Value tensor, int64_t axis) {
  SizeNode node;
  node.kind = SizeKind::Symbol;
  node.value = tensor;
  node.constant = axis;
  return unique(node);
}

Size SizeAlgebra::getProduct(ArrayRef<Size> factors) {
  Size product = getConstant(1);
  for (Size factor : factors)
    product = product * factor;
  return product;
}

/// At depth 0 the operands contribute only their unconditional bounds.
Interval SizeAlgebra::computeBounds(const SizeNode &node,
                                    unsigned depth) const {
  auto operands = llvm::map_to_vector<4>(node.operands, [&](Size operand) {
    return depth ? getBounds(operand, depth - 1) : operand->bounds;
  });
  auto fold = [&](auto combine) {
    return llvm::accumulate(llvm::drop_begin(operands), operands[0], combine);
  };
  switch (node.kind) {
  case SizeKind::Constant:
    return {node.constant, node.constant};
  case SizeKind::Symbol:
    if (isa<ShapedType>(node.value.getType()))
      return {0, kMaxSize};
    if (node.value.getType().isInteger(32))
      return {llvm::minIntN(32), llvm::maxIntN(32)};
    return node.value.getType().isInteger(1) ? Interval{0, 1} : kUnbounded;
  case SizeKind::Sum: {
    Interval sum{node.constant, node.constant};
    for (auto [term, bounds, factor] :
         llvm::zip_equal(node.operands, operands, node.coefficients)) {
      // Numbers of elements stay far below their bounds, and do not wrap.
      if (term->kind != SizeKind::Product && mayWrap(sum, bounds, factor))
        return kUnbounded;
      sum = sum + bounds * Interval{factor, factor};
    }
    return sum;
  }
  case SizeKind::Product:
    if (llvm::any_of(operands, [](Interval bounds) {
          return isInfinite(bounds.min) || isInfinite(bounds.max);
        }))
      return kUnbounded;
    return fold(std::multiplies<>());
  case SizeKind::SaturatingProduct: {
    Interval product = fold(std::multiplies<>());
    return product.min == kUnbounded.min ? kUnbounded : product;
  }
  case SizeKind::FloorDiv:
    return divideBounds(operands[0], operands[1]);
  case SizeKind::Min:
    return {std::min(operands[0].min, operands[1].min),
            std::min(operands[0].max, operands[1].max)};
  case SizeKind::Max:
    return {std::max(operands[0].min, operands[1].min),
            std::max(operands[0].max, operands[1].max)};
  case SizeKind::Broadcast:
    return fold([](Interval lhs, Interval rhs) { return lhs.unite(rhs); });
  case SizeKind::Select:
    return operands[1].unite(
        narrowWhereFalse(node.operands[0], node.operands[2], operands[2]));
  case SizeKind::Equal:
  case SizeKind::LessEqual:
  case SizeKind::Not:
  case SizeKind::And:
    return {0, 1};
  }
  llvm_unreachable("unknown kind of size");
}

Interval SizeAlgebra::getBounds(Size size) const {
  return getBounds(size, kAssumptionDepth);
}

Interval SizeAlgebra::getBounds(Size size, unsigned depth) const {
  Interval bounds =
      size->bounds.intersect(assumedBounds.lookup(size.getNode()));
  return depth ? bounds.intersect(computeBounds(*size.getNode(), depth))
               : bounds;
}

Size SizeAlgebra::getLeader(Size size) const {
  while (Size next = leaders.lookup(size.getNode()))
    size = next;
  return size;
}

void SizeAlgebra::assume(Condition condition) {
  Size truth = condition.asSize();
  if (truth.getConstant())
    return;
  assumeEqual(truth, getConstant(1));
  ArrayRef<Size> operands = truth->operands;
  switch (truth->kind) {
  case SizeKind::And:
    for (Size operand : operands)
      assume(Condition(operand));
    return;
  case SizeKind::Equal:
    return assumeEqual(operands[0], operands[1]);
  case SizeKind::LessEqual:
    return assumeLessEqual(operands[0], operands[1], /*margin=*/0);
  case SizeKind::Not: {
    Size negated = operands[0];
    assumeEqual(negated, getConstant(0));
    if (negated->kind == SizeKind::LessEqual)
      assumeLessEqual(negated->operands[1], negated->operands[0], /*margin=*/1);
    if (negated->kind == SizeKind::Equal) {
      assumeUnequal(negated->operands[0], negated->operands[1]);
      assumeUnequal(negated->operands[1], negated->operands[0]);
    }
    return;
  }
  default:
    return;
  }
}

void SizeAlgebra::assumeEqual(Size lhs, Size rhs) {
  lhs = getLeader(lhs);
  rhs = getLeader(rhs);
  if (lhs == rhs || (lhs.getConstant() && rhs.getConstant()))
    return;
  // A constant leads, or else the older size, which cannot contain the newer.
  if (lhs.getConstant() || (!rhs.getConstant() && lhs->id < rhs->id))
    std::swap(lhs, rhs);
  Interval bounds = getBounds(lhs).intersect(getBounds(rhs));
  assumeBounds(lhs, bounds);
  assumeBounds(rhs, bounds);
  leaders.insert(lhs.getNode(), rhs);
}

/// Narrows the bounds of `lhs` if `rhs` is a constant at one of their ends.
void SizeAlgebra::assumeUnequal(Size lhs, Size rhs) {
  Interval bounds = getBounds(lhs);
  if (bounds.min == bounds.max)
    return;
  if (rhs.is(bounds.min))
    assumeBounds(lhs, {bounds.min + 1, bounds.max});
  else if (rhs.is(bounds.max))
    assumeBounds(lhs, {bounds.min, bounds.max - 1});
}

/// Assumes `lhs + margin <= rhs`.
void SizeAlgebra::assumeLessEqual(Size lhs, Size rhs, int64_t margin) {
  if (!lhs.getConstant() && !rhs.getConstant())
    ceilings.insert(lhs.getNode(), rhs);
  Interval left = getBounds(lhs);
  Interval right = getBounds(rhs);
  assumeBounds(lhs, Interval{kUnbounded.min, right.max} +
                        Interval{-margin, -margin});
  assumeBounds(rhs,
               Interval{left.min, kUnbounded.max} + Interval{margin, margin});
}

void SizeAlgebra::assumeBounds(Size size, Interval bounds) {
  if (size.getConstant())
    return;
  bounds = bounds.intersect(getBounds(size));
  // Contradictory facts mark dead code, about which nothing need be known.
  if (bounds.min > bounds.max)
    return;
  assumedBounds.insert(size.getNode(), bounds);
  if (bounds.min == bounds.max && getLeader(size) == size)
    leaders.insert(size.getNode(), getConstant(bounds.min));

  // Bounds on `a * x + b` bound `x` too, unless the sum may wrap.
  if (size->kind != SizeKind::Sum || isInfinite(size->bounds.min) ||
      isInfinite(size->bounds.max))
    return;
  int64_t factor = size->coefficients[0];
  if (size->constant != 0)
    assumeBounds(size - size->constant,
                 bounds + Interval{-size->constant, -size->constant});
  else if (size->operands.size() == 1 && factor > 0)
    assumeBounds(size->operands[0],
                 {llvm::divideCeilSigned(bounds.min, factor),
                  llvm::divideFloorSigned(bounds.max, factor)});
}
