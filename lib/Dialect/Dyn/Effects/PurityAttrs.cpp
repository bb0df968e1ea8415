//===- PurityAttrs.cpp ----------------------------------------------------===//
//
// Verifies where and how the attributes about purity are used.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/Effects.h"

using namespace mlir;
using namespace mlir::dyn;

static LogicalResult verifyPositions(FunctionOpInterface function,
                                     NamedAttribute attribute) {
  // An inferred list is replaced before it is used, so it may be out of date.
  if (function->hasAttr(kInferredAttrName))
    return success();
  auto purity = function->getAttrOfType<PurityAttr>(kPurityAttrName);
  if (!function.isExternal() || !purity || purity.getValue() != Purity::Pure)
    return function.emitOpError()
           << "may declare " << attribute.getName()
           << " only if it has no body and is declared pure";
  auto type = function->getAttrOfType<TypeAttr>("function_type");
  auto signature = type ? dyn_cast<FunctionType>(type.getValue()) : nullptr;
  for (int64_t position :
       cast<DenseI64ArrayAttr>(attribute.getValue()).asArrayRef())
    if (signature && (position < 0 || position >= signature.getNumInputs() ||
                      !isa<BaseMemRefType>(signature.getInput(position))))
      return function.emitOpError()
             << "lists " << position << " in " << attribute.getName()
             << ", but has no memref argument at that position";
  return success();
}

static LogicalResult verifyHostFunctions(Operation *module, ArrayAttr names) {
  for (Attribute name : names) {
    if (!isa<StringAttr>(name))
      return module->emitOpError(
                 "must list its host functions as strings, but has ")
             << name;
    auto function = dyn_cast_if_present<FunctionOpInterface>(
        SymbolTable::lookupSymbolIn(module, cast<StringAttr>(name)));
    if (function && !function.isExternal())
      return function.emitError("@")
             << function.getName()
             << " has a body, so the host cannot define it";
  }
  return success();
}

LogicalResult dyn::detail::verifyPurityAttribute(Operation *op,
                                                 NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  auto function = dyn_cast<FunctionOpInterface>(op);
  auto require = [&](bool isInPlace, StringRef place, bool isWellFormed,
                     StringRef form) -> LogicalResult {
    if (!isInPlace)
      return op->emitOpError("cannot have '")
             << name << "', which belongs on " << place;
    if (!isWellFormed)
      return op->emitOpError("needs '")
             << name << "' to be " << form << ", but it is " << value;
    return success();
  };

  if (name == kPurityAttrName)
    return require(
        function,
        isCall(op) ? "a function; to override a call, use 'dyn.force_pure'"
                   : "a function",
        isa<PurityAttr>(value), "#dyn.purity<pure>, <impure> or <unknown>");
  if (name == kInferredAttrName)
    return require(function, "a function", isa<UnitAttr>(value),
                   "a unit attribute");
  if (name == kPureCallAttrName)
    return require(isCall(op), "a call", isa<PureCallAttr>(value),
                   "a #dyn.pure_call");
  if (name == kReadsAttrName || name == kWritesAttrName)
    return success(
        succeeded(require(function, "a function", isa<DenseI64ArrayAttr>(value),
                          "an array<i64> of argument positions")) &&
        succeeded(verifyPositions(function, attribute)));
  if (name == kHostFunctionsAttrName)
    return success(
        succeeded(require(isa<ModuleOp>(op), "a module", isa<ArrayAttr>(value),
                          "a list of names")) &&
        succeeded(verifyHostFunctions(op, cast<ArrayAttr>(value))));
  if (name != kForcePureAttrName)
    return success();
  if (function &&
      getDeclaredPurity(function).value_or(Purity::Pure) != Purity::Pure)
    return op->emitOpError("cannot be both forced pure and declared ")
           << stringifyPurity(*getDeclaredPurity(function));
  return require(function || isCall(op), "a function or a call",
                 isa<UnitAttr>(value), "a unit attribute");
}
