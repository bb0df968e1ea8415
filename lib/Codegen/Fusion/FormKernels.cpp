//===- FormKernels.cpp ----------------------------------------------------===//
//
// Brings linalg ops into the form that the kernel passes work on.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Loops.h"
#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_FORMKERNELSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Prefers a static size, and else the first.
static SmallVector<OpFoldResult> getLoopSizes(OpBuilder &builder,
                                              linalg::LinalgOp op) {
  SmallVector<OpFoldResult> sizes(op.getNumLoops());
  for (OpOperand &operand : llvm::reverse(op->getOpOperands())) {
    for (auto [axis, expr] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (loop && (!sizes[loop.getPosition()] ||
                   ShapedType::isStatic(op.getShape(&operand)[axis])))
        sizes[loop.getPosition()] =
            getSize(builder, operand.get(), static_cast<int64_t>(axis));
    }
  }
  for (OpFoldResult &size : sizes)
    if (std::optional<int64_t> constant = getConstantIntValue(size);
        constant >= 0)
      size = builder.getIndexAttr(*constant);
  return sizes;
}

/// Returns the loops that reduce. Those of a window go outside, so that the
/// innermost reads channels.
static SmallVector<unsigned> getReductionLoops(linalg::LinalgOp op) {
  SmallVector<unsigned> loops;
  op.getReductionDims(loops);
  llvm::SmallBitVector slides(op.getNumLoops());
  for (AffineMap map : op.getIndexingMapsArray())
    for (AffineExpr index : map.getResults())
      for (unsigned loop : loops)
        if (!isa<AffineDimExpr>(index) && index.isFunctionOfDim(loop))
          slides.set(loop);
  llvm::sort(loops, [&](unsigned lhs, unsigned rhs) {
    return std::pair(!slides[lhs], lhs) < std::pair(!slides[rhs], rhs);
  });
  return loops;
}

static Value skipSignedness(Value value) {
  auto cast = value.getDefiningOp<UnrealizedConversionCastOp>();
  return cast && cast->getNumOperands() == 1 ? cast->getOperand(0) : value;
}

/// Returns the product that the body of `op` adds to its one accumulator, if it
/// does nothing else with that.
static Operation *matchSumOfProducts(linalg::LinalgOp op) {
  if (op.getNumDpsInits() != 1 ||
      getElementTypeOrSelf(op->getResult(0)).isIndex())
    return nullptr;
  Value accumulator = op.getRegionOutputArgs().front();
  Operation *sum =
      skipSignedness(op.getBlock()->back().getOperand(0)).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(sum) ||
      !accumulator.hasOneUse())
    return nullptr;
  for (unsigned side : {0, 1}) {
    Operation *product = sum->getOperand(1 - side).getDefiningOp();
    if (skipSignedness(sum->getOperand(side)) == accumulator &&
        sum->getOperand(side).hasOneUse() &&
        isa_and_present<arith::MulFOp, arith::MulIOp>(product))
      return product;
  }
  return nullptr;
}

static Value castSignedness(OpBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, value.getLoc(), type,
                                            value)
      .getResult(0);
}

/// Returns a factor before it was widened.
static Value getStoredFactor(OpBuilder &builder, Value factor) {
  Operation *widening = factor.getDefiningOp();
  if (!isa_and_present<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(widening))
    return factor;
  Value stored = widening->getOperand(0);
  if (!isa<arith::ExtUIOp>(widening))
    return stored;
  return castSignedness(
      builder, skipSignedness(stored),
      builder.getIntegerType(stored.getType().getIntOrFloatBitWidth(),
                             /*isSigned=*/false));
}

namespace {
/// Builds the formula for the results of a linalg op.
class FormulaBuilder {
public:
  FormulaBuilder(linalg::LinalgOp op, ArrayRef<OpFoldResult> loopSizes)
      : op(op), loopSizes(loopSizes), indices(loopSizes.size()) {}

  Value build(OpBuilder &builder, OpResult result, ValueRange resultIndices) {
    AffineMap map = op.getIndexingMapMatchingResult(result);
    for (auto [axis, index] : llvm::enumerate(resultIndices))
      indices[map.getDimPosition(axis)] = index;
    Value zero = arith::ConstantIndexOp::create(builder, op.getLoc(), 0);
    for (auto [index, size] : llvm::zip_equal(indices, loopSizes))
      if (isOneInteger(size))
        index = zero;
    SmallVector<Value> initial;
    for (OpOperand &init : op.getDpsInitsMutable())
      initial.push_back(read(builder, init));

    SmallVector<unsigned> reductions = getReductionLoops(op);
    llvm::erase_if(reductions, [&](unsigned loop) {
      return isOneInteger(loopSizes[loop]);
    });
    SmallVector<Value> ends = buildEnds(builder, reductions, zero);
    if (Operation *product =
            reductions.empty() ? nullptr : matchSumOfProducts(op))
      return buildContraction(builder, reductions, ends, product,
                              initial.front());
    return buildLoops(builder, reductions, ends,
                      initial)[result.getResultNumber()];
  }

private:
  /// An element that the body ignores is not read.
  Value read(OpBuilder &builder, OpOperand &operand) {
    Value value = operand.get();
    if (!isa<TensorType>(value.getType()))
      return value;
    Location loc = op.getLoc();
    if (op.getMatchingBlockArgument(&operand).use_empty()) {
      Type type = getElementTypeOrSelf(value);
      return castSignedness(
          builder,
          arith::ConstantOp::create(builder, loc,
                                    builder.getZeroAttr(getCarriedType(type))),
          type);
    }
    SmallVector<Value> position;
    for (AffineExpr expr : op.getMatchingIndexingMap(&operand).getResults())
      position.push_back(
          affine::expandAffineExpr(builder, loc, expr, indices, {}));
    return tensor::ExtractOp::create(builder, loc, value, position);
  }

  /// Loops carry signless values, since vectors have no signedness.
  static Type getCarriedType(Type type) {
    return isa<IntegerType>(type)
               ? IntegerType::get(type.getContext(),
                                  type.getIntOrFloatBitWidth())
               : type;
  }

  SmallVector<Value> buildEnds(OpBuilder &builder,
                               ArrayRef<unsigned> reductions, Value zero) {
    Location loc = op.getLoc();
    auto ends = llvm::map_to_vector(reductions, [&](unsigned loop) {
      return getValueOrCreateConstantIndexOp(builder, loc, loopSizes[loop]);
    });
    // A long loop around an empty one would take its time for nothing.
    for (auto [position, end] : llvm::enumerate(ends))
      if (getConstantIntValue(end).value_or(INT64_MAX) > kAssumedSize)
        for (Value inner : ArrayRef(ends).drop_front(position + 1))
          end = builder.createOrFold<arith::SelectOp>(
              loc,
              builder.createOrFold<arith::CmpIOp>(loc, arith::CmpIPredicate::eq,
                                                  inner, zero),
              zero, end);
    return ends;
  }

  Value buildContraction(OpBuilder &builder, ArrayRef<unsigned> reductions,
                         ValueRange ends, Operation *product, Value initial) {
    Type type = initial.getType();
    auto contraction = ContractOp::create(
        builder, op.getLoc(), ends,
        castSignedness(builder, initial, getCarriedType(type)),
        [&](OpBuilder &nested, ValueRange steps) -> std::array<Value, 2> {
          for (auto [loop, step] : llvm::zip_equal(reductions, steps))
            indices[loop] = step;
          SmallVector<Value> factors =
              buildBody(nested, initial, product->getOperands());
          return {getStoredFactor(nested, factors[0]),
                  getStoredFactor(nested, factors[1])};
        });
    for (Operation &unused :
         llvm::make_early_inc_range(llvm::reverse(*contraction.getBody())))
      if (isOpTriviallyDead(&unused))
        unused.erase();
    if (auto real = dyn_cast<arith::MulFOp>(product))
      contraction.setRelaxed(
          bitEnumContainsAll(real.getFastmath(), arith::FastMathFlags::arcp));
    if (Attribute mark = op->getDiscardableAttr(kernel::kQuantizableAttrName))
      contraction->setDiscardableAttr(kernel::kQuantizableAttrName, mark);
    return castSignedness(builder, contraction, type);
  }

  SmallVector<Value> buildLoops(OpBuilder &builder,
                                ArrayRef<unsigned> reductions, ValueRange ends,
                                ValueRange accumulators) {
    if (reductions.empty())
      return buildBody(builder, accumulators,
                       op.getBlock()->back().getOperands());
    Location loc = op.getLoc();
    auto types = llvm::to_vector(accumulators.getTypes());
    auto toCarried = [](OpBuilder &builder, ValueRange values) {
      return llvm::map_to_vector(values, [&](Value value) {
        return castSignedness(builder, value, getCarriedType(value.getType()));
      });
    };
    auto fromCarried = [&](OpBuilder &builder, ValueRange values) {
      SmallVector<Value> restored;
      for (auto [value, type] : llvm::zip_equal(values, types))
        restored.push_back(castSignedness(builder, value, type));
      return restored;
    };
    Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
    Value one = arith::ConstantIndexOp::create(builder, loc, 1);
    auto loop = scf::ForOp::create(
        builder, loc, zero, ends.front(), one, toCarried(builder, accumulators),
        [&](OpBuilder &nested, Location, Value index, ValueRange carried) {
          indices[reductions.front()] = index;
          scf::YieldOp::create(
              nested, loc,
              toCarried(nested, buildLoops(nested, reductions.drop_front(),
                                           ends.drop_front(),
                                           fromCarried(nested, carried))));
        });
    return fromCarried(builder, loop.getResults());
  }

  /// Clones the body, and returns what has become of `wanted`.
  SmallVector<Value> buildBody(OpBuilder &builder, ValueRange accumulators,
                               ValueRange wanted) {
    IRMapping mapping;
    for (OpOperand *input : op.getDpsInputOperands())
      mapping.map(op.getMatchingBlockArgument(input), read(builder, *input));
    mapping.map(op.getRegionOutputArgs(), accumulators);
    Block &body = *op.getBlock();
    SmallVector<linalg::IndexOp> clonedIndices;
    for (Operation &nested : body.without_terminator())
      builder.clone(nested, mapping)->walk([&](linalg::IndexOp index) {
        clonedIndices.push_back(index);
      });
    auto results = llvm::map_to_vector(
        wanted, [&](Value value) { return mapping.lookupOrDefault(value); });
    for (linalg::IndexOp index : clonedIndices) {
      llvm::replace(results, Value(index.getResult()), indices[index.getDim()]);
      index.replaceAllUsesWith(indices[index.getDim()]);
      index.erase();
    }
    return results;
  }

  linalg::LinalgOp op;
  ArrayRef<OpFoldResult> loopSizes;
  SmallVector<Value> indices;
};
} // namespace

static LogicalResult checkSupported(linalg::LinalgOp op) {
  if (!llvm::all_of(op.getBlock()->without_terminator(), [](Operation &nested) {
        return isMemoryEffectFree(&nested);
      }))
    return op.emitOpError(
        "has side effects in its body, which fusion would repeat or drop");
  for (Type type : op->getOperandTypes())
    if (!getElementTypeOrSelf(type).isIntOrIndexOrFloat())
      return op.emitOpError("must work on integers and floats, but has ")
             << type;
  SmallVector<unsigned> parallel;
  op.getParallelDims(parallel);
  for (OpResult result : op->getResults()) {
    AffineMap map = op.getIndexingMapMatchingResult(result);
    if (!map.isProjectedPermutation() ||
        map.getNumResults() != parallel.size() ||
        !llvm::all_of(parallel,
                      [&](unsigned loop) { return map.isFunctionOfDim(loop); }))
      return op.emitOpError(
          "must index each result by exactly its parallel loops");
  }
  return success();
}

static void replaceByKernels(linalg::LinalgOp op) {
  OpBuilder builder(op);
  SmallVector<OpFoldResult> loopSizes = getLoopSizes(builder, op);
  for (OpResult result : op->getResults()) {
    SmallVector<OpFoldResult> sizes = applyPermutationMap<OpFoldResult>(
        op.getIndexingMapMatchingResult(result), loopSizes);
    auto kernel = FormulaOp::create(
        builder, op.getLoc(), sizes, getElementTypeOrSelf(result),
        [&](OpBuilder &nested, ValueRange indices) {
          return FormulaBuilder(op, loopSizes).build(nested, result, indices);
        });
    kernel::setUnrolledAxes(kernel, kernel::getUnrolledAxes(op));
    result.replaceAllUsesWith(builder.createOrFold<tensor::CastOp>(
        op.getLoc(), result.getType(), kernel.getResult()));
  }
  op.erase();
}

namespace {
struct FormKernelsPass final : dyn::impl::FormKernelsPassBase<FormKernelsPass> {
  void runOnOperation() override {
    SmallVector<linalg::LinalgOp> ops;
    getOperation().walk([&](linalg::LinalgOp op) {
      if (op.hasPureTensorSemantics())
        ops.push_back(op);
    });
    for (linalg::LinalgOp op : ops) {
      if (failed(checkSupported(op)))
        return signalPassFailure();
      replaceByKernels(op);
    }
  }
};
} // namespace
