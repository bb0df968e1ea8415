//===- ValueType.cpp ------------------------------------------------------===//
//
// What the importer knows of an ONNX value, beyond what an MLIR type can say.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ValueType.h"

#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::onnx;

static constexpr llvm::StringLiteral kAlternativesAttrName = "alternatives";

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
    return get(value.getType());
  auto optional = dyn_cast<TupleType>(value.getType());
  ValueType result = get(optional ? optional.getType(0) : value.getType());
  result.isOptional = static_cast<bool>(optional);
  result.alternatives.clear();
  for (Type type : carrier->getAttrOfType<ArrayAttr>(kAlternativesAttrName)
                       .getAsValueRange<TypeAttr>())
    result.alternatives.push_back(cast<RankedTensorType>(type));
  return result;
}

std::optional<ValueType> ValueType::join(const ValueType &other) const {
  // Exporters give an empty sequence the default element type, whatever it is
  // going to hold.
  if (isSequence != other.isSequence ||
      (elementType != other.elementType && !alternatives.empty() &&
       !other.alternatives.empty()))
    return std::nullopt;
  ValueType result = *this;
  result.isOptional |= other.isOptional;
  for (RankedTensorType type : other.alternatives) {
    result.elementType = other.elementType;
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

SmallVector<Value, 2> ValueType::store(TensorBuilder &builder,
                                       Value value) const {
  ValueType source = of(value);
  SmallVector<Value, 2> storage = getStorage(value);
  Value &contents = storage.front();
  Type type = getStorageTypes().front();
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
  if (!isOptional && alternatives.size() == 1)
    return storage.front();
  Type type = isSequence ? storage.front().getType() : getTensorType();
  if (isOptional)
    type = builder.getTupleType(type);
  auto cast = UnrealizedConversionCastOp::create(builder, type, storage);
  cast->setAttr(
      kAlternativesAttrName,
      builder.getTypeArrayAttr(llvm::to_vector_of<Type>(alternatives)));
  return cast.getResult(0);
}

std::string ValueType::str() const {
  return (isOptional ? "an optional " : "a ") +
         std::string(isSequence ? "sequence of " : "") +
         toString(getTensorType());
}

SmallVector<ValueType> onnx::getValueTypes(ValueRange values) {
  return llvm::map_to_vector(values, ValueType::of);
}

SmallVector<Value, 2> onnx::getStorage(Value value) {
  if (auto cast = value.getDefiningOp<UnrealizedConversionCastOp>())
    return cast.getInputs();
  return {value};
}

SmallVector<Type> onnx::getStorageTypes(ArrayRef<ValueType> types) {
  SmallVector<Type> storage;
  for (const ValueType &type : types)
    storage.append(type.getStorageTypes());
  return storage;
}

SmallVector<Value> onnx::storeAll(TensorBuilder &builder, ValueRange values,
                                  ArrayRef<ValueType> types) {
  SmallVector<Value> storage;
  for (auto [value, type] : llvm::zip_equal(values, types))
    storage.append(type.store(builder, value));
  return storage;
}

SmallVector<Value> onnx::loadAll(TensorBuilder &builder, ValueRange storage,
                                 ArrayRef<ValueType> types) {
  SmallVector<Value> values;
  for (const ValueType &type : types) {
    size_t count = type.getStorageTypes().size();
    values.push_back(type.load(builder, storage.take_front(count)));
    storage = storage.drop_front(count);
  }
  return values;
}
