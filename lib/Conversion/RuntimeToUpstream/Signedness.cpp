//===- Signedness.cpp -----------------------------------------------------===//
//
// Makes unsigned integers signless. By now each op says how it reads them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "Expansions.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::dyn;

static bool ignoresSignedness(Operation *op) {
  return !isa<memref::GetGlobalOp>(op) &&
         llvm::is_contained<StringRef>({"arith", "bufferization", "builtin",
                                        "cf", "dyn", "dynrt", "func", "linalg",
                                        "memref", "scf", "tensor"},
                                       op->getName().getDialectNamespace());
}

static ElementsAttr retype(ElementsAttr elements, ShapedType type) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements))
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  if (auto sparse = dyn_cast<SparseElementsAttr>(elements))
    return SparseElementsAttr::get(
        type, sparse.getIndices(),
        sparse.getValues().bitcast(type.getElementType()));
  return cast<DenseElementsAttr>(elements).bitcast(type.getElementType());
}

LogicalResult dyn::dropSignedness(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](IntegerType type) {
    return type.isUnsigned() ? getSignlessType(type) : type;
  });
  auto changes = [&](Type type) { return replacer.replace(type) != type; };

  Operation *dependent = nullptr;
  bool isNeeded = false;
  module.walk([&](Operation *op) {
    if (llvm::none_of(op->getOperandTypes(), changes) &&
        llvm::none_of(op->getResultTypes(), changes))
      return;
    if (!ignoresSignedness(op))
      dependent = op;
    isNeeded |= isa<ConstantOp, UnrealizedConversionCastOp, dynrt::CallOp>(op);
  });
  if (dependent && isNeeded)
    return dependent->emitOpError(
        "works on unsigned integers, which the lowering of dyn ops must make "
        "signless; lower this op first");
  if (dependent)
    return success();

  auto convert = [&](ValueRange values) {
    for (Value value : values)
      value.setType(replacer.replace(value.getType()));
  };
  module.walk([&](Block *block) { convert(block->getArguments()); });
  module.walk([&](Operation *op) {
    if (auto constant = dyn_cast<ConstantOp>(op);
        constant && changes(constant.getType()))
      constant.setValueAttr(
          retype(constant.getValue(),
                 cast<ShapedType>(replacer.replace(constant.getType()))));
    if (auto function = dyn_cast<FunctionOpInterface>(op))
      function.setFunctionTypeAttr(
          TypeAttr::get(replacer.replace(function.getFunctionType())));
    convert(op->getResults());
  });
  module.walk([](UnrealizedConversionCastOp cast) {
    if (cast.getOperandTypes() != cast.getResultTypes())
      return;
    cast.replaceAllUsesWith(cast.getOperands());
    cast.erase();
  });
  return success();
}
