//===- DynDialect.h -------------------------------------------------------===//
//
// The dyn dialect, its attributes and its types.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DYNTENSOR_DIALECT_DYN_DYNDIALECT_H
#define DYNTENSOR_DIALECT_DYN_DYNDIALECT_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "DynTensor/Dialect/Dyn/DynDialect.h.inc"
#include "DynTensor/Dialect/Dyn/DynEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "DynTensor/Dialect/Dyn/DynAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "DynTensor/Dialect/Dyn/DynTypes.h.inc"

namespace mlir::dyn {

/// The attribute that gives a function's argument or result the name by which
/// callers of the compiled model know it.
constexpr llvm::StringLiteral kNameAttrName = "dyn.name";

/// Returns the most static tensor or array type that admits the values of both
/// types, or null if they differ in kind or element type.
Type joinTypes(Type lhs, Type rhs);

} // namespace mlir::dyn

#endif // DYNTENSOR_DIALECT_DYN_DYNDIALECT_H
