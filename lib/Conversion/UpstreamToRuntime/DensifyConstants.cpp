//===- DensifyConstants.cpp -----------------------------------------------===//
//
// Gives all constant tensors the one form that folds and lowerings read.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Weights/Storage.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_DENSIFYCONSTANTSPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// A few bytes of sparse text must not be able to ask for all memory.
static constexpr int64_t kMaxSparseElements = int64_t(1) << 26;

static FailureOr<DenseElementsAttr> densify(DenseResourceElementsAttr resource,
                                            Operation *op) {
  ShapedType type = resource.getType();
  ArrayRef<char> bytes = resource.getData();
  if (type.getElementType().isInteger(1) &&
      static_cast<int64_t>(bytes.size()) == type.getNumElements())
    return DenseElementsAttr::get(
        type, ArrayRef(SmallVector<bool>(bytes.begin(), bytes.end())));
  bool isSplat = false;
  if (!type.getElementType().isIntOrIndexOrFloat() ||
      !DenseElementsAttr::isValidRawBuffer(type, bytes, isSplat))
    return op->emitOpError("has a resource of ")
           << bytes.size() << " bytes, which is not the size of " << type;
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

static FailureOr<DenseElementsAttr> densify(ElementsAttr elements,
                                            Operation *op) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements))
    return densify(resource, op);
  auto values = elements.tryGetValues<Attribute>();
  if (!values || elements.getNumElements() > kMaxSparseElements)
    return op->emitOpError("must be dense, or sparse with at most ")
           << kMaxSparseElements << " elements";
  return DenseElementsAttr::get(elements.getShapedType(),
                                llvm::to_vector(*values));
}

namespace {
struct DensifyConstantsPass final
    : dyn::impl::DensifyConstantsPassBase<DensifyConstantsPass> {
  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      if (!isa<arith::ConstantOp, ConstantOp>(op))
        return;
      auto elements = op->getAttrOfType<ElementsAttr>("value");
      if (!elements || isa<DenseElementsAttr>(elements) ||
          (belongsInResource(elements.getShapedType()) &&
           ConstantData::get(elements)))
        return;
      FailureOr<DenseElementsAttr> dense = densify(elements, op);
      if (failed(dense))
        return signalPassFailure();
      op->setAttr("value", *dense);
    });
  }
};
} // namespace
