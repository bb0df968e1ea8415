//===- RoundFactors.cpp ---------------------------------------------------===//
//
// Stores the factors of products with weights in bfloat16.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Kernel.h"
#include "Analysis/Variation.h"
#include "DynTensor/Codegen/Passes.h"
#include "Schedule/TargetAttr.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_ROUNDFACTORSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// A shorter sum gains less than its conversions cost. Those of geometry, such
/// as a map of coordinates, are also this short.
static constexpr int64_t kMinDepth = 16;

/// Returns the reads of the input and of the weights, if a micro-kernel could
/// multiply them.
static SmallVector<tensor::ExtractOp, 2>
getFactorReads(ContractOp product, FormulaOp kernel, int64_t lanes) {
  auto reads = llvm::map_to_vector<2>(product.getFactors(), [](Value factor) {
    return factor.getDefiningOp<tensor::ExtractOp>();
  });
  auto isPlain = [&](tensor::ExtractOp read) {
    return read && read.getType().isF32() && read->hasOneUse() &&
           read->getParentOp() == product;
  };
  int64_t depth = getConstantIntValue(product.getSizes().back()).value_or(0);
  if (!product.getType().isF32() || depth < kMinDepth || depth % 2 != 0 ||
      !llvm::all_of(reads, isPlain))
    return {};
  if (matchPattern(reads[0].getTensor(), m_Constant()))
    std::swap(reads[0], reads[1]);
  if (!matchPattern(reads[1].getTensor(), m_Constant()) ||
      growsInPlace(reads[0].getTensor()))
    return {};
  for (auto [index, size] : llvm::zip_equal(kernel.getBody()->getArguments(),
                                            kernel.getType().getShape())) {
    Variation columns(*kernel.getBody(), index, lanes);
    if (size >= lanes && columns.isUniform(reads[0]) &&
        !columns.isUniform(reads[1]))
      return reads;
  }
  return {};
}

/// Makes `reads`, which are of one tensor, take bfloat16. A kernel that nothing
/// else needs stores only that.
static void roundTensor(Value tensor, ArrayRef<tensor::ExtractOp> reads) {
  OpBuilder builder(tensor.getContext());
  SmallVector<OpFoldResult> sizes = getSizes(builder, tensor);
  setInsertionPointAfterSizes(builder, tensor);
  auto producer = tensor.getDefiningOp<FormulaOp>();
  bool replaces =
      producer && !producer.getSchedule() && tensor.hasNUses(reads.size());
  Location loc = tensor.getLoc();
  Type type = builder.getBF16Type();
  auto rounded = FormulaOp::create(
      builder, loc, sizes, type,
      [&](OpBuilder &nested, ValueRange indices) -> Value {
        Value element =
            replaces ? inlineElement(nested, producer, indices)
                     : tensor::ExtractOp::create(nested, loc, tensor, indices);
        return arith::TruncFOp::create(nested, loc, type, element);
      });
  for (tensor::ExtractOp read : reads) {
    read.getTensorMutable().set(rounded);
    read.getResult().setType(type);
  }
  if (replaces) {
    rounded->setDiscardableAttrs(producer->getDiscardableAttrDictionary());
    producer.erase();
  }
}

namespace {
struct RoundFactorsPass final
    : dyn::impl::RoundFactorsPassBase<RoundFactorsPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Target> target = getTarget(getOperation(), features);
    if (failed(target))
      return signalPassFailure();
    if (!target->multipliesBF16())
      return markAllAnalysesPreserved();

    getOperation().walk([](kernel::AttentionOp attention) {
      if (attention.getRelaxed() && attention.getDepth() >= kMinDepth)
        attention.setRoundsFactors(true);
    });

    std::vector<FormulaOp> kernels = collectKernels(getOperation());
    llvm::MapVector<Value, SmallVector<tensor::ExtractOp>> reads;
    for (FormulaOp kernel : kernels)
      for (ContractOp product : kernel.getOps<ContractOp>()) {
        auto factors = getFactorReads(product, kernel, target->getLanes(32));
        if (factors.empty() || kernel.getSchedule())
          continue;
        if (!product.getRelaxed()) {
          emitRemark(product.getLoc(),
                     "the product stays in float32, since a comparison, a "
                     "floor or a cast can see its result");
          continue;
        }
        for (tensor::ExtractOp read : factors)
          reads[read.getTensor()].push_back(read);
      }
    // Rounding a result may clone its kernel, whose own reads must be done by
    // then. So results go last, in program order.
    SmallVector<Value> results;
    for (FormulaOp kernel : kernels)
      if (reads.contains(kernel))
        results.push_back(kernel);
    for (auto &[tensor, own] : reads)
      if (!tensor.getDefiningOp<FormulaOp>())
        roundTensor(tensor, own);
    for (Value result : results)
      roundTensor(result, reads[result]);
  }
};
} // namespace
