//===- RecognizeAttention.cpp ---------------------------------------------===//
//
// Replaces the attentions that a program spells out by `dyn.attention`.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"
#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "DynTensor/Transforms/Passes.h"
#include "Scores.h"
#include "Softmax.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_RECOGNIZEATTENTIONPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static int64_t getRank(Value tensor) {
  return InferringBuilder::getRank(tensor);
}

/// Returns true if an elementwise op or a reshape, or two, lie between a
/// softmax and `weights`.
static bool followsSoftmax(Value weights, int depth = 2) {
  Operation *op = weights.getDefiningOp();
  return depth > 0 && op &&
         (op->hasTrait<dyn::OpTrait::Elementwise>() || matchReshape(weights)) &&
         llvm::any_of(op->getOperands(), [&](Value operand) {
           return Softmax::match(operand) || followsSoftmax(operand, depth - 1);
         });
}

namespace {
/// A product whose left operand may be the weights of an attention.
class Candidate {
public:
  Candidate(ShapeContext &shapes, MatMulOp product)
      : shapes(shapes), product(product), builder(shapes, product) {}

  /// Returns what can replace the product, or null.
  Value recognize();

private:
  Value refuse(StringRef reason) {
    emitRemark(product.getLoc(), "an attention stores its scores, since ")
        << reason;
    return {};
  }
  StringRef findObstacle(const Softmax &softmax, const ScoreSteps &steps);
  Value build(const Softmax &softmax, const ScoreSteps &steps);

  Shape getStack(Value tensor) { return builder.getStack(tensor); }

  Value broadcastTo(Value tensor, ArrayRef<Size> stack, Size rows = {});

  ShapeContext &shapes;
  MatMulOp product;
  ViewBuilder builder;
  /// Whether the weights have another stack than the frame of the scores.
  bool restacksWeights = false;
};
} // namespace

Value Candidate::recognize() {
  Value weights = product.getLhs();
  bool isShared = countReads(weights) > 1;
  while (Value input = matchRestacking(shapes, weights)) {
    weights = input;
    isShared |= countReads(weights) > 1;
    restacksWeights = true;
  }
  std::optional<Softmax> softmax = Softmax::match(weights);
  if (!softmax)
    return followsSoftmax(weights)
               ? refuse("its weights may be changed after the softmax")
               : Value();
  if (isShared)
    return refuse("its weights are used elsewhere");
  std::optional<ScoreSteps> steps = ScoreSteps::find(shapes, softmax->scores);
  if (!steps)
    return refuse(
        "they are no product that is only scaled, masked, biased or capped");
  restacksWeights |= steps->restacksAfterFrame();
  StringRef obstacle = findObstacle(*softmax, *steps);
  return obstacle.empty() ? build(*softmax, *steps) : refuse(obstacle);
}

StringRef Candidate::findObstacle(const Softmax &softmax,
                                  const ScoreSteps &steps) {
  if (!product.getType().getElementType().isF32())
    return "they are not f32";
  // The maximum and the difference read the scores.
  if (countReads(softmax.scores) > 2 || countReads(softmax.powers) > 2)
    return "they are used elsewhere";
  Value values = product.getRhs();
  if (matchPattern(values, m_Constant()) ||
      matchPattern(steps.product.getRhs(), m_Constant()))
    return "its keys or values are weights, which are packed instead";
  for (Value operand : {Value(steps.product.getLhs()), values}) {
    int64_t features = cast<ShapedType>(operand.getType()).getShape().back();
    if (ShapedType::isDynamic(features))
      return "the size of its heads is known only at run time";
    if (features < 1 || features > kernel::AttentionOp::kMaxFeatures)
      return "its heads are empty or very large";
  }
  if (restacksWeights &&
      !isSameShape(getStack(product.getLhs()), getStack(product)))
    return "its values may broadcast weights that have been reshaped";
  return steps.findObstacle();
}

/// Broadcasts a stack of matrices to `stack`, and their rows to `rows` if
/// given.
Value Candidate::broadcastTo(Value tensor, ArrayRef<Size> stack, Size rows) {
  Shape own = shapes.getShape(tensor);
  Shape shape(stack);
  shape.append({rows ? rows : own.end()[-2], own.back()});
  return builder.broadcast(tensor, shape);
}

Value Candidate::build(const Softmax &softmax, const ScoreSteps &steps) {
  MatrixView queryView(shapes, steps.product.getLhs());
  MatrixView keyView(shapes, steps.product.getRhs());
  MatrixView valueView(shapes, product.getRhs(), /*keepsFactor=*/true);
  keyView.swapLastAxes();

  // A matrix alone is a stack of one.
  Shape frame = shapes.getShape(steps.getFrame());
  Shape stack = getStack(restacksWeights ? steps.getFrame() : product);
  if (stack.empty())
    stack.push_back(shapes.getConstant(1));
  Value restacked = steps.findRestackedProducts();
  std::optional<Size> groups = keyView.countGroups();
  bool areGrouped =
      !restacked && !restacksWeights && groups &&
      isSameSize(*groups,
                 valueView.countGroups().value_or(shapes.getConstant(-1))) &&
      isSameSize(getStack(steps.product.getRhs()).back(), stack.back()) &&
      isSameSize(getStack(product.getRhs()).back(), stack.back());

  Value queries = queryView.build(builder, /*dropsRepeats=*/false);
  Value keys = keyView.build(builder, areGrouped);
  Value values = valueView.build(builder, areGrouped);
  Scores scores(builder, steps, queries,
                queryView.getFactor() * keyView.getFactor());
  queries = scores.queries;
  if (restacked)
    for (Value *operand : {&queries, &keys})
      *operand =
          builder.restack(*operand, steps.getUnstacked(), getStack(restacked));
  if (restacksWeights)
    values = builder.restack(values, product, stack);

  // Heads that all share their keys and values are one group.
  Shape groupStack = stack;
  auto isShared = [&](Value tensor) {
    return getRank(tensor) < 3 || getStack(tensor).back().is(1);
  };
  if (areGrouped)
    groupStack.back() = *groups;
  else if (isShared(keys) && isShared(values))
    groupStack.back() = shapes.getConstant(1);
  queries = broadcastTo(queries, stack, frame.end()[-2]);
  keys = broadcastTo(keys, groupStack, frame.back());
  values = broadcastTo(values, groupStack);

  auto getAttr = [&](std::optional<double> number) {
    return number ? builder.getF64FloatAttr(*number) : FloatAttr();
  };
  bool hasMaskedScore = scores.mask && scores.maskedScore != -INFINITY;
  Shape shape = shapes.getShape(queries);
  shape.back() = shapes.getShape(values).back();
  Value result = builder.make<AttentionOp>(
      getRank(queries), builder.getF32Type(), queries, keys, values,
      scores.mask, scores.bias,
      /*first=*/Value(), /*end=*/Value(), /*sink=*/Value(),
      getAttr(scores.scale), getAttr(scores.softcap),
      getAttr(hasMaskedScore ? std::optional(scores.maskedScore)
                             : std::nullopt),
      softmax.zeroesNaN ? ZeroRows::Undefined : ZeroRows::None);
  return castTo(
      builder, builder.getLoc(),
      builder.reshape(builder.bind(result, shape), shapes.getShape(product)),
      product.getType());
}

/// Returns true for a size that depends on nothing but the sizes of tensors.
static bool isMadeOfSizes(Size size, int depth = 8) {
  if (size->kind == SizeKind::Symbol)
    return isa<TensorType>(size->value.getType());
  return depth > 0 && llvm::all_of(size->operands, [&](Size operand) {
           return isMadeOfSizes(operand, depth - 1);
         });
}

/// ONNX's Reshape replaces a size of 0 by another. That would hide every
/// equality of sizes, for the sake of tensors that are empty anyway.
static void ignoreEmptyCase(ShapeContext &shapes, arith::SelectOp select) {
  auto test = select.getCondition().getDefiningOp<arith::CmpIOp>();
  Value size = select.getFalseValue();
  if (test && test.getPredicate() == arith::CmpIPredicate::eq &&
      test.getLhs() == size && size.getType().isIndex() &&
      matchPattern(test.getRhs(), m_Zero()) &&
      isMadeOfSizes(shapes.getValue(size)))
    shapes.bind(select.getResult(), shapes.getValue(size));
}

namespace {
struct RecognizeAttentionPass final
    : dyn::impl::RecognizeAttentionPassBase<RecognizeAttentionPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.walk([](ExpOp) { return WalkResult::interrupt(); })
              .wasInterrupted())
        recognize(function);
  }

  static void recognize(func::FuncOp function) {
    SmallVector<std::pair<MatMulOp, Value>> found;
    {
      ShapeContext shapes;
      DimensionAnalysis(shapes, DimensionAnalysis::Checks::Inherited)
          .walk(function, [&](Operation *op) {
            if (auto select = dyn_cast<arith::SelectOp>(op))
              ignoreEmptyCase(shapes, select);
            if (auto product = dyn_cast<MatMulOp>(op))
              if (Value attention = Candidate(shapes, product).recognize())
                found.emplace_back(product, attention);
          });
    }
    IRRewriter rewriter(function.getContext());
    for (auto [product, attention] : found)
      rewriter.replaceOp(product, attention);
    if (!found.empty())
      (void)runRegionDCE(rewriter, function.getBody());
  }
};
} // namespace
