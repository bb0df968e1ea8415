//===- CarryScalars.cpp ---------------------------------------------------===//
//
// Lets loops carry scalars in the place of tensors of one element.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Transforms/Passes.h"
#include "Flow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_CARRYSCALARSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static Value unwrap(OpBuilder &builder, Value tensor) {
  if (auto wrapped = tensor.getDefiningOp<tensor::FromElementsOp>())
    return wrapped.getElements().front();
  SmallVector<Value> origin(
      cast<ShapedType>(tensor.getType()).getRank(),
      arith::ConstantIndexOp::create(builder, tensor.getLoc(), 0));
  return builder.createOrFold<tensor::ExtractOp>(tensor.getLoc(), tensor,
                                                 origin);
}

static Operation *wrap(OpBuilder &builder, Value carrier) {
  Type type = carrier.getType();
  carrier.setType(getElementTypeOrSelf(type));
  return tensor::FromElementsOp::create(builder, carrier.getLoc(), type,
                                        carrier);
}

static void carryScalar(tensor::FromElementsOp next) {
  Operation *loop = next->getParentOp();
  if (!isa<scf::ForOp, scf::WhileOp>(loop) || next.getElements().size() != 1 ||
      !next.getType().getElementType().isSignlessIntOrIndexOrFloat())
    return;
  SetVector<Value> carriers = getCarriers(loop, next);
  if (llvm::all_of(carriers, [&](Value carrier) {
        return carrier.getType() == next.getType();
      }))
    convertCarriers(carriers, unwrap, wrap);
}

namespace {
struct CarryScalarsPass final
    : dyn::impl::CarryScalarsPassBase<CarryScalarsPass> {
  void runOnOperation() override {
    SmallVector<tensor::FromElementsOp> candidates;
    getOperation()->walk(
        [&](tensor::FromElementsOp op) { candidates.push_back(op); });
    llvm::for_each(candidates, carryScalar);
  }
};
} // namespace
