//===- Module.cpp ---------------------------------------------------------===//
//
// The first and the last steps of an import.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Builder/Module.h"
#include "DynTensor/Builder/HalfFloats.h"
#include "DynTensor/Builder/Random.h"
#include "DynTensor/Weights/Storage.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace mlir::dyn;
using namespace mlir::dyn::frontend;

/// Removes what folding has left behind.
static void cleanUp(ModuleOp module) {
  module.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
    else
      commitRounding(op);
  });
  IRRewriter rewriter(module.getContext());
  DominanceInfo dominance(module);
  eliminateCommonSubExpressions(rewriter, dominance, module);
}

OwningOpRef<ModuleOp> frontend::buildModule(MLIRContext *context,
                                            StringRef name,
                                            function_ref<void(ModuleOp)> fill) {
  context->loadDialect<DynDialect, func::FuncDialect>();
  OwningOpRef<ModuleOp> module =
      ModuleOp::create(NameLoc::get(StringAttr::get(context, name)));
  try {
    fill(*module);
  } catch (const ImportError &error) {
    emitError(error.getLoc(), error.what());
    return nullptr;
  }
  declareRandomSource(*module);
  if (failed(verify(*module)))
    return nullptr;
  cleanUp(*module);
  return module;
}

DenseElementsAttr frontend::readDenseElements(RankedTensorType type,
                                              StringRef bytes) {
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(
        type, SmallVector<bool>(bytes.begin(), bytes.end()));
  return DenseElementsAttr::getFromRawBuffer(type,
                                             {bytes.data(), bytes.size()});
}

ElementsAttr frontend::readElements(RankedTensorType type, StringRef bytes) {
  if (!belongsInResource(type))
    return readDenseElements(type, bytes);
  return buildConstant(type, [&](MutableArrayRef<char> storage) {
    llvm::copy(bytes, storage.begin());
  });
}
