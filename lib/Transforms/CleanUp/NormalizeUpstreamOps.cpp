//===- NormalizeUpstreamOps.cpp -------------------------------------------===//
//
// Rewrites the forms of upstream's ops that its lowerings get wrong or refuse.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Loops/Counters.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_NORMALIZEUPSTREAMOPSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Upstream's lowering compares only the low 32 bits of the argument and cases.
static void numberCases(scf::IndexSwitchOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto getIndex = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, value);
  };
  auto numbers = llvm::to_vector(llvm::seq<int64_t>(op.getNumCases()));
  Value chosen = getIndex(op.getNumCases());
  for (auto [number, value] : llvm::zip_equal(numbers, op.getCases())) {
    Value matches = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                          op.getArg(), getIndex(value));
    chosen =
        arith::SelectOp::create(builder, matches, getIndex(number), chosen);
  }
  op.getArgMutable().set(chosen);
  op.setCases(numbers);
}

/// Returns the cheapest value of a type, or null if it has none that is safe.
static Value buildAnyValue(ImplicitLocOpBuilder &builder, Type type) {
  if (isa<ArrayType>(type))
    return ArrayCreateOp::create(builder, type);
  if (auto unranked = dyn_cast<UnrankedTensorType>(type))
    return tensor::CastOp::create(
        builder, type,
        buildAnyValue(builder, unranked.clone(ArrayRef<int64_t>{0})));
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor::EmptyOp::create(
        builder, tensor,
        SmallVector<Value>(tensor.getNumDynamicDims(),
                           arith::ConstantIndexOp::create(builder, 0)));
  if (isa<BaseMemRefType>(type) ||
      !getElementTypeOrSelf(type).isSignlessIntOrIndexOrFloat())
    return nullptr;
  return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

/// A poison tensor has no buffer to count references to, and a check of a
/// poison index may go either way.
static void replacePoison(ub::PoisonOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  if (Value value = buildAnyValue(builder, op.getType()))
    IRRewriter(builder).replaceOp(op, value);
}

static void expandClamp(math::ClampFOp op) {
  IRRewriter rewriter(op);
  Value raised = arith::MaximumFOp::create(rewriter, op.getLoc(), op.getValue(),
                                           op.getMin(), op.getFastmath());
  rewriter.replaceOpWithNewOp<arith::MinimumFOp>(op, raised, op.getMax(),
                                                 op.getFastmath());
}

/// Upstream has a function for the powers of each type of integer but `index`.
static void castIndexPower(math::IPowIOp op) {
  if (!getElementTypeOrSelf(op.getType()).isIndex())
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Type type = builder.getI64Type();
  if (auto shaped = dyn_cast<ShapedType>(op.getType()))
    type = shaped.clone(type);
  Value base = arith::IndexCastOp::create(builder, type, op.getLhs());
  Value exponent = arith::IndexCastOp::create(builder, type, op.getRhs());
  IRRewriter(builder).replaceOpWithNewOp<arith::IndexCastOp>(
      op, op.getType(), math::IPowIOp::create(builder, base, exponent));
}

/// Front ends declare a seed for random numbers whether or not they draw any.
static void eraseUnusedGlobals(ModuleOp module) {
  auto globals = llvm::to_vector(module.getOps<ml_program::GlobalOp>());
  if (globals.empty())
    return;
  SymbolTableCollection symbols;
  SymbolUserMap users(symbols, module);
  for (ml_program::GlobalOp global : globals)
    if (global.isPrivate() && users.useEmpty(global))
      global.erase();
}

/// Powers become calls, which take no tensors.
static bool needsConversion(Operation *op) {
  return isa_and_present<affine::AffineDialect>(op->getDialect()) ||
         (isa<math::FPowIOp, math::IPowIOp>(op) &&
          isa<RankedTensorType>(op->getResult(0).getType()));
}

static LogicalResult convert(Operation *root) {
  MLIRContext *context = root->getContext();
  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  populateAffineToVectorConversionPatterns(patterns);
  affine::populateAffineExpandIndexOpsPatterns(patterns);
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal(
      [](Operation *op) { return !needsConversion(op); });
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(root, target, std::move(patterns), config);
}

namespace {
struct NormalizeUpstreamOpsPass final
    : dyn::impl::NormalizeUpstreamOpsPassBase<NormalizeUpstreamOpsPass> {
  void runOnOperation() override {
    Operation *root = getOperation();
    IRRewriter rewriter(&getContext());
    (void)eraseUnreachableBlocks(rewriter, root->getRegions());
    root->walk(eraseUnusedGlobals);
    root->walk(replacePoison);
    bool converts = false;
    root->walk([&](Operation *op) {
      converts |= needsConversion(op);
      TypeSwitch<Operation *>(op)
          .Case<scf::ForOp>(widenCounter)
          .Case<scf::IndexSwitchOp>(numberCases)
          .Case<math::ClampFOp>(expandClamp)
          .Case<math::IPowIOp>(castIndexPower)
          // The lowerings fold, which may move these promises to another op.
          .Case([](arith::TruncIOp truncation) {
            truncation.setOverflowFlags(arith::IntegerOverflowFlags::none);
          });
    });
    if (converts && failed(convert(root)))
      signalPassFailure();
  }
};
} // namespace
