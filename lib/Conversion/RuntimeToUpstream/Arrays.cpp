//===- Arrays.cpp ---------------------------------------------------------===//
//
// Replaces each value of array type by tensors and indices.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ArrayBuilder.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "Expansions.h"
#include "mlir/Dialect/ControlFlow/Transforms/StructuralTypeConversions.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace mlir::dyn;
using Values = LoopBuilder::Values;

namespace {
template <typename OpT>
struct ArrayPattern : OpConversionPattern<OpT> {
  using OpConversionPattern<OpT>::OpConversionPattern;
  using Adaptor = typename OpConversionPattern<OpT>::OneToNOpAdaptor;
};

struct ExpandCall final : ArrayPattern<dynrt::CallOp> {
  using ArrayPattern::ArrayPattern;

  LogicalResult
  matchAndRewrite(dynrt::CallOp op, Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    LoopBuilder builder(op.getLoc(), rewriter);
    Values results = expandArrayCall(builder, op, adaptor.getArguments());
    if (results.empty())
      return rewriter.notifyMatchFailure(op, "the callee has no expansion");
    if (isa<TensorType>(op.getType(0)))
      results = {castTo(builder, op.getLoc(), results.front(), op.getType(0))};
    rewriter.replaceOpWithMultiple(op, {results});
    return success();
  }
};

/// The table holds every size, whether or not the type states it.
struct RemoveCast final : ArrayPattern<ArrayCastOp> {
  using ArrayPattern::ArrayPattern;

  LogicalResult
  matchAndRewrite(ArrayCastOp op, Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOpWithMultiple(op, {adaptor.getArray()});
    return success();
  }
};

struct SplitSelect final : ArrayPattern<arith::SelectOp> {
  using ArrayPattern::ArrayPattern;

  LogicalResult
  matchAndRewrite(arith::SelectOp op, Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Values results;
    for (auto [onTrue, onFalse] :
         llvm::zip_equal(adaptor.getTrueValue(), adaptor.getFalseValue()))
      results.push_back(arith::SelectOp::create(rewriter, op.getLoc(),
                                                adaptor.getCondition().front(),
                                                onTrue, onFalse));
    rewriter.replaceOpWithMultiple(op, {results});
    return success();
  }
};
} // namespace

/// Finds an array among the types of an op's values, and of its signature.
static ArrayType findArray(Operation *op, function_ref<bool(ArrayType)> test) {
  ArrayType found;
  auto visit = [&](Type root) {
    root.walk([&](ArrayType array) { found = test(array) ? array : found; });
  };
  llvm::for_each(op->getOperandTypes(), visit);
  llvm::for_each(op->getResultTypes(), visit);
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    visit(function.getFunctionType());
  return found;
}

LogicalResult dyn::expandArrays(ModuleOp module) {
  auto isAny = [](ArrayType) { return true; };
  bool hasArrays = false;
  WalkResult walk = module.walk([&](Operation *op) -> WalkResult {
    hasArrays |= static_cast<bool>(findArray(op, isAny));
    if (ArrayType type = findArray(
            op, [](ArrayType array) { return !array.getItemType().hasRank(); }))
      return emitError(op->getLoc())
             << type
             << " has no form in upstream's dialects, since its items have no "
                "rank";
    return WalkResult::advance();
  });
  if (walk.wasInterrupted() || !hasArrays)
    return failure(walk.wasInterrupted());

  MLIRContext *context = module.getContext();
  TypeConverter converter;
  converter.addConversion([](Type type) { return type; });
  converter.addConversion([](ArrayType type, SmallVectorImpl<Type> &types) {
    llvm::append_range(types, ArrayBuilder::getTypes(type));
    return success();
  });
  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal(
      [&](Operation *op) { return !findArray(op, isAny); });
  RewritePatternSet patterns(context);
  patterns.add<ExpandCall, RemoveCast, SplitSelect>(converter, context);
  populateAnyFunctionOpInterfaceTypeConversionPattern(patterns, converter);
  populateCallOpTypeConversionPattern(patterns, converter);
  populateReturnOpTypeConversionPattern(patterns, converter);
  cf::populateCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                     target);
  scf::populateSCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                       target);
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(module, target, std::move(patterns), config);
}
