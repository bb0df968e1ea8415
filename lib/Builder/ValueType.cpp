//===- ValueType.cpp ------------------------------------------------------===//
//
// What an importer knows of a value, beyond what an MLIR type can say.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/ValueType.h"

#include "DynTensor/Builder/HalfFloats.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

static constexpr llvm::StringLiteral kAlternativesAttrName = "alternatives";

static Type getStoredElementType(Value storage) {
  auto array = dyn_cast<ArrayType>(storage.getType());
  return getElementTypeOrSelf(array ? array.getItemType() : storage.getType());
}

ValueType ValueType::get(Type type) {
  if (auto array = dyn_cast<ArrayType>(type))
    return get(array.getItemType()).getSequence();
  ValueType result{getElementTypeOrSelf(type), {}};
  if (auto ranked = dyn_cast<RankedTensorType>(type)) {
    result.alternatives.push_back(ranked);
    return result;
  }
  for (int64_t rank : llvm::seq_inclusive<int64_t>(0, kMaxOpenRank))
    result.alternatives.push_back(RankedTensorType::get(
        SmallVector<int64_t>(rank, ShapedType::kDynamic), result.elementType));
  return result;
}

ValueType ValueType::of(Value value) {
  auto carrier = value.getDefiningOp<UnrealizedConversionCastOp>();
  if (!carrier)
    return get(value.getType())
        .storedAs(getStoredElementType(getUnrounded(value)));
  auto optional = dyn_cast<TupleType>(value.getType());
  ValueType result = get(optional ? optional.getType(0) : value.getType());
  result.isOptional = static_cast<bool>(optional);
  result.alternatives.clear();
  for (Type type : carrier->getAttrOfType<ArrayAttr>(kAlternativesAttrName)
                       .getAsValueRange<TypeAttr>())
    result.alternatives.push_back(cast<RankedTensorType>(type));
  return result.storedAs(getStoredElementType(carrier.getOperand(0)));
}

ValueType ValueType::storedAs(Type stored) const {
  ValueType result = *this;
  result.elementType = stored;
  result.deferredType = stored == getNominalType() ? Type() : getNominalType();
  for (RankedTensorType &type : result.alternatives)
    type = type.clone(stored);
  return result;
}

std::optional<ValueType> ValueType::join(const ValueType &other) const {
  if (getNominalType() == other.getNominalType() &&
      elementType != other.elementType) {
    Type wide = getComputeType(elementType);
    return storedAs(wide).join(other.storedAs(wide));
  }
  // Exporters give an empty sequence the default element type, whatever it is
  // going to hold.
  if (isSequence != other.isSequence ||
      (getNominalType() != other.getNominalType() && !alternatives.empty() &&
       !other.alternatives.empty()))
    return std::nullopt;
  ValueType result = *this;
  result.isOptional |= other.isOptional;
  for (RankedTensorType type : other.alternatives) {
    result.elementType = other.elementType;
    result.deferredType = other.deferredType;
    auto *place =
        llvm::partition_point(result.alternatives, [&](RankedTensorType known) {
          return known.getRank() < type.getRank();
        });
    if (place != result.alternatives.end() &&
        place->getRank() == type.getRank())
      *place = cast<RankedTensorType>(joinTypes(*place, type));
    else
      result.alternatives.insert(place, type);
  }
  return result;
}

SmallVector<int64_t> ValueType::getRanks() const {
  return llvm::map_to_vector(
      alternatives, [](RankedTensorType type) { return type.getRank(); });
}

RankedTensorType ValueType::getAlternative(int64_t rank) const {
  return *llvm::find_if(alternatives, [&](RankedTensorType type) {
    return type.getRank() == rank;
  });
}

TensorType ValueType::getTensorType() const {
  if (alternatives.size() == 1)
    return alternatives.front();
  return UnrankedTensorType::get(elementType);
}

SmallVector<Type, 2> ValueType::getStorageTypes() const {
  if (isTensor())
    return {getTensorType()};
  SmallVector<Type, 2> types = {ArrayType::get(getTensorType())};
  if (isOptional)
    types.push_back(IntegerType::get(elementType.getContext(), 1));
  return types;
}

/// Converts a stored tensor, which has one of the types `alternatives`, to the
/// element type of `type`.
static Value convertTensor(TensorBuilder &builder, Value tensor,
                           ArrayRef<RankedTensorType> alternatives,
                           TensorType type) {
  Location loc = builder.getLoc();
  if (alternatives.size() == 1) {
    Value ranked = castTo(builder, loc, tensor, alternatives.front());
    return castTo(builder, loc, builder.roundTo(ranked, type.getElementType()),
                  type);
  }
  Value rank = tensor::RankOp::create(builder, tensor);
  Value isFirst =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, rank,
                            builder.index(alternatives.front().getRank()));
  auto branch = scf::IfOp::create(builder, type, isFirst,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(
      builder, convertTensor(builder, tensor, alternatives.take_front(), type));
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(
      builder, convertTensor(builder, tensor, alternatives.drop_front(), type));
  return branch.getResult(0);
}

/// Converts the tensor or array that stores a value of type `source`.
static Value convertContents(TensorBuilder &builder, Value contents,
                             const ValueType &source, Type elementType) {
  TensorType type = source.storedAs(elementType).getTensorType();
  if (source.isTensor())
    return convertTensor(builder, contents, source.alternatives, type);
  Value count = ArraySizeOp::create(builder, builder.getIndexType(), contents);
  Value empty = ArrayCreateOp::create(builder, ArrayType::get(type));
  Value zero = builder.index(0);
  auto loop = scf::ForOp::create(builder, zero, count, builder.index(1), empty);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(loop.getBody());
  Value item = ArrayReadOp::create(builder, source.getTensorType(), contents,
                                   loop.getInductionVar());
  Value longer = ArrayAppendOp::create(
      builder, empty.getType(), loop.getRegionIterArg(0),
      convertTensor(builder, item, source.alternatives, type));
  scf::YieldOp::create(builder, longer);
  return loop.getResult(0);
}

SmallVector<Value, 2> ValueType::store(TensorBuilder &builder,
                                       Value value) const {
  ValueType source = of(value);
  SmallVector<Value, 2> storage = getStorage(value);
  Value &contents = storage.front();
  Type type = getStorageTypes().front();
  if (source.elementType != elementType && !source.alternatives.empty())
    contents = convertContents(builder, contents, source, elementType);
  if (source.isTensor() && isOptional)
    contents = ArrayAppendOp::create(
        builder, type, ArrayCreateOp::create(builder, type),
        castTo(builder, builder.getLoc(), contents, getTensorType()));
  else if (source.alternatives.empty())
    contents = ArrayCreateOp::create(builder, type);
  else
    contents = castTo(builder, builder.getLoc(), contents, type);
  if (isOptional && !source.isOptional)
    storage.push_back(
        arith::ConstantOp::create(builder, builder.getBoolAttr(true)));
  return storage;
}

Value ValueType::load(TensorBuilder &builder, ValueRange storage) const {
  if (!isOptional && alternatives.size() == 1 && !deferredType)
    return storage.front();
  if (isTensor() && alternatives.size() == 1)
    return deferRounding(builder, storage.front(), deferredType);
  Type type = storedAs(getNominalType()).getTensorType();
  if (isSequence)
    type = ArrayType::get(cast<TensorType>(type));
  if (isOptional)
    type = builder.getTupleType(type);
  auto carrier = UnrealizedConversionCastOp::create(builder, type, storage);
  carrier->setAttr(
      kAlternativesAttrName,
      builder.getTypeArrayAttr(llvm::to_vector_of<Type>(alternatives)));
  return carrier.getResult(0);
}

Value ValueType::loadDerived(TensorBuilder &builder, Value storage) const {
  ValueType type = get(storage.getType());
  type.deferredType = deferredType;
  return type.load(builder, storage);
}

std::string ValueType::str() const {
  return (isOptional ? "an optional " : "a ") +
         std::string(isSequence ? "sequence of " : "") +
         toString(storedAs(getNominalType()).getTensorType());
}

SmallVector<ValueType> frontend::getValueTypes(ValueRange values) {
  return llvm::map_to_vector(values, ValueType::of);
}

SmallVector<Value, 2> frontend::getStorage(Value value) {
  if (auto cast = value.getDefiningOp<UnrealizedConversionCastOp>())
    return cast.getInputs();
  return {getUnrounded(value)};
}

SmallVector<Type> frontend::getStorageTypes(ArrayRef<ValueType> types) {
  SmallVector<Type> storage;
  for (const ValueType &type : types)
    storage.append(type.getStorageTypes());
  return storage;
}

SmallVector<Value> frontend::storeAll(TensorBuilder &builder, ValueRange values,
                                      ArrayRef<ValueType> types) {
  SmallVector<Value> storage;
  for (auto [value, type] : llvm::zip_equal(values, types))
    storage.append(type.store(builder, value));
  return storage;
}

SmallVector<Value> frontend::loadAll(TensorBuilder &builder, ValueRange storage,
                                     ArrayRef<ValueType> types) {
  SmallVector<Value> values;
  for (const ValueType &type : types) {
    size_t count = type.getStorageTypes().size();
    values.push_back(type.load(builder, storage.take_front(count)));
    storage = storage.drop_front(count);
  }
  return values;
}
