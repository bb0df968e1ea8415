//===- Quantized.cpp ------------------------------------------------------===//
//
// Recognises an operand of a product that is stored in 8 bits.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Quantized.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

/// Returns true if `parameter` is broadcast onto `type` along all but `axis`.
static bool variesOnlyAlong(Value parameter, RankedTensorType type,
                            std::optional<int64_t> axis) {
  ArrayRef<int64_t> shape = cast<ShapedType>(parameter.getType()).getShape();
  int64_t first = type.getRank() - static_cast<int64_t>(shape.size());
  return first >= 0 &&
         llvm::all_of(llvm::seq(first, type.getRank()), [&](int64_t own) {
           int64_t size = shape[own - first];
           return size == 1 || (own == axis && ShapedType::isStatic(size) &&
                                size == type.getDimSize(own));
         });
}

static bool isByte(Value tensor) {
  return getElementTypeOrSelf(tensor).isInteger(8);
}

bool Quantized::hasByteZero() const {
  if (!zero)
    return true;
  if (auto widening = zero.getDefiningOp<CastOp>())
    return getElementTypeOrSelf(widening.getOperand()) ==
           getElementTypeOrSelf(stored);
  // Ops on one element have become scalar arithmetic.
  if (auto scalars = zero.getDefiningOp<tensor::FromElementsOp>())
    return llvm::all_of(scalars.getElements(), [&](Value element) {
      Operation *op = element.getDefiningOp();
      return (isUnsigned() ? isa_and_present<arith::ExtUIOp>(op)
                           : isa_and_present<arith::ExtSIOp>(op)) &&
             isByte(op->getOperand(0));
    });
  DenseIntElementsAttr elements;
  return matchPattern(zero, m_Constant(&elements)) &&
         llvm::all_of(elements, [&](const APInt &element) {
           return isUnsigned() ? element.isIntN(8) : element.isSignedIntN(8);
         });
}

std::optional<Quantized> Quantized::match(Value value,
                                          std::optional<int64_t> axis) {
  Quantized result;
  if (getElementTypeOrSelf(value).isF32()) {
    auto product = value.getDefiningOp<MulOp>();
    auto conversion =
        product ? product.getLhs().getDefiningOp<CastOp>() : nullptr;
    if (!conversion)
      return std::nullopt;
    result.scale = product.getRhs();
    value = conversion.getOperand();
  }
  if (!result.scale || !isByte(value)) {
    if (!getElementTypeOrSelf(value).isSignlessInteger(32))
      return std::nullopt;
    if (auto difference = value.getDefiningOp<SubOp>()) {
      result.zero = difference.getRhs();
      value = difference.getLhs();
    }
    auto widening = value.getDefiningOp<CastOp>();
    if (!widening || !isByte(widening.getOperand()))
      return std::nullopt;
    value = widening.getOperand();
  }
  result.stored = cast<TypedValue<RankedTensorType>>(value);
  for (Value parameter : {result.zero, result.scale})
    if (parameter && !variesOnlyAlong(parameter, result.stored.getType(), axis))
      return std::nullopt;
  return result;
}

bool Quantized::hasZero(int64_t value) const {
  if (!zero)
    return value == 0;
  auto widening = zero.getDefiningOp<CastOp>();
  DenseIntElementsAttr elements;
  if (!matchPattern(widening ? widening.getOperand() : zero,
                    m_Constant(&elements)))
    return false;
  bool isUnsigned = elements.getElementType().isUnsignedInteger();
  return llvm::all_of(elements, [&](const APInt &element) {
    return (isUnsigned ? element.zext(64) : element.sext(64)).getSExtValue() ==
           value;
  });
}
