//===- Storage.h ----------------------------------------------------------===//
//
// Keeps large constants in resources, which unlike attributes can be freed.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_WEIGHTS_STORAGE_H
#define DYNTENSOR_WEIGHTS_STORAGE_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace mlir::dyn {

/// The elements of a constant tensor, dense or in a resource, as they lie in
/// memory. Booleans and other elements that are not whole bytes have none.
class ConstantData {
public:
  static std::optional<ConstantData> get(Attribute value);
  static std::optional<ConstantData> match(Value tensor);

  ShapedType getType() const { return type; }
  int64_t size() const { return type.getNumElements(); }

  /// A splat stores one element.
  ArrayRef<char> getBytes() const { return bytes; }
  int64_t countStored() const {
    return static_cast<int64_t>(bytes.size() / elementBytes);
  }

  /// Returns the element at a row-major position. `T` must be its type.
  template <typename T>
  T getElement(int64_t position) const {
    T element;
    size_t offset = bytes.size() == sizeof(T) ? 0 : position * sizeof(T);
    std::memcpy(&element, bytes.data() + offset, sizeof(T));
    return element;
  }

private:
  ConstantData(ShapedType type, ArrayRef<char> bytes, size_t elementBytes)
      : type(type), bytes(bytes), elementBytes(elementBytes) {}

  ShapedType type;
  ArrayRef<char> bytes;
  size_t elementBytes;
};

/// Returns true for a large tensor, unless it is a list of wide integers, which
/// may be sizes that folds need.
bool belongsInResource(ShapedType type);

/// Returns the constant whose bytes `fill` writes. Equal constants share their
/// storage.
ElementsAttr buildConstant(ShapedType type,
                           function_ref<void(MutableArrayRef<char>)> fill);

/// Frees the data of each resource in the context that nothing under `root`
/// refers to. There must be no other IR in the context that does.
void freeUnusedResources(Operation *root);

} // namespace mlir::dyn

#endif // DYNTENSOR_WEIGHTS_STORAGE_H
