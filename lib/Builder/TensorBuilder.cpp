//===- TensorBuilder.cpp --------------------------------------------------===//
//
// Builds dyn ops with inferred types, folding as it goes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/TensorBuilder.h"

#include "DynTensor/Builder/HalfFloats.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Runtime/ABI.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

SmallVector<Value> TensorBuilder::finish(Operation *op) {
  auto reject = [&](const std::string &message) {
    op->erase();
    fail(message);
  };
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>))
    reject("the rank of an input is not known");
  std::string error;
  FailureOr<SmallVector<Type>> types = inferResultTypes(op, error);
  if (failed(types))
    reject(error);
  for (auto [result, type] : llvm::zip_equal(op->getResults(), *types))
    result.setType(type);

  {
    ScopedDiagnosticHandler capture(getContext(), [&](Diagnostic &diagnostic) {
      error = diagnostic.str();
    });
    if (failed(op->getName().verifyInvariants(op)))
      reject("cannot take inputs of these types: " +
             llvm::join(llvm::map_range(op->getOperandTypes(), toString<Type>),
                        ", ") +
             " (" + error + ")");
  }
  return needsWidening(op) ? widenAndFold(op) : fold(op);
}

SmallVector<Value> TensorBuilder::widenAndFold(Operation *op) {
  {
    InsertionGuard guard(*this);
    setInsertionPoint(op);
    for (OpOperand &operand : op->getOpOperands())
      if (isHalf(getElementTypeOrSelf(operand.get())))
        operand.set(convert(operand.get(), getF32Type()));
  }
  SmallVector<Type> elementTypes;
  for (Value result : op->getResults()) {
    elementTypes.push_back(getElementTypeOrSelf(result));
    result.setType(
        getTensorType(result).clone(getComputeType(elementTypes.back())));
  }
  SmallVector<Value> results = fold(op);
  for (auto [result, elementType] : llvm::zip_equal(results, elementTypes))
    result = convert(result, elementType);
  return results;
}

SmallVector<Value> TensorBuilder::fold(Operation *op) {
  SmallVector<Value> folded;
  if (failed(tryFold(op, folded)) || folded.empty()) {
    Value scalarized = scalarize(*this, op);
    if (!scalarized)
      return op->getResults();
    folded = {scalarized};
  }
  op->erase();
  return folded;
}

Value TensorBuilder::constant(ElementsAttr elements) {
  return ConstantOp::create(*this, elements.getType(), elements);
}

Value TensorBuilder::convert(Value tensor, Type elementType) {
  if (getElementTypeOrSelf(tensor) == elementType)
    return tensor;
  if (isHalf(elementType))
    return deferRounding(*this, roundTo(tensor, getF32Type()), elementType);
  return roundTo(tensor, elementType);
}

Value TensorBuilder::roundTo(Value tensor, Type elementType) {
  return makeOf<CastOp>(elementType, getUnrounded(tensor));
}

Value TensorBuilder::scalar(Type elementType, double value) {
  if (isHalf(elementType) &&
      getFloatAttr(elementType, value).getValueAsDouble() != value)
    return convert(scalar(getF32Type(), value), elementType);
  Attribute element =
      isa<FloatType>(elementType)
          ? Attribute(getFloatAttr(elementType, value))
          : getIntegerAttr(
                elementType,
                APInt(64, static_cast<int64_t>(value), /*isSigned=*/true)
                    .trunc(elementType.getIntOrFloatBitWidth()));
  return constant(
      DenseElementsAttr::get(RankedTensorType::get({}, elementType), element));
}

Value TensorBuilder::slice(Value tensor, int64_t axis, Value start, Value end) {
  return make<DynamicSliceOp>(tensor, ArrayRef(axis), start, end, index(1));
}

Value TensorBuilder::squeeze(Value tensor, ArrayRef<int64_t> axes) {
  return axes.empty() ? tensor : make<SqueezeOp>(tensor, axes);
}

Value TensorBuilder::unsqueeze(Value tensor, ArrayRef<int64_t> axes) {
  return axes.empty() ? tensor : make<UnsqueezeOp>(tensor, axes);
}

SmallVector<Value> TensorBuilder::split(Value tensor, int64_t axis,
                                        ValueRange sizes) {
  if (sizes.empty())
    fail("cannot split into no parts");
  SmallVector<Value> parts = makeResults<DynamicSplitOp>(
      SmallVector<Type>(sizes.size(), getElementTypeOrSelf(tensor)), tensor,
      axis, sizes);
  auto constants = getConstantIntValues(getAsOpFoldResult(sizes));
  if (!constants || getTensorType(tensor).isDynamicDim(axis))
    return parts;
  // Nothing is left to check, and slices of a shape tensor fold.
  int64_t end = 0;
  return llvm::map_to_vector(*constants, [&](int64_t size) {
    Value start = index(end);
    end += size;
    return slice(tensor, axis, start, index(end));
  });
}

Value TensorBuilder::arange(Type elementType, Value count) {
  Value start = index(0);
  return arange(elementType, start, count, index(1));
}

Value TensorBuilder::castToLength(Value vector, int64_t length) {
  RankedTensorType type = getTensorType(vector);
  if (type.getRank() == 0 && length == 1)
    return unsqueeze(vector, 0);
  if (failed(verifyCompatibleShape(type.getShape(), length)))
    fail("needs a vector of length " + Twine(length) + ", but has " +
         toString(type));
  if (Value wide = getUnrounded(vector); wide != vector)
    return convert(castToLength(wide, length), type.getElementType());
  // A cast is no check, since reads of single elements fold past it.
  SizeBuilder sizes(*this);
  Size actual = sizes.getDim(vector, 0);
  vector = sizes.guard(
      vector, eq(actual, length),
      {"needs a vector of length " + Twine(length) + ", but has one of {}",
       actual});
  return castTo(*this, getLoc(), vector, type.clone(length));
}

Value TensorBuilder::getOnlyElement(Value tensor) {
  return squeeze(tensor, llvm::to_vector(llvm::seq(getRank(tensor))));
}

Value TensorBuilder::reduce(Reduction kind, Value tensor,
                            ArrayRef<int64_t> axes, bool keepAxes) {
  Value reduced =
      makeOf<ReduceOp>(getElementTypeOrSelf(tensor), kind, tensor, axes);
  return keepAxes ? unsqueeze(reduced, axes) : reduced;
}

Value TensorBuilder::alignWithAxis(Value vector, int64_t axis, int64_t rank) {
  if (getRank(vector) != 1 || axis >= rank)
    fail("needs a vector for axis " + Twine(axis) + " of a tensor of rank " +
         Twine(rank) + ", but has " + toString(vector.getType()));
  return unsqueeze(vector, llvm::to_vector(llvm::seq<int64_t>(1, rank - axis)));
}

Value TensorBuilder::index(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

SmallVector<Value> TensorBuilder::indices(ArrayRef<int64_t> values) {
  return llvm::map_to_vector(values,
                             [&](int64_t value) { return index(value); });
}

Value TensorBuilder::getSize(Value tensor, int64_t axis) {
  return createOrFold<tensor::DimOp>(getUnrounded(tensor),
                                     normalizeAxis(axis, getRank(tensor)));
}

SmallVector<Value> TensorBuilder::getSizes(Value tensor) {
  return llvm::map_to_vector(llvm::seq(getRank(tensor)), [&](int64_t axis) {
    return getSize(tensor, axis);
  });
}

Value TensorBuilder::getProduct(ValueRange sizes) {
  return llvm::accumulate(sizes, index(1), [&](Value product, Value size) {
    return createOrFold<arith::MulIOp>(size, product);
  });
}

Value TensorBuilder::packSizes(ValueRange sizes, ArrayRef<int64_t> shape) {
  auto type = RankedTensorType::get(shape, getI64Type());
  if (auto constants = getConstantIntValues(getAsOpFoldResult(sizes)))
    return constant(DenseElementsAttr::get(type, ArrayRef(*constants)));
  return tensor::FromElementsOp::create(
      *this, type, llvm::map_to_vector(sizes, [&](Value size) {
        return createOrFold<arith::IndexCastOp>(getI64Type(), size);
      }));
}

SmallVector<Value> TensorBuilder::unpackSizes(Value tensor) {
  RankedTensorType type = getTensorType(tensor);
  if (type.getRank() == 1 && type.isDynamicDim(0))
    fail("needs a vector whose length is known at compile time, but has " +
         toString(type));
  int64_t length = type.getRank() == 1 ? type.getDimSize(0) : 1;
  // Formulas over axes that are known only at run time grow fast with their
  // number.
  if (length > dyntensor::kMaxRank)
    fail("a list of " + Twine(length) +
         " sizes or axes is above the limit on ranks, of " +
         Twine(dyntensor::kMaxRank));
  return unpackSizes(tensor, length);
}

SmallVector<Value> TensorBuilder::unpackSizes(Value tensor, int64_t length) {
  RankedTensorType type = getTensorType(tensor);
  if (type.getRank() > 1 || !type.getElementType().isSignlessInteger() ||
      type.getElementType().isInteger(1))
    fail("needs a vector of integers, but has " + toString(type));
  if (type.getRank() == 0 && length == 1)
    return {unpackSize(tensor)};
  tensor = castToLength(tensor, length);
  return llvm::map_to_vector(llvm::seq(length), [&](int64_t position) {
    return createOrFold<arith::IndexCastOp>(
        getIndexType(),
        createOrFold<tensor::ExtractOp>(tensor, index(position)));
  });
}

Value TensorBuilder::unpackSize(Value tensor) {
  return createOrFold<arith::IndexCastOp>(getIndexType(),
                                          unpackScalar(tensor, getI64Type()));
}

Value TensorBuilder::unpackScalar(Value tensor, Type type) {
  return createOrFold<tensor::ExtractOp>(convert(getOnlyElement(tensor), type),
                                         ValueRange());
}

int64_t TensorBuilder::normalizeAxis(int64_t axis, int64_t rank) const {
  if (axis < -rank || axis >= rank)
    fail("axis " + Twine(axis) + " is out of range for rank " + Twine(rank));
  return axis < 0 ? axis + rank : axis;
}

SmallVector<int64_t> TensorBuilder::normalizeAxes(ArrayRef<int64_t> axes,
                                                  int64_t rank) const {
  return llvm::map_to_vector(
      axes, [&](int64_t axis) { return normalizeAxis(axis, rank); });
}

Shape SizeBuilder::getShape(Value tensor) {
  return ShapeContext::getShape(getUnrounded(tensor));
}

Size SizeBuilder::getDim(Value tensor, int64_t axis) {
  return ShapeContext::getDim(getUnrounded(tensor), axis);
}

Shape SizeBuilder::getValues(ValueRange scalars) {
  return llvm::map_to_vector<4>(scalars,
                                [&](Value scalar) { return getValue(scalar); });
}

Value SizeBuilder::guard(Value tensor, Condition condition,
                         const SizeMessage &message) {
  if (condition.isTrue())
    return tensor;
  Value holds = emitter.emit(builder.getLoc(), condition);
  return builder.guard(tensor, holds, message.format, emit(message.sizes));
}
