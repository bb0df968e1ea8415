//===- Size.cpp -----------------------------------------------------------===//
//
// Builds symbolic sizes in a normal form: polynomials over the other kinds.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/Size.h"

#include "DynTensor/Dialect/Dyn/SizeAlgebra.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::dyn;

/// A product with more terms than this, or more factors in a term, is not
/// expanded. Repeated squaring would double them each time.
static constexpr size_t kMaxTerms = 16;
static constexpr size_t kMaxFactors = 32;

/// A sum, broadcast or conjunction with more operands than this nests, so that
/// adding one more takes constant time.
static constexpr size_t kMaxOperands = 16;

/// How many nested minima and maxima a comparison looks through.
static constexpr unsigned kProofDepth = 3;

static bool isOlder(Size lhs, Size rhs) { return lhs->id < rhs->id; }

static int64_t wrappingAdd(int64_t lhs, int64_t rhs) {
  return static_cast<int64_t>(static_cast<uint64_t>(lhs) + rhs);
}

static int64_t wrappingMultiply(int64_t lhs, int64_t rhs) {
  return static_cast<int64_t>(static_cast<uint64_t>(lhs) * rhs);
}

/// Returns the operands of `size` if it is of `kind`, and else itself.
static Shape flatten(Size size, SizeKind kind) {
  return size->kind == kind ? Shape(size->operands) : Shape{size};
}

static Size getCommutative(SizeKind kind, Shape operands) {
  llvm::sort(operands, isOlder);
  if (operands.size() == 1)
    return operands[0];
  return operands[0]->algebra->getNode(kind, operands);
}

/// Combines two sizes by an associative, commutative and idempotent operation.
static Size getUnion(SizeKind kind, Size lhs, Size rhs) {
  Shape operands = flatten(lhs, kind);
  for (Size operand : flatten(rhs, kind))
    if (!llvm::is_contained(operands, operand))
      operands.push_back(operand);
  if (operands.size() > kMaxOperands)
    operands = {lhs, rhs};
  return getCommutative(kind, operands);
}

namespace {
/// A sum of monomials. The constant term is a multiple of the monomial 1.
class Polynomial {
public:
  using Term = std::pair<Size, int64_t>;

  explicit Polynomial(SizeAlgebra &algebra) : algebra(algebra) {}
  explicit Polynomial(Size size) : algebra(*size->algebra) { add(size, 1); }

  ArrayRef<Term> getTerms() const { return terms; }

  void add(Size size, int64_t factor) {
    if (size->kind != SizeKind::Constant && size->kind != SizeKind::Sum)
      return addTerm(size, factor);
    addTerm(algebra.getConstant(1), wrappingMultiply(size->constant, factor));
    for (auto [monomial, coefficient] :
         llvm::zip_equal(size->operands, size->coefficients))
      addTerm(monomial, wrappingMultiply(coefficient, factor));
  }

  Size toSize() {
    llvm::sort(terms, [](Term lhs, Term rhs) {
      return isOlder(lhs.first, rhs.first);
    });
    int64_t constant = 0;
    Shape monomials;
    SmallVector<int64_t> coefficients;
    for (auto [monomial, coefficient] : terms) {
      if (monomial.is(1)) {
        constant = coefficient;
        continue;
      }
      monomials.push_back(monomial);
      coefficients.push_back(coefficient);
    }
    if (monomials.empty())
      return algebra.getConstant(constant);
    if (constant == 0 && monomials.size() == 1 && coefficients[0] == 1)
      return monomials[0];
    return algebra.getNode(SizeKind::Sum, monomials, constant, coefficients);
  }

  /// `monomial` may also be a sum, which then stays whole.
  void addTerm(Size monomial, int64_t coefficient) {
    auto *term =
        llvm::find_if(terms, [&](Term term) { return term.first == monomial; });
    if (term == terms.end())
      term = &terms.emplace_back(monomial, 0);
    term->second = wrappingAdd(term->second, coefficient);
    if (term->second == 0)
      terms.erase(term);
  }

private:
  SizeAlgebra &algebra;
  SmallVector<Term, 4> terms;
};
} // namespace

static Shape getFactors(Size monomial) {
  return monomial.is(1) ? Shape() : flatten(monomial, SizeKind::Product);
}

static Size getMonomial(SizeAlgebra &algebra, const Shape &factors) {
  return factors.empty() ? algebra.getConstant(1)
                         : getCommutative(SizeKind::Product, factors);
}

/// Returns null unless `divisor` has one term, which divides each of those of
/// `dividend`.
static Size divideExactly(Size dividend, Size divisor) {
  SizeAlgebra &algebra = *dividend->algebra;
  Polynomial by(divisor);
  if (by.getTerms().size() != 1 || by.getTerms()[0].second <= 0)
    return {};
  auto [byMonomial, byCoefficient] = by.getTerms()[0];
  Polynomial terms(dividend);
  Polynomial quotient(algebra);
  for (auto [monomial, coefficient] : terms.getTerms()) {
    if (coefficient % byCoefficient != 0)
      return {};
    Shape factors = getFactors(monomial);
    for (Size factor : getFactors(byMonomial)) {
      auto *position = llvm::find(factors, factor);
      if (position == factors.end())
        return {};
      factors.erase(position);
    }
    quotient.add(getMonomial(algebra, factors), coefficient / byCoefficient);
  }
  return quotient.toSize();
}

/// Returns true if algebra on `size` is algebra on integers. An unbounded
/// scalar may be a sentinel at the limits of int64, where sums wrap; sizes of
/// real tensors and their products never get there.
static bool isFarFromOverflow(Size size) {
  constexpr int64_t kFar = int64_t(1) << 61;
  auto isFar = [&](Size part) {
    Interval bounds = part->algebra->getBounds(part);
    return -kFar < bounds.min && bounds.max < kFar;
  };
  Polynomial polynomial(size);
  return llvm::all_of(polynomial.getTerms(), [&](Polynomial::Term term) {
    return -kFar < term.second && term.second < kFar &&
           llvm::all_of(getFactors(term.first), isFar);
  });
}

/// Returns true if `lhs + margin <= rhs` is certain, for a margin of 0 or 1.
static bool proveLessEqual(Size lhs, Size rhs, int64_t margin = 0,
                           unsigned depth = kProofDepth) {
  if (lhs == rhs)
    return margin == 0;
  SizeAlgebra &algebra = *lhs->algebra;
  int64_t most = algebra.getBounds(lhs).max;
  int64_t least = algebra.getBounds(rhs).min;
  if (margin ? most < least : most <= least)
    return true;
  if (isFarFromOverflow(lhs) && isFarFromOverflow(rhs) &&
      algebra.getBounds(rhs - lhs).min >= margin)
    return true;
  if (depth == 0)
    return false;
  auto isBelow = [&](Size part) {
    return proveLessEqual(part, rhs, margin, depth - 1);
  };
  auto isAbove = [&](Size part) {
    return proveLessEqual(lhs, part, margin, depth - 1);
  };
  if (Size ceiling = algebra.getCeiling(lhs); ceiling && isBelow(ceiling))
    return true;
  return (lhs->kind == SizeKind::Min && llvm::any_of(lhs->operands, isBelow)) ||
         (lhs->kind == SizeKind::Max && llvm::all_of(lhs->operands, isBelow)) ||
         (rhs->kind == SizeKind::Max && llvm::any_of(rhs->operands, isAbove)) ||
         (rhs->kind == SizeKind::Min && llvm::all_of(rhs->operands, isAbove));
}

/// Returns a condition, or its value if that was assumed.
static Condition getCondition(Size truth) {
  Size leader = truth->algebra->getLeader(truth);
  return Condition(leader.getConstant() ? leader : truth);
}

std::optional<int64_t> Size::getConstant() const {
  if (node->kind != SizeKind::Constant)
    return std::nullopt;
  return node->constant;
}

Size SizeOperand::resolve(Size sibling) const {
  return size ? size : sibling->algebra->getConstant(literal);
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

/// Returns `lhs + factor * rhs`.
static Size addMultiple(Size lhs, Size rhs, int64_t factor) {
  Polynomial sum(lhs);
  sum.add(rhs, factor);
  if (sum.getTerms().size() <= kMaxOperands || lhs.getConstant() ||
      rhs.getConstant())
    return sum.toSize();
  Polynomial nested(*lhs->algebra);
  nested.addTerm(lhs, 1);
  nested.addTerm(rhs, factor);
  return nested.toSize();
}

Size dyn::operator+(Size lhs, SizeOperand rhs) {
  return addMultiple(lhs, rhs.resolve(lhs), 1);
}

Size dyn::operator-(Size lhs, SizeOperand rhs) {
  return addMultiple(lhs, rhs.resolve(lhs), -1);
}

Size dyn::operator*(Size lhs, SizeOperand rhs) {
  SizeAlgebra &algebra = *lhs->algebra;
  Polynomial left(lhs);
  Polynomial right(rhs.resolve(lhs));
  if (left.getTerms().size() * right.getTerms().size() > kMaxTerms)
    return getCommutative(SizeKind::Product, {lhs, rhs.resolve(lhs)});

  Polynomial product(algebra);
  for (auto [leftMonomial, leftCoefficient] : left.getTerms()) {
    for (auto [rightMonomial, rightCoefficient] : right.getTerms()) {
      Shape factors = getFactors(leftMonomial);
      factors.append(getFactors(rightMonomial));
      if (factors.size() > kMaxFactors)
        return getCommutative(SizeKind::Product, {lhs, rhs.resolve(lhs)});
      product.add(getMonomial(algebra, factors),
                  wrappingMultiply(leftCoefficient, rightCoefficient));
    }
  }
  return product.toSize();
}

Size dyn::saturatingProduct(Size lhs, SizeOperand operand) {
  Size rhs = operand.resolve(lhs);
  SizeAlgebra &algebra = *lhs->algebra;
  Interval bounds = algebra.getBounds(lhs) * algebra.getBounds(rhs);
  if (lhs.is(1) || rhs.is(1) ||
      (bounds.min > Interval().min && bounds.max < Interval().max))
    return lhs * rhs;
  if (lhs.getConstant() && rhs.getConstant())
    return algebra.getConstant(Interval().max);
  return getCommutative(SizeKind::SaturatingProduct, {lhs, rhs});
}

/// Turns `floor((floor(x / a) + c) / by)`, which strided windows pile up, into
/// `floor((x + c * a) / (a * by))`. Returns null for another dividend.
static Size mergeDivisions(Size dividend, int64_t by) {
  int64_t offset = dividend->kind == SizeKind::Sum ? dividend->constant : 0;
  Size inner = dividend - offset;
  if (inner->kind != SizeKind::FloorDiv || by > kMaxSize ||
      !isFarFromOverflow(inner->operands[0]))
    return {};
  std::optional<int64_t> innerBy = inner->operands[1].getConstant();
  if (!innerBy || *innerBy > kMaxSize / by)
    return {};
  return floorDiv(inner->operands[0] + offset * *innerBy, *innerBy * by);
}

Size dyn::floorDiv(Size dividend, SizeOperand operand) {
  Size divisor = operand.resolve(dividend);
  SizeAlgebra &algebra = *dividend->algebra;
  if (divisor.is(1))
    return dividend;
  bool isExact = isFarFromOverflow(dividend);
  if (Size quotient = isExact ? divideExactly(dividend, divisor) : Size())
    return quotient;

  // The result is computed even where it does not matter, and must not trap.
  divisor = max(divisor, 1);
  std::optional<int64_t> by = divisor.getConstant();
  if (by && dividend.getConstant())
    return algebra.getConstant(
        llvm::divideFloorSigned(dividend->constant, *by));
  if (!by || !isExact)
    return algebra.getNode(SizeKind::FloorDiv, {dividend, divisor});

  // floor((by * whole + rest) / by) = whole + floor(rest / by).
  Polynomial terms(dividend);
  Polynomial whole(algebra);
  for (auto [monomial, coefficient] : terms.getTerms())
    if (monomial.is(1) || coefficient % *by == 0)
      whole.add(monomial, llvm::divideFloorSigned(coefficient, *by));
  Size quotient = whole.toSize();
  Size remainder = dividend - quotient * divisor;
  if (Size merged = mergeDivisions(remainder, *by))
    return quotient + merged;
  Size rest = algebra.getNode(SizeKind::FloorDiv, {remainder, divisor});
  Interval bounds = algebra.getBounds(rest);
  return bounds.min == bounds.max ? quotient + bounds.min : quotient + rest;
}

Size dyn::ceilDiv(Size dividend, SizeOperand divisor) {
  return floorDiv(dividend - 1, divisor) + 1;
}

Size dyn::min(Size lhs, SizeOperand operand) {
  Size rhs = operand.resolve(lhs);
  if (le(lhs, rhs).isTrue())
    return lhs;
  if (le(rhs, lhs).isTrue())
    return rhs;
  return getCommutative(SizeKind::Min, {lhs, rhs});
}

Size dyn::max(Size lhs, SizeOperand operand) {
  Size rhs = operand.resolve(lhs);
  if (le(rhs, lhs).isTrue())
    return lhs;
  if (le(lhs, rhs).isTrue())
    return rhs;
  return getCommutative(SizeKind::Max, {lhs, rhs});
}

Size dyn::broadcast(Size lhs, Size rhs) {
  if (lhs.is(1))
    return rhs;
  if (rhs.is(1) || eq(lhs, 1).isFalse())
    return lhs;
  if (eq(rhs, 1).isFalse())
    return rhs;
  return getUnion(SizeKind::Broadcast, lhs, rhs);
}

/// Returns true if `truth` says that `size` is 0, and `multiple` is then 0 too.
static bool vanishesWith(Size multiple, Size size, Size truth) {
  return truth->kind == SizeKind::Equal &&
         llvm::is_contained(truth->operands, size) &&
         llvm::is_contained(truth->operands, size->algebra->getConstant(0)) &&
         llvm::all_of(Polynomial(multiple).getTerms(),
                      [&](Polynomial::Term term) {
                        return llvm::is_contained(getFactors(term.first), size);
                      });
}

Size dyn::select(Condition condition, SizeOperand onTrue, SizeOperand onFalse) {
  Size truth = getCondition(condition.asSize()).asSize();
  Size lhs = onTrue.resolve(truth);
  Size rhs = onFalse.resolve(truth);
  if (truth.is(1) || lhs == rhs)
    return lhs;
  if (truth.is(0))
    return rhs;
  if (truth->kind == SizeKind::Not)
    return select(!condition, rhs, lhs);
  // Where the two are equal, either will do.
  if (truth->kind == SizeKind::Equal &&
      llvm::is_contained(truth->operands, lhs) &&
      llvm::is_contained(truth->operands, rhs))
    return rhs;
  // To ONNX's Reshape, a 0 means the input's size, which is often a multiple.
  if (vanishesWith(lhs, rhs, truth))
    return rhs;
  return truth->algebra->getNode(SizeKind::Select, {truth, lhs, rhs});
}

//===----------------------------------------------------------------------===//
// Conditions
//===----------------------------------------------------------------------===//

Condition dyn::eq(Size size, SizeOperand operand) {
  SizeAlgebra &algebra = *size->algebra;
  Size lhs = algebra.getLeader(size);
  Size rhs = algebra.getLeader(operand.resolve(size));
  if (lhs == rhs)
    return algebra.getTruth(true);
  if (proveLessEqual(lhs, rhs, 1) || proveLessEqual(rhs, lhs, 1))
    return algebra.getTruth(false);
  return getCondition(getCommutative(SizeKind::Equal, {lhs, rhs}));
}

Condition dyn::le(Size lhs, SizeOperand operand) {
  Size rhs = operand.resolve(lhs);
  SizeAlgebra &algebra = *lhs->algebra;
  if (proveLessEqual(lhs, rhs))
    return algebra.getTruth(true);
  if (proveLessEqual(rhs, lhs, 1))
    return algebra.getTruth(false);
  return getCondition(algebra.getNode(SizeKind::LessEqual, {lhs, rhs}));
}

Condition dyn::ne(Size lhs, SizeOperand rhs) { return !eq(lhs, rhs); }
Condition dyn::ge(Size lhs, SizeOperand rhs) {
  return le(rhs.resolve(lhs), lhs);
}
Condition dyn::lt(Size lhs, SizeOperand rhs) { return !ge(lhs, rhs); }
Condition dyn::gt(Size lhs, SizeOperand rhs) { return !le(lhs, rhs); }

Condition dyn::operator!(Condition condition) {
  Size truth = condition.asSize();
  if (truth.getConstant())
    return truth->algebra->getTruth(condition.isFalse());
  if (truth->kind == SizeKind::Not)
    return Condition(truth->operands[0]);
  return getCondition(truth->algebra->getNode(SizeKind::Not, truth));
}

Condition dyn::operator&&(Condition lhs, Condition rhs) {
  if (lhs.isFalse() || rhs.isTrue())
    return lhs;
  if (lhs.isTrue() || rhs.isFalse())
    return rhs;
  return getCondition(getUnion(SizeKind::And, lhs.asSize(), rhs.asSize()));
}

Condition dyn::operator||(Condition lhs, Condition rhs) {
  return !(!lhs && !rhs);
}
