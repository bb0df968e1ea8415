//===- Size.h -------------------------------------------------------------===//
//
// Symbolic integers and conditions: the language of shape functions.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_SIZE_H
#define DYNTENSOR_DIALECT_DYN_SIZE_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/FoldingSet.h"

#include <limits>
#include <optional>

namespace mlir::dyn {

class SizeAlgebra;
struct SizeNode;

/// No tensor has a larger size on any axis. The limit makes the casts of sizes
/// to int32, which exporters are fond of, provably lossless.
constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max();

/// A closed range of integers. The limits of int64 stand for "unbounded".
struct Interval {
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();

  bool contains(int64_t value) const { return min <= value && value <= max; }
  Interval intersect(Interval other) const {
    return {std::max(min, other.min), std::min(max, other.max)};
  }
  Interval unite(Interval other) const {
    return {std::min(min, other.min), std::max(max, other.max)};
  }
};
Interval operator+(Interval lhs, Interval rhs);
Interval operator*(Interval lhs, Interval rhs);

enum class SizeKind : uint8_t {
  Constant,
  /// An integer scalar, or one size of a tensor.
  Symbol,
  /// `constant + sum(coefficients[i] * operands[i])`.
  Sum,
  Product,
  /// A product that gives the largest int64 instead of wrapping.
  SaturatingProduct,
  /// The divisor is positive.
  FloorDiv,
  Min,
  Max,
  /// The first operand that is not 1, or 1.
  Broadcast,
  Select,
  // Conditions, whose value is 0 or 1.
  Equal,
  LessEqual,
  Not,
  And,
};

/// A 64-bit integer expression, simplified and uniqued by its SizeAlgebra, so
/// that `==` means "provably the same".
class Size {
public:
  Size() = default;
  explicit Size(const SizeNode *node) : node(node) {}

  explicit operator bool() const { return node; }
  const SizeNode *operator->() const { return node; }
  const SizeNode *getNode() const { return node; }
  bool operator==(Size other) const { return node == other.node; }
  bool operator!=(Size other) const { return node != other.node; }

  std::optional<int64_t> getConstant() const;
  bool is(int64_t value) const { return getConstant() == value; }

private:
  const SizeNode *node = nullptr;
};

using Shape = SmallVector<Size, 4>;

struct SizeNode : llvm::FoldingSetNode {
  SizeAlgebra *algebra = nullptr;
  SizeKind kind = SizeKind::Constant;
  /// Creation order, which makes the order of operands deterministic.
  unsigned id = 0;
  /// A Constant's value, a Sum's constant term, or a tensor Symbol's axis.
  int64_t constant = 0;
  ArrayRef<Size> operands;
  ArrayRef<int64_t> coefficients;
  /// The scalar or tensor that a Symbol stands for.
  Value value;
  /// Bounds that hold without any assumption.
  Interval bounds;

  void Profile(llvm::FoldingSetNodeID &profile) const; // NOLINT: LLVM's name.
};

/// A statement about sizes.
class Condition {
public:
  Condition() = default;
  explicit Condition(Size truth) : truth(truth) {}

  /// Returns 1 where the condition holds, and 0 elsewhere.
  Size asSize() const { return truth; }
  bool isTrue() const { return truth.is(1); }
  bool isFalse() const { return truth.is(0); }

private:
  Size truth;
};

/// A size or a literal, so that formulas read `max(size - 1, 0)`.
class SizeOperand {
public:
  SizeOperand(Size size) : size(size) {}
  SizeOperand(int64_t literal) : literal(literal) {}

  /// Returns the operand in the algebra of `sibling`.
  Size resolve(Size sibling) const;

private:
  Size size;
  int64_t literal = 0;
};

Size operator+(Size lhs, SizeOperand rhs);
Size operator-(Size lhs, SizeOperand rhs);
Size operator*(Size lhs, SizeOperand rhs);
Size saturatingProduct(Size lhs, SizeOperand rhs);
/// The divisor must be positive wherever the result matters.
Size floorDiv(Size dividend, SizeOperand divisor);
Size ceilDiv(Size dividend, SizeOperand divisor);
Size min(Size lhs, SizeOperand rhs);
Size max(Size lhs, SizeOperand rhs);
/// The size that two sizes broadcast to, if they do.
Size broadcast(Size lhs, Size rhs);
Size select(Condition condition, SizeOperand onTrue, SizeOperand onFalse);

Condition eq(Size lhs, SizeOperand rhs);
Condition ne(Size lhs, SizeOperand rhs);
Condition le(Size lhs, SizeOperand rhs);
Condition lt(Size lhs, SizeOperand rhs);
Condition ge(Size lhs, SizeOperand rhs);
Condition gt(Size lhs, SizeOperand rhs);
Condition operator!(Condition condition);
Condition operator&&(Condition lhs, Condition rhs);
Condition operator||(Condition lhs, Condition rhs);

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_SIZE_H
