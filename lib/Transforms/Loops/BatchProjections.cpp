//===- BatchProjections.cpp -----------------------------------------------===//
//
// Multiplies the inputs of many steps by their weights at once.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/SizeEmitter.h"
#include "DynTensor/Transforms/Passes.h"
#include "Flow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_BATCHPROJECTIONSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Batching adds an axis, which must not take a tensor past the limit.
static constexpr int64_t kMaxBatchedRank = 8;

static int64_t getRank(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getRank();
}

/// Returns `type` with an axis for the steps at `axis`.
static RankedTensorType addStepAxis(Type type, int64_t axis = 0) {
  return RankedTensorType::Builder(cast<RankedTensorType>(type))
      .insertDim(ShapedType::kDynamic, axis);
}

static int64_t getDepth(Value matrix) {
  return cast<RankedTensorType>(matrix.getType()).getShape().back();
}

/// Rewrites `concat(x, h) * w` as `x * w[:k] + h * w[k:]`, and returns the new
/// products. `outside` builds the slices of the weights.
static SmallVector<Operation *> splitProduct(MatMulOp product,
                                             OpBuilder &outside) {
  ImplicitLocOpBuilder builder(product.getLoc(), product);
  auto joined = product.getLhs().getDefiningOp<ConcatOp>();
  RankedTensorType weights = product.getRhs().getType();
  SmallVector<Operation *> parts;
  Value sum;
  int64_t start = 0;
  for (Value input : joined.getInputs()) {
    int64_t end = start + getDepth(input);
    Value rows =
        SliceOp::create(outside, product.getLoc(),
                        weights.clone({end - start, weights.getDimSize(1)}),
                        product.getRhs(), ArrayRef<int64_t>{0}, ArrayRef(start),
                        ArrayRef(end), ArrayRef<int64_t>{1});
    Value part = parts
                     .emplace_back(MatMulOp::create(builder, product.getType(),
                                                    input, rows))
                     ->getResult(0);
    sum = sum ? AddOp::create(builder, product.getType(), sum, part) : part;
    start = end;
  }

  // The sum would broadcast shapes that the concatenation refuses.
  ShapeContext context;
  ShapeInference shapes(context);
  (void)shapes.run(joined);
  SizeEmitter emitter(builder);
  for (const Requirement &requirement : shapes.getRequirements()) {
    Value holds = emitter.emit(joined.getLoc(), requirement.condition);
    sum = RequireOp::create(
        builder, joined.getLoc(), sum.getType(), sum, holds,
        requirement.message.format,
        emitter.emit(joined.getLoc(), requirement.message.sizes));
  }
  product.replaceAllUsesWith(sum);
  product.erase();
  return parts;
}

namespace {
/// A tensor is stepwise if it follows from the counter and invariants alone.
/// Its batched form holds its values for a chunk of steps, along a new first
/// axis.
class ProjectionBatcher {
public:
  explicit ProjectionBatcher(scf::ForOp loop)
      : loop(loop), builder(loop.getLoc(), loop.getOperation()) {

    for (Operation &op :
         llvm::make_early_inc_range(loop.getBody()->without_terminator())) {
      auto product = dyn_cast<MatMulOp>(op);
      if (product && !isStepwise(product) && isPartlyStepwise(product))
        llvm::for_each(splitProduct(product, builder),
                       [&](Operation *part) { visit(part); });
      else
        visit(&op);
    }
    // Only what the products need is batched.
    DenseSet<Operation *> needed(products.begin(), products.end());
    for (Value value : llvm::reverse(stepwise))
      if (Operation *op = value.getDefiningOp(); needed.contains(op))
        for (Value operand : op->getOperands())
          needed.insert(operand.getDefiningOp());
    stepwise.remove_if(
        [&](Value value) { return !needed.contains(value.getDefiningOp()); });
  }

  void run(int64_t chunkElements) {
    if (products.empty())
      return;
    Value steps = buildChunkSteps(chunkElements);
    if (!steps)
      return;
    Value end = loop.getUpperBound();
    // The chunks are counted, since a counter that strides past `end` may wrap.
    Value begin = loop.getLowerBound();
    Value length = builder.createOrFold<arith::SubIOp>(
        builder.createOrFold<arith::MaxSIOp>(end, begin), begin);
    auto chunks = scf::ForOp::create(
        builder, arith::ConstantIndexOp::create(builder, 0),
        builder.createOrFold<arith::CeilDivUIOp>(length, steps), loop.getStep(),
        loop.getInitArgs(), [](OpBuilder &, Location, Value, ValueRange) {});
    loop->replaceAllUsesWith(chunks);
    builder.setInsertionPointToEnd(chunks.getBody());
    loop->moveBefore(scf::YieldOp::create(builder, loop.getResults()));

    builder.setInsertionPoint(loop);
    Value first = builder.createOrFold<arith::AddIOp>(
        arith::MulIOp::create(builder, chunks.getInductionVar(), steps), begin);
    Value count = arith::MinSIOp::create(
        builder, steps, arith::SubIOp::create(builder, end, first));
    loop.setLowerBound(first);
    loop.setUpperBound(arith::AddIOp::create(builder, first, count));
    loop.getInitArgsMutable().assign(chunks.getRegionIterArgs());
    for (Value value : stepwise) {
      builder.setLoc(value.getLoc());
      batched.map(value, buildBatched(value.getDefiningOp(), first, count));
    }
    llvm::for_each(products,
                   [&](Operation *product) { replaceByRow(product, first); });
  }

private:
  void visit(Operation *op) {
    if (!isStepwise(op))
      return;
    stepwise.insert(op->getResult(0));
    if (isa<MatMulOp>(op))
      products.push_back(op);
  }

  /// Returns true for a product that can be split into one that is stepwise and
  /// others.
  bool isPartlyStepwise(MatMulOp product) {
    auto joined = product.getLhs().getDefiningOp<ConcatOp>();
    Value weights = product.getRhs();
    if (!joined ||
        static_cast<int64_t>(joined.getAxis()) != getRank(joined) - 1 ||
        !isa<Float32Type, Float64Type>(getElementTypeOrSelf(weights)) ||
        !loop.isDefinedOutsideOfLoop(weights) || getRank(weights) != 2)
      return false;
    int64_t depth = 0;
    for (Value input : joined.getInputs()) {
      if (ShapedType::isDynamic(getDepth(input)))
        return false;
      depth += getDepth(input);
    }
    return depth == product.getRhs().getType().getDimSize(0) &&
           llvm::any_of(joined.getInputs(),
                        [&](Value input) { return stepwise.contains(input); });
  }
  /// Returns by how much an integer grows on each step, if that is constant.
  std::optional<int64_t> getStride(Value scalar) {
    if (!scalar.getType().isIndex() && !scalar.getType().isSignlessInteger(64))
      return std::nullopt;
    if (loop.isDefinedOutsideOfLoop(scalar))
      return 0;
    if (scalar == loop.getInductionVar())
      return 1;
    Operation *op = scalar.getDefiningOp();
    if (!isa_and_present<arith::IndexCastOp, arith::AddIOp, arith::SubIOp,
                         arith::MulIOp>(op))
      return std::nullopt;
    std::optional<int64_t> lhs = getStride(op->getOperand(0));
    if (!lhs || isa<arith::IndexCastOp>(op))
      return lhs;
    std::optional<int64_t> rhs = isa<arith::MulIOp>(op)
                                     ? getConstantIntValue(op->getOperand(1))
                                     : getStride(op->getOperand(1));
    if (!rhs || !llvm::isInt<16>(*lhs) || !llvm::isInt<16>(*rhs))
      return std::nullopt;
    if (isa<arith::MulIOp>(op))
      return *lhs * *rhs;
    return isa<arith::AddIOp>(op) ? *lhs + *rhs : *lhs - *rhs;
  }

  bool isStepwise(Operation *op) {
    auto type = op->getNumResults() == 1
                    ? dyn_cast<RankedTensorType>(op->getResult(0).getType())
                    : nullptr;
    if (!type || type.getRank() > kMaxBatchedRank)
      return false;
    if (isa<tensor::FromElementsOp>(op))
      return op->getNumOperands() == 1 &&
             type.getElementType().isSignlessInteger(64) &&
             getStride(op->getOperand(0)).value_or(0) != 0;

    auto varies = [&](Value value) { return stepwise.contains(value); };
    auto isFixed = [&](Value value) {
      return loop.isDefinedOutsideOfLoop(value);
    };
    if (auto gather = dyn_cast<GatherOp>(op))
      return isFixed(gather.getInput()) && varies(gather.getIndices());
    if (auto product = dyn_cast<MatMulOp>(op))
      return varies(product.getLhs()) && isFixed(product.getRhs()) &&
             getRank(product.getRhs()) == 2;
    if (isa<SqueezeOp, UnsqueezeOp>(op))
      return varies(op->getOperand(0));
    return op->hasTrait<dyn::OpTrait::Elementwise>() &&
           llvm::any_of(op->getOperands(), varies) &&
           llvm::all_of(op->getOperands(), [&](Value operand) {
             return varies(operand) ? getRank(operand) == type.getRank()
                                    : isFixed(operand);
           });
  }

  /// Builds the number of steps in a chunk. Returns null if a step is to fail.
  Value buildChunkSteps(int64_t chunkElements) {
    ShapeContext context;
    Size largest = context.getConstant(1);
    for (Value value : stepwise) {
      ShapeInference shapes(context);
      if (value.getDefiningOp<tensor::FromElementsOp>())
        continue;
      if (failed(shapes.run(value.getDefiningOp())) || shapes.getError())
        return {};
      context.bind(value, shapes.getResults().front());
      largest = max(largest, context.getProduct(shapes.getResults().front()));
    }
    return SizeEmitter(builder).emit(
        builder.getLoc(),
        max(floorDiv(context.getConstant(chunkElements), largest), 1));
  }

  /// Builds the value that an integer with a stride has on step `first`.
  Value buildAtStep(Value scalar, Value first) {
    if (scalar == loop.getInductionVar())
      return first;
    if (loop.isDefinedOutsideOfLoop(scalar))
      return scalar;
    IRMapping operands;
    for (Value operand : scalar.getDefiningOp()->getOperands())
      operands.map(operand, buildAtStep(operand, first));
    return builder.clone(*scalar.getDefiningOp(), operands)->getResult(0);
  }

  Value buildPositions(tensor::FromElementsOp position, Value first,
                       Value count) {
    Value scalar = position.getElements().front();
    Value start = builder.createOrFold<arith::IndexCastOp>(
        builder.getIndexType(), buildAtStep(scalar, first));
    Value stride =
        arith::ConstantIndexOp::create(builder, getStride(scalar).value_or(0));
    Value limit = arith::AddIOp::create(
        builder, start, builder.createOrFold<arith::MulIOp>(count, stride));
    Value positions = DynamicArangeOp::create(
        builder, RankedTensorType::get(ShapedType::kDynamic, scalar.getType()),
        start, limit, stride);
    auto unitAxes =
        llvm::to_vector(llvm::seq<int64_t>(1, getRank(position) + 1));
    return unitAxes.empty()
               ? positions
               : UnsqueezeOp::create(builder, addStepAxis(position.getType()),
                                     positions, unitAxes);
  }

  Value buildBatched(Operation *op, Value first, Value count) {
    if (auto position = dyn_cast<tensor::FromElementsOp>(op))
      return buildPositions(position, first, count);
    Operation *clone = builder.clone(*op, batched);
    Value result = clone->getResult(0);
    Type type = result.getType();
    auto gather = dyn_cast<GatherOp>(op);
    int64_t stepAxis = gather ? static_cast<int64_t>(gather.getAxis()) : 0;
    result.setType(addStepAxis(type, stepAxis));

    auto shiftAxes = [](auto unitAxesOp) {
      if (unitAxesOp)
        unitAxesOp.setAxes(llvm::map_to_vector(
            unitAxesOp.getAxes(), [](int64_t axis) { return axis + 1; }));
    };
    shiftAxes(dyn_cast<SqueezeOp>(clone));
    shiftAxes(dyn_cast<UnsqueezeOp>(clone));
    if (stepAxis == 0)
      return result;
    return TransposeOp::create(
        builder, addStepAxis(type), result,
        computePermutationVector(getRank(result), stepAxis, 0));
  }

  void replaceByRow(Operation *product, Value first) {
    ImplicitLocOpBuilder body(product->getLoc(), product);
    Value step = arith::IndexCastOp::create(
        body, body.getI64Type(),
        arith::SubIOp::create(body, loop.getInductionVar(), first));
    Value row = tensor::FromElementsOp::create(
        body, RankedTensorType::get({}, step.getType()), step);
    Value result = product->getResult(0);
    result.replaceAllUsesWith(GatherOp::create(body, result.getType(),
                                               batched.lookup(result), row, 0));
    product->erase();
  }

  scf::ForOp loop;
  ImplicitLocOpBuilder builder;
  SetVector<Value> stepwise;
  SmallVector<Operation *> products;
  IRMapping batched;
};

struct BatchProjectionsPass final
    : dyn::impl::BatchProjectionsPassBase<BatchProjectionsPass> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<scf::ForOp> loops;
    getOperation()->walk([&](scf::ForOp loop) {
      // A later step's error will come before the earlier steps have run.
      if (loop.getInductionVar().getType().isIndex() &&
          !loop.getUnsignedCmp() && matchPattern(loop.getStep(), m_One()) &&
          isUnobservable(loop))
        loops.push_back(loop);
    });
    for (scf::ForOp loop : loops)
      ProjectionBatcher(loop).run(chunkElements);
  }
};
} // namespace
