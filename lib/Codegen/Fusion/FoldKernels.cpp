//===- FoldKernels.cpp ----------------------------------------------------===//
//
// Computes the kernels of constants that fusion has left, where that takes
// little space.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Kernel.h"
#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "DynTensor/Weights/Evaluator.h"
#include "DynTensor/Weights/Storage.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_FOLDKERNELSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// The most elements of a list that is computed from its indices alone.
static constexpr int64_t kMaxListElements = int64_t(1) << 18;

/// How much larger than the constants that it reads a result may be.
static constexpr int64_t kMaxGrowth = 2;

static bool isWorthFolding(FormulaOp kernel) {
  RankedTensorType type = kernel.getType();
  if (kernel.getSchedule() || !type.hasStaticShape() ||
      !type.getElementType().isIntOrFloat())
    return false;
  int64_t bits = 0;
  for (tensor::ExtractOp read : getReads(kernel)) {
    std::optional<ConstantData> data = ConstantData::match(read.getTensor());
    if (!data)
      return false;
    bits += static_cast<int64_t>(data->getBytes().size()) * CHAR_BIT;
  }
  if (bits == 0)
    return type.getRank() == 1 && type.getDimSize(0) <= kMaxListElements;
  uint64_t ownBits = type.getElementTypeBitWidth();
  for (uint64_t size : type.getShape())
    ownBits = llvm::SaturatingMultiply(ownBits, size);
  return ownBits <= static_cast<uint64_t>(kMaxGrowth * bits);
}

/// Removes the search for an index out of range, if a constant has none.
static void foldSearch(dynrt::CallOp call) {
  if (call.getCallee() != "find_offender")
    return;
  std::optional<ConstantData> data = ConstantData::match(call.getOperand(0));
  auto terms =
      getConstantIntValues(getAsOpFoldResult(call.getOperands().drop_front()));
  if (!data || !terms ||
      !data->getType().getElementType().isSignlessInteger(64))
    return;
  for (int64_t position : llvm::seq(data->countStored())) {
    auto index = data->getElement<int64_t>(position);
    if (((*terms)[0] <= index && index <= (*terms)[1]) != ((*terms)[2] != 0))
      return;
  }
  IRRewriter rewriter(call);
  Value none = arith::ConstantIndexOp::create(rewriter, call.getLoc(), 0);
  rewriter.replaceOp(call, {none, none});
}

namespace {
struct FoldKernelsPass final : dyn::impl::FoldKernelsPassBase<FoldKernelsPass> {
  void runOnOperation() override {
    for (FormulaOp kernel : collectKernels(getOperation())) {
      if (!isWorthFolding(kernel))
        continue;
      if (ElementsAttr value = evaluateFormula(
              *kernel.getBody(), kernel.getElement(), kernel.getType()))
        IRRewriter(kernel).replaceOpWithNewOp<arith::ConstantOp>(kernel, value);
    }
    getOperation().walk(foldSearch);
  }
};
} // namespace
