//===- LowerUpstreamOps.cpp -----------------------------------------------===//
//
// Checks and lowers the tensor, linalg and memref ops of hand-written programs.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BufferBuilder.h"
#include "DynTensor/Analysis/Purity.h"
#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "TensorFormulas.h"
#include "UpstreamChecks.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_LOWERUPSTREAMOPSPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Returns true for a tensor that no kernel can compute or read.
static bool isExotic(Type type) {
  auto ranked = dyn_cast<RankedTensorType>(type);
  return isa<TensorType>(type) &&
         (!getElementTypeOrSelf(type).isIntOrIndexOrFloat() ||
          (ranked && ranked.getEncoding()));
}

static WalkResult checkSupported(Operation *op) {
  for (TypeRange types :
       {TypeRange(op->getOperands()), TypeRange(op->getResults())})
    if (auto found = llvm::find_if(types, isExotic); found != types.end())
      return op->emitError("tensors of type ")
             << *found << " are not supported";
  if (isa<tensor::BitcastOp, tensor::ParallelInsertSliceOp, linalg::PackOp,
          linalg::UnPackOp, linalg::WinogradFilterTransformOp,
          linalg::WinogradInputTransformOp, linalg::WinogradOutputTransformOp>(
          op))
    return op->emitOpError("is not supported by DynTensor's compiler");
  auto isUnranked = llvm::IsaPred<UnrankedTensorType, UnrankedMemRefType>;
  if ((isa<tensor::ReshapeOp, memref::CopyOp>(op) ||
       op->hasTrait<mlir::OpTrait::Tensorizable>()) &&
      !isa<arith::SelectOp>(op) &&
      (llvm::any_of(op->getOperandTypes(), isUnranked) ||
       llvm::any_of(op->getResultTypes(), isUnranked)))
    return op->emitOpError("is supported only where all ranks are known");
  return WalkResult::advance();
}

//===----------------------------------------------------------------------===//
// Ops that are made of other upstream ops
//===----------------------------------------------------------------------===//

static LogicalResult decomposeGenerate(tensor::GenerateOp op,
                                       PatternRewriter &rewriter) {
  return linalg::rewriteInDestinationPassingStyle(rewriter, op);
}

static LogicalResult decomposeSplat(tensor::SplatOp op,
                                    PatternRewriter &rewriter) {
  Value empty = tensor::EmptyOp::create(rewriter, op.getLoc(), op.getType(),
                                        op.getDynamicSizes());
  rewriter.replaceOpWithNewOp<linalg::FillOp>(op, op.getInput(), empty);
  return success();
}

static LogicalResult decomposeSoftmax(linalg::SoftmaxOp op,
                                      PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return rewriter.notifyMatchFailure(
        op, "upstream decomposes only the form on tensors");
  FailureOr<SmallVector<Value>> results = op.decomposeOperation(rewriter);
  if (failed(results))
    return failure();
  rewriter.replaceOp(op, *results);
  return success();
}

/// Upstream would call a library for layouts that are not contiguous.
static LogicalResult decomposeCopy(memref::CopyOp op,
                                   PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<linalg::CopyOp>(op, op.getSource(),
                                              op.getTarget());
  return success();
}

/// Returns true for arithmetic on tensors that `dyn-convert-to-linalg` cannot
/// make one kernel of.
static bool isIrregularArithmetic(Operation *op) {
  return mlir::OpTrait::hasElementwiseMappableTraits(op) &&
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>) &&
         (op->getNumResults() > 1 || mayTrap(op));
}

static LogicalResult decompose(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isa<tensor::ConcatOp, tensor::GenerateOp, tensor::PadOp,
            tensor::SplatOp, linalg::SoftmaxOp, memref::CopyOp,
            memref::ReallocOp>(op) ||
        isIrregularArithmetic(op))
      ops.push_back(op);
  });
  if (ops.empty())
    return success();
  RewritePatternSet patterns(function.getContext());
  patterns.add(decomposeGenerate)
      .add(decomposeSplat)
      .add(decomposeSoftmax)
      .add(decomposeCopy);
  patterns.add<linalg::DecomposePadOpPattern>(function.getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  memref::populateExpandReallocPatterns(patterns);
  tensor::populateDecomposeTensorConcatPatterns(patterns);
  return applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

//===----------------------------------------------------------------------===//
// Linalg ops
//===----------------------------------------------------------------------===//

/// Returns true if the checks in front of the op are all that it needs, and its
/// iterations may run in any order.
static bool isKernelLike(linalg::LinalgOp op) {
  auto isWrittenOnce = [&](OpOperand &init) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    SmallVector<unsigned> parallel;
    op.getParallelDims(parallel);
    return map.isProjectedPermutation() &&
           map.getNumResults() == parallel.size() &&
           llvm::all_of(parallel, [&](unsigned loop) {
             return map.isFunctionOfDim(loop);
           });
  };
  return hasMonotoneMaps(op) && canCheckInFront(op) &&
         llvm::all_of(op.getDpsInitsMutable(), isWrittenOnce);
}

static LogicalResult buildLoops(linalg::LinalgOp op) {
  BufferBuilder builder(op);
  SmallVector<Value> operands;
  SmallVector<BufferBuilder::Destination> destinations;
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    if (isa<TensorType>(value.getType()))
      value =
          op.isDpsInit(&operand)
              ? destinations.emplace_back(builder.beginWriting(value)).memref
              : builder.borrow(value);
    operands.push_back(value);
  }
  linalg::LinalgOp onBuffers = clone(builder, op, TypeRange(), operands);
  IRRewriter rewriter(onBuffers);
  if (failed(linalg::linalgOpToLoops(rewriter, onBuffers)))
    return op.emitOpError("cannot be lowered to loops");
  onBuffers.erase();
  for (auto [result, destination] :
       llvm::zip_equal(op->getResults(), destinations))
    result.replaceAllUsesWith(builder.finishWriting(destination));
  return success();
}

static LogicalResult
lowerToLoops(func::FuncOp function,
             function_ref<bool(linalg::LinalgOp)> isChosen) {
  WalkResult walk = function.walk([&](linalg::LinalgOp op) {
    if (!isChosen(op))
      return WalkResult::advance();
    if (failed(buildLoops(op)))
      return WalkResult::interrupt();
    op.erase();
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

//===----------------------------------------------------------------------===//
// Tensor ops
//===----------------------------------------------------------------------===//

static Value lower(BufferBuilder &builder, tensor::InsertSliceOp op) {
  if (Value formula = buildFormula(builder, op))
    return formula;
  BufferBuilder::Destination destination = builder.beginWriting(op.getDest());
  builder.forEachPosition(
      builder.getSizes(op.getSource()), [&](ValueRange position) {
        memref::StoreOp::create(
            builder,
            tensor::ExtractOp::create(builder, op.getSource(), position),
            destination.memref,
            locateInWhole(builder, op, op.getDroppedDims(), position));
      });
  return builder.finishWriting(destination);
}

static Value lower(BufferBuilder &builder, tensor::InsertOp op) {
  BufferBuilder::Destination destination = builder.beginWriting(op.getDest());
  memref::StoreOp::create(builder, op.getScalar(), destination.memref,
                          op.getIndices());
  return builder.finishWriting(destination);
}

/// The runtime checks that the sizes are valid and keep the number of elements.
static Value buildReshape(BufferBuilder &builder, Value source,
                          ValueRange sizes, Type type) {
  auto shape = tensor::FromElementsOp::create(
      builder,
      RankedTensorType::get(static_cast<int64_t>(sizes.size()),
                            builder.getIndexType()),
      sizes);
  auto ranked = cast<RankedTensorType>(type);
  Type dynamic = ranked.clone(
      SmallVector<int64_t>(ranked.getRank(), ShapedType::kDynamic));
  Value reshaped = builder
                       .callRuntime("tensor_reshape", {source, shape}, dynamic,
                                    /*consumed=*/1)
                       .front();
  return builder.createOrFold<tensor::CastOp>(type, reshaped);
}

static Value lower(BufferBuilder &builder, tensor::CollapseShapeOp op) {
  SmallVector<Value> sourceSizes = builder.getSizes(op.getSrc());
  SmallVector<Value> sizes;
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    Value &size = sizes.emplace_back(builder.getIndex(1));
    for (int64_t axis : group)
      size = builder.createOrFold<arith::MulIOp>(size, sourceSizes[axis]);
  }
  return buildReshape(builder, op.getSrc(), sizes, op.getType());
}

static Value lower(BufferBuilder &builder, tensor::ExpandShapeOp op) {
  return buildReshape(builder, op.getSrc(),
                      getValueOrCreateConstantIndexOp(builder, op.getLoc(),
                                                      op.getMixedOutputShape()),
                      op.getType());
}

static Value lower(BufferBuilder &builder, tensor::ReshapeOp op) {
  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(op.getType().getRank()))
    sizes.push_back(getValueOrCreateCastToIndexLike(
        builder, op.getLoc(), builder.getIndexType(),
        builder.createOrFold<tensor::ExtractOp>(op.getShape(),
                                                builder.getIndex(axis))));
  return buildReshape(builder, op.getSource(), sizes, op.getType());
}

static Value lower(BufferBuilder &builder, tensor::ExtractSliceOp op) {
  return buildFormula(builder, op);
}

template <typename OpT>
static void replaceBy(OpT op, Value (*build)(BufferBuilder &, OpT)) {
  {
    BufferBuilder builder(op);
    op.getResult().replaceAllUsesWith(build(builder, op));
  }
  op.erase();
}

static void lowerIndexedOp(Operation *op) {
  TypeSwitch<Operation *>(op).Case<tensor::GatherOp, tensor::ScatterOp>(
      [](auto typed) { replaceBy(typed, buildFormula); });
}

static void lowerTensorOp(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case<tensor::CollapseShapeOp, tensor::ExpandShapeOp,
            tensor::ExtractSliceOp, tensor::InsertOp, tensor::InsertSliceOp,
            tensor::ReshapeOp>([](auto typed) { replaceBy(typed, lower); });
}

namespace {
struct LowerUpstreamOpsPass final
    : dyn::impl::LowerUpstreamOpsPassBase<LowerUpstreamOpsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.walk(checkSupported).wasInterrupted() ||
        failed(decompose(function)))
      return signalPassFailure();

    function.walk(lowerIndexedOp);

    // Loops are checked element by element, so they come before the checks.
    auto needsLoops = [](linalg::LinalgOp op) {
      insertChecks(op);
      return !isKernelLike(op) ||
             (op->getNumResults() > 0 && !op.hasPureTensorSemantics());
    };
    if (failed(lowerToLoops(function, needsLoops)))
      return signalPassFailure();
    function.walk([](linalg::LinalgOp op) { checkInFront(op); });
    function.walk([](Operation *op) {
      if (!op->getParentOfType<linalg::LinalgOp>() &&
          !isa<linalg::LinalgOp>(op))
        insertChecks(op);
    });
    // An insertion looks at those before it.
    function.walk<WalkOrder::PostOrder, ReverseIterator>(lowerTensorOp);
    if (failed(lowerToLoops(function, [](linalg::LinalgOp op) {
          return !op.hasPureTensorSemantics();
        })))
      signalPassFailure();
  }
};
} // namespace
