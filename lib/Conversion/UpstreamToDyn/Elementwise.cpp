//===- Elementwise.cpp ----------------------------------------------------===//
//
// Raises linalg ops without reductions: arithmetic, broadcasts and transposes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Raiser.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::dyn;

/// Stands for the loop of an axis that is read at 0 only.
static constexpr int64_t kNoLoop = -1;

static std::optional<Predicate> getPredicate(arith::CmpFPredicate predicate) {
  switch (predicate) {
  case arith::CmpFPredicate::OEQ:
    return Predicate::Equal;
  case arith::CmpFPredicate::UNE:
    return Predicate::NotEqual;
  case arith::CmpFPredicate::OLT:
    return Predicate::Less;
  case arith::CmpFPredicate::OLE:
    return Predicate::LessEqual;
  case arith::CmpFPredicate::OGT:
    return Predicate::Greater;
  case arith::CmpFPredicate::OGE:
    return Predicate::GreaterEqual;
  default:
    return std::nullopt;
  }
}

namespace {
/// Turns each scalar of a body into a tensor that broadcasts to the result.
class BodyRaiser {
public:
  BodyRaiser(Raiser &raiser, linalg::LinalgOp op)
      : raiser(raiser), shapes(raiser.getShapes()), op(op),
        shape(shapes.getShape(op.getDpsInits().front())) {}

  Value raiseBody() {
    for (Operation &nested : op.getBlock()->without_terminator()) {
      if (nested.getNumResults() != 1 || nested.getNumRegions() > 0)
        return nullptr;
      tensors[nested.getResult(0)] = raise(&nested);
    }
    return get(op.getBlock()->getTerminator()->getOperand(0));
  }

private:
  Value get(Value scalar);
  Value raise(Operation *scalarOp);
  Value raiseInput(OpOperand &input);
  Value raiseRead(tensor::ExtractOp read);
  std::optional<int64_t> matchLoop(Value index, Size size);
  Value align(Value tensor, ArrayRef<int64_t> loops);

  template <typename OpT>
  Value map(Operation *scalarOp) {
    auto operands = llvm::map_to_vector(
        scalarOp->getOperands(), [&](Value scalar) { return get(scalar); });
    if (llvm::is_contained(operands, nullptr))
      return nullptr;
    return raiser.build<OpT>(scalarOp->getResult(0).getType(),
                             ValueRange(operands));
  }

  Raiser &raiser;
  ShapeContext &shapes;
  linalg::LinalgOp op;
  Shape shape;
  /// Null for a scalar that has no tensor, which matters only if it is needed.
  DenseMap<Value, Value> tensors;
};
} // namespace

Value BodyRaiser::get(Value scalar) {
  if (auto found = tensors.find(scalar); found != tensors.end())
    return found->second;
  Value tensor;
  if (scalar.getParentBlock() == op.getBlock())
    tensor = raiseInput(*op.getMatchingOpOperand(cast<BlockArgument>(scalar)));
  else if (scalar.getType() == getElementTypeOrSelf(op->getResult(0)) ||
           isPlainFloat(scalar.getType()))
    tensor = raiser.fromScalar(scalar);
  return tensors[scalar] = tensor;
}

/// Moves each axis of `tensor` to the place of the loop that runs over it.
Value BodyRaiser::align(Value tensor, ArrayRef<int64_t> loops) {
  for (auto [loop, size] : llvm::zip_equal(loops, shapes.getShape(tensor)))
    if (!(loop == kNoLoop ? eq(size, 1) : eq(size, shape[loop])).isTrue())
      return nullptr;
  tensor = raiser.readCompact(tensor);
  if (!tensor)
    return nullptr;
  loops = loops.take_back(cast<ShapedType>(tensor.getType()).getRank());
  auto rank = static_cast<int64_t>(shape.size());
  int64_t first = rank - static_cast<int64_t>(loops.size());
  if (first >= 0 && llvm::all_of_zip(loops, llvm::seq(first, rank),
                                     [](int64_t loop, int64_t place) {
                                       return loop == kNoLoop || loop == place;
                                     }))
    return tensor;

  SmallVector<int64_t> units;
  SmallVector<int64_t> used;
  for (auto [axis, loop] : llvm::enumerate(loops))
    loop == kNoLoop ? units.push_back(static_cast<int64_t>(axis))
                    : used.push_back(loop);
  SmallVector<int64_t> sorted = used;
  llvm::sort(sorted);
  if (std::adjacent_find(sorted.begin(), sorted.end()) != sorted.end())
    return nullptr;
  if (!units.empty())
    tensor = raiser.apply<SqueezeOp>(tensor, units);
  tensor = raiser.arrange(tensor, used, sorted);
  SmallVector<int64_t> gaps;
  for (int64_t loop : llvm::seq(sorted.empty() ? rank : sorted.front(), rank))
    if (!llvm::is_contained(sorted, loop))
      gaps.push_back(loop - sorted.front());
  return gaps.empty() ? tensor : raiser.apply<UnsqueezeOp>(tensor, gaps);
}

Value BodyRaiser::raiseInput(OpOperand &input) {
  if (!isa<TensorType>(input.get().getType()))
    return input.get().getType().isIndex() ? nullptr : get(input.get());
  SmallVector<int64_t> loops;
  for (AffineExpr expr : op.getMatchingIndexingMap(&input).getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(expr);
    if (!loop && expr != 0)
      return nullptr;
    loops.push_back(loop ? loop.getPosition() : kNoLoop);
  }
  return align(input.get(), loops);
}

/// Front ends read an axis that may be broadcast at `size == 1 ? 0 : index`.
std::optional<int64_t> BodyRaiser::matchLoop(Value index, Size size) {
  if (isZeroInteger(index))
    return kNoLoop;
  auto choice = index.getDefiningOp<arith::SelectOp>();
  if (choice && isZeroInteger(choice.getTrueValue())) {
    auto test = choice.getCondition().getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != arith::CmpIPredicate::eq ||
        !isOneInteger(test.getRhs()) || !isSizeType(test.getLhs().getType()) ||
        !eq(shapes.getValue(test.getLhs()), size).isTrue())
      return std::nullopt;
    if (size.is(1))
      return kNoLoop;
    index = choice.getFalseValue();
  }
  auto loop = index.getDefiningOp<linalg::IndexOp>();
  return loop ? std::optional<int64_t>(loop.getDim()) : std::nullopt;
}

Value BodyRaiser::raiseRead(tensor::ExtractOp read) {
  Value tensor = read.getTensor();
  if (tensor.getParentBlock() == op.getBlock() ||
      read.getTensor().getType().getEncoding() ||
      read.getType() != getElementTypeOrSelf(op->getResult(0)))
    return nullptr;
  SmallVector<int64_t> loops;
  SmallVector<int64_t> reversed;
  for (auto [axis, index, size] :
       llvm::enumerate(read.getIndices(), shapes.getShape(tensor))) {
    auto difference = index.getDefiningOp<arith::SubIOp>();
    std::optional<int64_t> last =
        difference ? getConstantIntValue(difference.getLhs()) : std::nullopt;
    bool isReversed = last && (size - 1).is(*last);
    if (isReversed)
      reversed.push_back(static_cast<int64_t>(axis));
    std::optional<int64_t> loop =
        matchLoop(isReversed ? difference.getRhs() : index, size);
    if (!loop)
      return nullptr;
    loops.push_back(*loop);
  }
  tensor = raiser.reverse(tensor, reversed);
  return tensor ? align(tensor, loops) : nullptr;
}

Value BodyRaiser::raise(Operation *scalarOp) {
  if (auto read = dyn_cast<tensor::ExtractOp>(scalarOp))
    return raiseRead(read);
  if (scalarOp->getNumOperands() == 0
          ? !isa<arith::ConstantOp>(scalarOp) ||
                !isPlainFloat(scalarOp->getResult(0).getType())
          : !isPlainFloat(scalarOp->getOperands().back().getType()))
    return nullptr;
  return TypeSwitch<Operation *, Value>(scalarOp)
      .Case([&](arith::ConstantOp constant) {
        return raiser.fromScalar(constant);
      })
      .Case([&](arith::AddFOp typed) { return map<AddOp>(typed); })
      .Case([&](arith::SubFOp typed) { return map<SubOp>(typed); })
      .Case([&](arith::MulFOp typed) { return map<MulOp>(typed); })
      .Case([&](arith::DivFOp typed) { return map<DivOp>(typed); })
      .Case([&](arith::NegFOp typed) { return map<NegOp>(typed); })
      .Case([&](arith::MaximumFOp typed) { return map<MaxOp>(typed); })
      .Case([&](arith::MinimumFOp typed) { return map<MinOp>(typed); })
      .Case([&](arith::SelectOp typed) { return map<dyn::SelectOp>(typed); })
      .Case([&](math::AbsFOp typed) { return map<AbsOp>(typed); })
      .Case([&](math::CeilOp typed) { return map<CeilOp>(typed); })
      .Case([&](math::ErfOp typed) { return map<ErfOp>(typed); })
      .Case([&](math::ExpOp typed) { return map<ExpOp>(typed); })
      .Case([&](math::FloorOp typed) { return map<FloorOp>(typed); })
      .Case([&](math::LogOp typed) { return map<LogOp>(typed); })
      .Case([&](math::RoundEvenOp typed) { return map<RoundOp>(typed); })
      .Case([&](math::SqrtOp typed) { return map<SqrtOp>(typed); })
      .Case([&](math::TanhOp typed) { return map<TanhOp>(typed); })
      .Case([&](math::RsqrtOp typed) -> Value {
        Value root = map<SqrtOp>(typed);
        Value one = raiser.fromScalar(arith::ConstantOp::create(
            raiser, raiser.getFloatAttr(typed.getType(), 1)));
        return root ? raiser.apply<DivOp>(one, root) : nullptr;
      })
      .Case([&](arith::CmpFOp test) -> Value {
        std::optional<Predicate> predicate = getPredicate(test.getPredicate());
        Value lhs = get(test.getLhs());
        Value rhs = get(test.getRhs());
        return predicate && lhs && rhs
                   ? raiser.build<CompareOp>(test.getType(), *predicate, lhs,
                                             rhs)
                   : nullptr;
      })
      .Default(Value());
}

Value dyn::raiseElementwise(Raiser &raiser, linalg::LinalgOp op) {
  if (op->getNumResults() != 1 ||
      !op.getIndexingMapsArray().back().isIdentity())
    return nullptr;
  return BodyRaiser(raiser, op).raiseBody();
}
