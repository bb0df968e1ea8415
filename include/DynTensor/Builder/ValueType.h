//===- ValueType.h --------------------------------------------------------===//
//
// What an importer knows of a value, beyond what an MLIR type can say.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_BUILDER_VALUETYPE_H
#define DYNTENSOR_BUILDER_VALUETYPE_H

#include "DynTensor/Builder/TensorBuilder.h"

namespace mlir::dyn::frontend {

/// The highest rank that is specialised for where a model declares none, and
/// the most elements of a list of sizes whose length it leaves open.
constexpr int64_t kMaxOpenRank = 8;

/// The type of a tensor, a sequence of tensors, or an optional one of these.
///
/// A value is *stored* as a tensor or an array, which is unranked if it has
/// several possible ranks. An optional is stored as an array, with one item or
/// none for a tensor, and an `i1` that says whether it is present. Where the
/// storage does not tell the whole type, importers pass around a cast of it
/// that does; such casts are unused once the import is done. 16-bit floats
/// whose rounding is deferred are stored as f32.
struct ValueType {
  /// Takes a tensor or array type. An unranked one may have any rank.
  static ValueType get(Type type);
  static ValueType of(Value value);

  /// Returns the least type that admits the values of both, if there is one.
  std::optional<ValueType> join(const ValueType &other) const;

  ValueType getItem() const {
    return {elementType, alternatives, deferredType};
  }
  ValueType getSequence() const {
    return {elementType, alternatives, deferredType, /*isSequence=*/true};
  }
  /// Returns the element type as the model sees it.
  Type getNominalType() const {
    return deferredType ? deferredType : elementType;
  }
  /// Returns this type with its elements stored as `stored`.
  ValueType storedAs(Type stored) const;
  bool isTensor() const { return !isSequence && !isOptional; }
  SmallVector<int64_t> getRanks() const;
  RankedTensorType getAlternative(int64_t rank) const;

  /// Returns the type of the tensor, or of each item.
  TensorType getTensorType() const;
  SmallVector<Type, 2> getStorageTypes() const;
  /// Returns the storage of a value that this type admits.
  SmallVector<Value, 2> store(TensorBuilder &builder, Value value) const;
  /// The inverse of `store`.
  Value load(TensorBuilder &builder, ValueRange storage) const;

  /// Loads a tensor or array that is made of elements from this type's storage.
  Value loadDerived(TensorBuilder &builder, Value storage) const;

  std::string str() const;
  bool operator==(const ValueType &other) const {
    return elementType == other.elementType &&
           alternatives == other.alternatives &&
           deferredType == other.deferredType &&
           isSequence == other.isSequence && isOptional == other.isOptional;
  }

  /// The type in which elements are stored.
  Type elementType;
  /// The type of the tensor, or of an item, at each possible rank, in ascending
  /// order. A sequence or optional that has none is always empty.
  SmallVector<RankedTensorType, 1> alternatives;
  /// The 16-bit type to which elements have yet to be rounded, if any.
  Type deferredType = nullptr;
  bool isSequence = false;
  bool isOptional = false;
};

SmallVector<ValueType> getValueTypes(ValueRange values);
/// Returns the storage of a value in its own type.
SmallVector<Value, 2> getStorage(Value value);

/// \name The same for several values, whose storage is concatenated
/// \{
SmallVector<Type> getStorageTypes(ArrayRef<ValueType> types);
SmallVector<Value> storeAll(TensorBuilder &builder, ValueRange values,
                            ArrayRef<ValueType> types);
SmallVector<Value> loadAll(TensorBuilder &builder, ValueRange storage,
                           ArrayRef<ValueType> types);
/// \}

} // namespace mlir::dyn::frontend

#endif // DYNTENSOR_BUILDER_VALUETYPE_H
