//===- Raiser.cpp ---------------------------------------------------------===//
//
// Builds the dyn ops that stand for one upstream op.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Raiser.h"

#include "DynTensor/Dialect/Dyn/EmptyWindows.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

bool dyn::isPlainFloat(Type type) { return type.isF32() || type.isF64(); }

Raiser::Raiser(Operation *op, ShapeContext &shapes, const CompactForms &compact,
               ArrayRef<Requirement> requirements)
    : ImplicitLocOpBuilder(op->getLoc(), op), shapes(shapes), compact(compact) {
  for (const Requirement &requirement : requirements) {
    isBroken |= requirement.condition.isFalse();
    pending.push_back({emitter.emit(getLoc(), requirement.condition),
                       requirement.message.format,
                       emit(requirement.message.sizes)});
  }
  for (const Requirement &requirement : requirements)
    shapes.assume(requirement.condition);
}

bool Raiser::hasShape(Value tensor, ArrayRef<Size> shape) {
  return tensor &&
         llvm::equal(shapes.getShape(tensor), shape,
                     [](Size lhs, Size rhs) { return eq(lhs, rhs).isTrue(); });
}

Value Raiser::infer(Operation *op) {
  if (isa<ConvOp>(op))
    op->setAttr(kMayBeEmptyAttrName, getUnitAttr());
  std::string error;
  FailureOr<SmallVector<Type>> types = inferResultTypes(op, error);
  ShapeInference inference(shapes);
  isBroken = failed(types) || failed(inference.run(op));
  if (isBroken)
    return nullptr;
  Value result = op->getResult(0);
  result.setType(types->front());
  shapes.bind(result, inference.getResults().front());
  return result;
}

Value Raiser::read(Value tensor) {
  // A check would hide a constant from folds.
  return matchPattern(tensor, m_Constant()) ? tensor : finish(tensor);
}

Value Raiser::finish(Value tensor) {
  for (const Check &check : std::exchange(pending, {}))
    tensor =
        apply<RequireOp>(tensor, check.condition, check.message, check.values);
  return isBroken ? nullptr : tensor;
}

Value Raiser::fromScalar(Value scalar) {
  auto type = RankedTensorType::get({}, scalar.getType());
  if (Attribute constant; matchPattern(scalar, m_Constant(&constant)) &&
                          isa<IntegerAttr, FloatAttr>(constant))
    return ConstantOp::create(*this, type,
                              DenseElementsAttr::get(type, constant));
  return tensor::FromElementsOp::create(*this, type, scalar);
}

Value Raiser::reshape(Value tensor, ArrayRef<Size> shape) {
  if (hasShape(tensor, shape))
    return tensor;
  Value reshaped = apply<DynamicReshapeOp>(tensor, emit(shape));
  if (reshaped)
    shapes.bind(reshaped, shape);
  return reshaped;
}

Value Raiser::arrange(Value tensor, ArrayRef<int64_t> from,
                      ArrayRef<int64_t> to) {
  if (from == to)
    return tensor;
  return apply<TransposeOp>(
      tensor, llvm::map_to_vector(to, [&](int64_t label) -> int64_t {
        return llvm::find(from, label) - from.begin();
      }));
}

Value Raiser::reverse(Value tensor, ArrayRef<int64_t> axes) {
  if (axes.empty())
    return tensor;
  SmallVector<int64_t> backwards(axes.size(), -1);
  SmallVector<int64_t> ends(axes.size(), std::numeric_limits<int64_t>::min());
  return apply<SliceOp>(tensor, axes, backwards, ends, backwards);
}
