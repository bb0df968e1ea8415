//===- ElementBuilder.cpp -------------------------------------------------===//
//
// Builds the scalar code that computes one element of a tensor.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/ElementBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

Type dyn::getSignlessType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return IntegerType::get(type.getContext(), integer.getWidth());
  return type;
}

Type dyn::getComputeType(Type type) {
  return type.isF16() || type.isBF16() ? Float32Type::get(type.getContext())
                                       : type;
}

Value ElementBuilder::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value ElementBuilder::getScalar(Type type, double value) {
  if (isa<FloatType>(type))
    return arith::ConstantOp::create(*this, getFloatAttr(type, value));
  return arith::ConstantOp::create(
      *this, getIntegerAttr(type, static_cast<int64_t>(value)));
}

Value ElementBuilder::scaleIndex(Value index, Size scale, Size offset) {
  Value scaled = make<arith::MulIOp>(index, emit(scale));
  return make<arith::AddIOp>(scaled, emit(offset));
}

Value ElementBuilder::wrapIndex(Value integer, Size size) {
  Value index = make<arith::IndexCastOp>(getIndexType(), integer);
  Value isNegative =
      make<arith::CmpIOp>(arith::CmpIPredicate::slt, index, getIndex(0));
  return make<arith::SelectOp>(isNegative,
                               make<arith::AddIOp>(index, emit(size)), index);
}

Value ElementBuilder::read(Value tensor, ValueRange indices) {
  Type type = getSignlessType(getElementTypeOrSelf(tensor));
  // The fold of `tensor.extract` cannot materialize an unsigned scalar.
  DenseIntElementsAttr elements;
  auto position = getConstantIntValues(getAsOpFoldResult(indices));
  if (position && matchPattern(tensor, m_Constant(&elements))) {
    SmallVector<uint64_t> coordinates(position->begin(), position->end());
    if (ElementsAttr::isValidIndex(elements, coordinates))
      return arith::ConstantOp::create(
          *this,
          getIntegerAttr(type, elements.getValues<APInt>()[coordinates]));
  }
  return setSignedness(make<tensor::ExtractOp>(tensor, indices), type);
}

SmallVector<Value> ElementBuilder::broadcastIndices(ArrayRef<Size> shape,
                                                    ArrayRef<Size> resultShape,
                                                    ValueRange indices) {
  SmallVector<Value> result;
  for (auto [size, resultSize, index] :
       llvm::zip_equal(shape, resultShape.take_back(shape.size()),
                       indices.take_back(shape.size()))) {
    if (eq(size, resultSize).isTrue())
      result.push_back(index);
    else
      result.push_back(
          make<arith::SelectOp>(emit(eq(size, 1)), getIndex(0), index));
  }
  return result;
}

Value ElementBuilder::choose(Condition condition, Value onTrue, Value onFalse) {
  if (condition.isTrue() || condition.isFalse())
    return condition.isTrue() ? onTrue : onFalse;
  return make<arith::SelectOp>(emit(condition), onTrue, onFalse);
}

Value ElementBuilder::branch(Value condition, function_ref<Value()> onTrue,
                             function_ref<Value()> onFalse) {
  if (std::optional<int64_t> constant = getConstantIntValue(condition))
    return *constant ? onTrue() : onFalse();
  auto buildArm = [&](function_ref<Value()> formula) {
    return [this, formula](OpBuilder &arm, Location) {
      InsertionGuard guard(*this);
      restoreInsertionPoint(arm.saveInsertionPoint());
      scf::YieldOp::create(*this, formula());
    };
  };
  return scf::IfOp::create(*this, condition, buildArm(onTrue),
                           buildArm(onFalse))
      .getResult(0);
}

Value ElementBuilder::setSignedness(Value scalar, Type type) {
  if (scalar.getType() == type)
    return scalar;
  SmallVector<Value, 1> results;
  OpBuilder::createOrFold<UnrealizedConversionCastOp>(results, getLoc(), type,
                                                      scalar);
  return results.front();
}

/// `arith.fptosi` is poison out of range, and poison in an index would defeat
/// the bounds checks.
Value ElementBuilder::convertFloatToInteger(Value scalar, IntegerType type) {
  if (scalar.getType().getIntOrFloatBitWidth() < 32)
    scalar = make<arith::ExtFOp>(getF32Type(), scalar);
  Type floatType = scalar.getType();
  Type wide = getI64Type();
  auto compare = [&](arith::CmpFPredicate predicate, double bound) {
    return make<arith::CmpFOp>(predicate, scalar, getScalar(floatType, bound));
  };
  auto choose = [&](Value condition, const APInt &onTrue, Value onFalse) {
    Value constant =
        arith::ConstantOp::create(*this, getIntegerAttr(wide, onTrue));
    return make<arith::SelectOp>(condition, constant, onFalse);
  };

  bool isUnsigned = type.isUnsignedInteger(64);
  Value result = isUnsigned ? make<arith::FPToUIOp>(wide, scalar)
                            : make<arith::FPToSIOp>(wide, scalar);
  result =
      choose(compare(arith::CmpFPredicate::OGE, isUnsigned ? 0x1p64 : 0x1p63),
             isUnsigned ? APInt::getMaxValue(64) : APInt::getSignedMaxValue(64),
             result);
  result = choose(
      compare(arith::CmpFPredicate::OLE, isUnsigned ? 0 : -0x1p63),
      isUnsigned ? APInt::getZero(64) : APInt::getSignedMinValue(64), result);
  result =
      choose(compare(arith::CmpFPredicate::UNO, 0), APInt::getZero(64), result);
  return convert(result, wide, type);
}

Value ElementBuilder::convert(Value scalar, Type from, Type to) {
  Type type = getSignlessType(to);
  if (scalar.getType() == type)
    return scalar;
  bool fromFloat = isa<FloatType>(from);
  if (to.isInteger(1)) {
    Value zero = getScalar(scalar.getType(), 0);
    return fromFloat
               ? make<arith::CmpFOp>(arith::CmpFPredicate::UNE, scalar, zero)
               : make<arith::CmpIOp>(arith::CmpIPredicate::ne, scalar, zero);
  }
  bool isUnsigned = from.isUnsignedInteger() || from.isInteger(1);
  bool widens = from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth();
  if (auto integer = dyn_cast<IntegerType>(to)) {
    if (fromFloat)
      return convertFloatToInteger(scalar, integer);
    if (!widens)
      return make<arith::TruncIOp>(type, scalar);
    return isUnsigned ? make<arith::ExtUIOp>(type, scalar)
                      : make<arith::ExtSIOp>(type, scalar);
  }
  // The 16-bit floats convert only to and from f32.
  bool toHalf = to.getIntOrFloatBitWidth() == 16;
  bool fromHalf = fromFloat && from.getIntOrFloatBitWidth() == 16;
  if ((toHalf && !from.isF32()) || (fromHalf && !to.isF32()))
    return convert(convert(scalar, from, getF32Type()), getF32Type(), to);
  if (fromFloat)
    return widens ? make<arith::ExtFOp>(type, scalar)
                  : make<arith::TruncFOp>(type, scalar);
  return isUnsigned ? make<arith::UIToFPOp>(type, scalar)
                    : make<arith::SIToFPOp>(type, scalar);
}
