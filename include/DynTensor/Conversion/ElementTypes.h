//===- ElementTypes.h -----------------------------------------------------===//
//
// Maps MLIR's types to the runtime's.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_CONVERSION_ELEMENTTYPES_H
#define DYNTENSOR_CONVERSION_ELEMENTTYPES_H

#include "DynTensor/Runtime/ABI.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {

/// Returns nothing for a type that the runtime does not know.
inline std::optional<dyntensor::ElementType> getRuntimeType(Type type) {
  using dyntensor::ElementType;
  if (auto integer = dyn_cast<IntegerType>(type)) {
    bool isUnsigned = integer.isUnsigned();
    switch (integer.getWidth()) {
    case 1:
      return ElementType::Bool;
    case 8:
      return isUnsigned ? ElementType::UInt8 : ElementType::Int8;
    case 16:
      return isUnsigned ? ElementType::UInt16 : ElementType::Int16;
    case 32:
      return isUnsigned ? ElementType::UInt32 : ElementType::Int32;
    case 64:
      return isUnsigned ? ElementType::UInt64 : ElementType::Int64;
    default:
      return std::nullopt;
    }
  }
  return TypeSwitch<Type, std::optional<ElementType>>(type)
      .Case([](IndexType) { return ElementType::Int64; })
      .Case([](BFloat16Type) { return ElementType::BFloat16; })
      .Case([](Float16Type) { return ElementType::Float16; })
      .Case([](Float32Type) { return ElementType::Float32; })
      .Case([](Float64Type) { return ElementType::Float64; })
      .Default(std::nullopt);
}

} // namespace mlir::dyn

#endif // DYNTENSOR_CONVERSION_ELEMENTTYPES_H
