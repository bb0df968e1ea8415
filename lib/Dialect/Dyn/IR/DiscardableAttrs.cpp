//===- DiscardableAttrs.cpp -----------------------------------------------===//
//
// Verifies the `dyn.*` attributes of ops, arguments and results.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Dialect/Dyn/Effects.h"
#include "DynTensor/Dialect/Dyn/EmptyWindows.h"
#include "DynTensor/Dialect/Dyn/Precision.h"

using namespace mlir;
using namespace mlir::dyn;

static constexpr StringLiteral kOpAttrNames[] = {
    // Of modules.
    "dyn.bound_inputs", "dyn.external_files", kHostFunctionsAttrName,
    "dyn.metadata",
    // Of functions and calls.
    kForcePureAttrName, kInferredAttrName, kPureCallAttrName, kPurityAttrName,
    kReadsAttrName, "dyn.shapes_of", kWritesAttrName,
    // Of convolutions.
    kMayBeEmptyAttrName,
    // Of products.
    kMayQuantizeAttrName};

/// Of a function's arguments and results.
static constexpr StringLiteral kValueAttrNames[] = {
    "dyn.axis_names", kNameAttrName, "dyn.optional", "dyn.shape_only"};

/// A misspelt attribute would otherwise be ignored in silence. It is no error,
/// since a later release may have written it.
static void warnIfUnknown(Operation *op, StringRef name,
                          ArrayRef<StringLiteral> known, const Twine &place) {
  constexpr unsigned kMaxTypos = 2;
  if (llvm::is_contained(known, name))
    return;
  InFlightDiagnostic warning = emitWarning(op->getLoc())
                               << "the attribute '" << name
                               << "' has no meaning on " << place << "'"
                               << op->getName() << "'";
  const auto *similar = llvm::find_if(known, [&](StringRef other) {
    return name.edit_distance(other) <= kMaxTypos;
  });
  if (similar != known.end())
    warning << "; did you mean '" << *similar << "'?";
}

LogicalResult DynDialect::verifyOperationAttribute(Operation *op,
                                                   NamedAttribute attribute) {
  warnIfUnknown(op, attribute.getName(), kOpAttrNames, "");
  return detail::verifyPurityAttribute(op, attribute);
}

LogicalResult DynDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                   unsigned argIndex,
                                                   NamedAttribute attribute) {
  warnIfUnknown(op, attribute.getName(), kValueAttrNames,
                "argument " + Twine(argIndex) + " of ");
  return success();
}

LogicalResult DynDialect::verifyRegionResultAttribute(
    Operation *op, unsigned, unsigned resultIndex, NamedAttribute attribute) {
  warnIfUnknown(op, attribute.getName(), kValueAttrNames,
                "result " + Twine(resultIndex) + " of ");
  return success();
}
