//===- ShapeInference.cpp -------------------------------------------------===//
//
// Runs shape functions, for the verifier and the passes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/ShapeInference.h"

#include "DynTensor/Dialect/Dyn/DynInterfaces.h"
#include "DynTensor/Dialect/Dyn/SizeEmitter.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace mlir::dyn;

SizeMessage &SizeMessage::operator<<(ArrayRef<Size> shape) {
  format +=
      "[" + llvm::join(SmallVector<StringRef>(shape.size(), "{}"), ", ") + "]";
  llvm::append_range(sizes, shape);
  return *this;
}

SizeMessage &SizeMessage::operator<<(StringRef text) {
  format += text;
  return *this;
}

std::string SizeMessage::str() const {
  std::string text;
  StringRef rest = format;
  for (Size size : sizes) {
    auto [head, tail] = rest.split("{}");
    std::optional<int64_t> constant = size.getConstant();
    text += head.str() + (constant ? std::to_string(*constant) : "?");
    rest = tail;
  }
  return text + rest.str();
}

LogicalResult ShapeInference::run(Operation *op) {
  if (failed(cast<ShapeOpInterface>(op).inferShapes(*this)))
    return failure();
  for (auto [result, shape] : llvm::zip_equal(op->getResults(), results)) {
    for (Size size : shape)
      require(le(size, kMaxSize),
              {"a size of {} is above the limit of " + Twine(kMaxSize), size});
    // A result is unranked only while its type is being inferred.
    auto type = dyn_cast<RankedTensorType>(result.getType());
    if (!type)
      continue;
    if (type.getRank() != static_cast<int64_t>(shape.size()))
      return reject("has a result of rank " + Twine(shape.size()) +
                    ", but its type has rank " + Twine(type.getRank()));
    for (auto [axis, declared] : llvm::enumerate(type.getShape())) {
      if (ShapedType::isDynamic(declared))
        continue;
      require(eq(shape[axis], declared),
              {"has a result of size {} on axis " + Twine(axis) +
                   ", but its type says " + Twine(declared),
               shape[axis]});
      shape[axis] = getConstant(declared);
    }
  }
  return success();
}

std::optional<std::string> ShapeInference::getError() const {
  if (!rejection.empty())
    return rejection;
  for (const Requirement &requirement : requirements)
    if (requirement.condition.isFalse())
      return requirement.message.str();
  return std::nullopt;
}

Size ShapeInference::getDataDependentSize(Value result, int64_t axis,
                                          Size upperBound) {
  Size symbol = context.getSymbol(result, axis);
  dataDependentSizes.push_back({symbol, upperBound});
  return symbol;
}

LogicalResult ShapeInference::addResult(ArrayRef<Size> shape) {
  results.emplace_back(shape);
  return success();
}

LogicalResult ShapeInference::reject(const Twine &reason) {
  rejection = reason.str();
  return failure();
}

LogicalResult ShapeInference::checkAxes(ArrayRef<int64_t> axes, size_t rank) {
  llvm::SmallBitVector seen(rank);
  for (int64_t axis : axes) {
    if (axis < 0 || static_cast<size_t>(axis) >= rank)
      return reject("axis " + Twine(axis) + " is out of range for rank " +
                    Twine(rank));
    if (seen.test(axis))
      return reject("axis " + Twine(axis) + " is given twice");
    seen.set(axis);
  }
  return success();
}

/// Decides a comparison again, under the facts that are assumed now.
static Condition reconsider(Size truth) {
  ArrayRef<Size> operands = truth->operands;
  if (truth->kind == SizeKind::Not)
    return !reconsider(operands[0]);
  if (truth->kind == SizeKind::Equal)
    return eq(operands[0], operands[1]);
  if (truth->kind == SizeKind::LessEqual)
    return le(operands[0], operands[1]);
  return Condition(truth);
}

/// Also proves `a || b` where `b` follows from `!a`, as in `n >= 1 || n == 0`.
static bool isProven(Condition condition) {
  Size truth = condition.asSize();
  if (truth->kind != SizeKind::Not ||
      truth->operands[0]->kind != SizeKind::And ||
      truth->operands[0]->operands.size() != 2)
    return condition.isTrue();
  ArrayRef<Size> negated = truth->operands[0]->operands;
  SizeAlgebra::Scope scope(*truth->algebra);
  truth->algebra->assume(Condition(negated[0]));
  return reconsider(negated[1]).isFalse();
}

void ShapeInference::require(Condition condition, SizeMessage message) {
  if (!isProven(condition))
    requirements.push_back({condition, std::move(message)});
}

/// Returns true if the tensor is a constant whose elements all pass.
static bool isProven(const ElementRequirement &requirement) {
  DenseIntElementsAttr elements;
  if (!matchPattern(requirement.tensor, m_Constant(&elements)))
    return false;
  SizeAlgebra &algebra = *requirement.min->algebra;
  Interval min = algebra.getBounds(requirement.min);
  Interval max = algebra.getBounds(requirement.max);
  bool isUnsigned = elements.getElementType().isUnsignedInteger();
  return llvm::all_of(elements, [&](const APInt &element) {
    int64_t value = isUnsigned ? static_cast<int64_t>(element.getZExtValue())
                               : element.getSExtValue();
    return requirement.inside ? min.max <= value && value <= max.min
                              : value < min.min || max.max < value;
  });
}

void ShapeInference::require(ElementRequirement requirement) {
  if (!requirement.applies.isFalse() && !isProven(requirement))
    elementRequirements.push_back(std::move(requirement));
}

void ShapeInference::requireIndices(Value indices, Size size) {
  require({indices,
           size * -1,
           size - 1,
           /*inside=*/true,
           context.getTruth(true),
           {"index {} is out of range for an axis of size {}", size}});
}

/// Returns true if `whole` is already the broadcast of `part` and other sizes.
static bool subsumes(Size whole, Size part) {
  return whole->kind == SizeKind::Broadcast &&
         broadcast(whole, part) == whole && !part.is(1) &&
         !eq(whole, 1).isFalse();
}

Shape ShapeInference::requireBroadcast(ArrayRef<Size> lhs, ArrayRef<Size> rhs) {
  Shape result(lhs.size() >= rhs.size() ? lhs : rhs);
  Condition compatible = context.getTruth(true);
  for (auto [left, right, size] : llvm::zip(
           llvm::reverse(lhs), llvm::reverse(rhs), llvm::reverse(result))) {
    size = broadcast(left, right);
    if (!subsumes(left, right) && !subsumes(right, left))
      compatible =
          compatible && (eq(left, right) || eq(left, 1) || eq(right, 1));
  }
  require(compatible, SizeMessage("cannot broadcast ")
                          << lhs << " with " << rhs);
  return result;
}

bool dyn::canFail(Operation *op) {
  ShapeContext context;
  ShapeInference shapes(context);
  return failed(shapes.run(op)) || shapes.needsChecks() ||
         cast<ShapeOpInterface>(op).hasDataDependentShape();
}

LogicalResult dyn::reifyShapes(OpBuilder &builder, Operation *op,
                               ReifiedRankedShapedTypeDims &shapes) {
  ShapeContext context;
  ShapeInference inference(context);
  if (failed(inference.run(op)) || !inference.getDataDependentSizes().empty())
    return failure();
  SizeEmitter emitter(builder);
  for (auto [type, shape] :
       llvm::zip_equal(op->getResultTypes(), inference.getResults())) {
    SmallVector<OpFoldResult> &sizes = shapes.emplace_back();
    for (auto [declared, size] :
         llvm::zip_equal(cast<ShapedType>(type).getShape(), shape)) {
      if (ShapedType::isDynamic(declared))
        sizes.push_back(emitter.emit(op->getLoc(), size));
      else
        sizes.push_back(builder.getIndexAttr(declared));
    }
  }
  return success();
}

LogicalResult dyn::detail::verifyShapeOp(Operation *op) {
  ShapeContext context(ShapeContext::Scalars::Opaque);
  ShapeInference shapes(context);
  (void)shapes.run(op);
  if (std::optional<std::string> error = shapes.getError())
    return op->emitOpError(*error);
  return success();
}
