//===- Scores.cpp ---------------------------------------------------------===//
//
// Brings the steps between a product and a softmax into the form that
// `dyn.attention` has for scores.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Scores.h"
#include "Softmax.h"

using namespace mlir;
using namespace mlir::dyn;
using Step = ScoreSteps::Step;

/// Returns true for a tensor that has one number for all keys.
static bool isColumn(Value tensor) {
  ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
  return shape.empty() || shape.back() == 1;
}

/// Returns the ways in which `result` may be a step.
static SmallVector<Step, 2> matchSteps(Value result) {
  Operation *op = result.getDefiningOp();
  if (std::optional<Scaling> scaling = Scaling::match(result))
    return {{Step::Kind::Scale, op, op->getOperand(0) != scaling->tensor}};
  if (matchReshape(result))
    return {{Step::Kind::Restack, op}};
  if (isa_and_present<TanhOp>(op))
    return {{Step::Kind::Tanh, op}};
  if (isa_and_present<SelectOp>(op))
    return {{Step::Kind::Select, op, 1}, {Step::Kind::Select, op, 2}};
  if (!isa_and_present<AddOp, SubOp, MulOp, DivOp, MaxOp>(op))
    return {};
  SmallVector<Step, 2> steps;
  for (unsigned side : llvm::seq(isa<SubOp, DivOp>(op) ? 1U : 2U)) {
    Value other = op->getOperand(1 - side);
    if (isa<AddOp, SubOp>(op))
      steps.push_back({Step::Kind::Add, op, side});
    else if (isa<MulOp, DivOp>(op) && isColumn(other))
      steps.push_back({Step::Kind::ScaleRows, op, side});
    else if (isa<MaxOp>(op) &&
             matchNumber(other) == std::numeric_limits<float>::lowest())
      steps.push_back({Step::Kind::Floor, op, side});
  }
  return steps;
}

/// A mask may broadcast the matrices, but a reshape back to the shape of
/// `products` fails if it has.
static bool keepsMatrices(ShapeContext &shapes, Step step, Value products) {
  Value result = step.op->getResult(0);
  return step.kind != Step::Kind::Restack || matchRestacking(shapes, result) ||
         isSameShape(shapes.getShape(result), shapes.getShape(products));
}

/// Searches breadth first, so that of two products the nearer one is taken.
std::optional<ScoreSteps> ScoreSteps::find(ShapeContext &shapes, Value scores) {
  constexpr size_t kMaxPaths = 64;
  SmallVector<std::pair<Value, SmallVector<Step>>> paths = {{scores, {}}};
  for (size_t next = 0; next < std::min(paths.size(), kMaxPaths); ++next) {
    auto [value, later] = paths[next];
    if (auto product = value.getDefiningOp<MatMulOp>();
        product && llvm::all_of(later, [&](Step step) {
          return keepsMatrices(shapes, step, product);
        }))
      return ScoreSteps{product, llvm::to_vector(llvm::reverse(later))};
    for (Step step : matchSteps(value)) {
      Value input = step.op->getOperand(step.operand);
      if (InferringBuilder::getRank(input) >= 2 && !isColumn(input))
        paths.emplace_back(input, later).second.push_back(step);
    }
  }
  return std::nullopt;
}

StringRef ScoreSteps::findObstacle() const {
  bool isMasked = false;
  bool isCapped = false;
  bool isRestacked = false;
  bool isMaskedRestacked = false;
  bool hasLeftFrame = false;
  for (Step step : steps) {
    if (countReads(step.op->getOperand(step.operand)) > 1)
      return "its scores are used elsewhere";
    if (step.kind == Step::Kind::ScaleRows &&
        (isMasked || isCapped || isRestacked))
      return "its scores are scaled late, by no positive constant";
    if (step.kind == Step::Kind::Tanh && (isMasked || isCapped))
      return "its scores are capped after a mask, or twice";
    if (step.kind == Step::Kind::Floor && !isMasked)
      return "its products are clamped";
    if (step.isMasking() && hasLeftFrame)
      return "its scores are masked between reshapes more than once";
    isMasked |= step.isMasking();
    isMaskedRestacked |= step.isMasking() && isRestacked;
    isCapped |= step.kind == Step::Kind::Tanh;
    isRestacked |= step.kind == Step::Kind::Restack;
    hasLeftFrame |= isMaskedRestacked && step.kind == Step::Kind::Restack;
  }
  return {};
}

/// Returns how many steps there are up to the last one that may broadcast.
static size_t countStepsToFrame(ArrayRef<Step> steps) {
  auto last = llvm::find_if(llvm::reverse(steps), [](Step step) {
    return step.isMasking() || step.kind == Step::Kind::ScaleRows;
  });
  return last.base() - steps.begin();
}

static bool isRestack(Step step) { return step.kind == Step::Kind::Restack; }

Value ScoreSteps::getFrame() const {
  size_t count = countStepsToFrame(steps);
  return (count == 0 ? product.getOperation() : steps[count - 1].op)
      ->getResult(0);
}

Value ScoreSteps::getUnstacked() const {
  return llvm::find_if(steps, isRestack)->op->getOperand(0);
}

Value ScoreSteps::findRestackedProducts() const {
  for (Step step :
       llvm::reverse(ArrayRef(steps).take_front(countStepsToFrame(steps))))
    if (isRestack(step))
      return step.op->getResult(0);
  return {};
}

bool ScoreSteps::restacksAfterFrame() const {
  return llvm::any_of(ArrayRef(steps).drop_front(countStepsToFrame(steps)),
                      isRestack);
}

Scores::Scores(ViewBuilder &builder, const ScoreSteps &steps,
               Value plainQueries, double factor)
    : queries(plainQueries), scale(factor), builder(builder) {
  for (auto [kind, op, operand] : steps.steps) {
    auto getOther = [op = op, operand = operand] {
      return op->getOperand((isa<SelectOp>(op) ? 3 : 1) - operand);
    };
    switch (kind) {
    case Step::Kind::Scale:
      if (std::optional<Scaling> scaling = Scaling::match(op->getResult(0)))
        multiply(scaling->factor);
      break;
    case Step::Kind::ScaleRows:
      queries = isa<MulOp>(op) ? builder.map<MulOp>(queries, getOther())
                               : builder.map<DivOp>(queries, getOther());
      break;
    case Step::Kind::Tanh:
      softcap = 1;
      break;
    case Step::Kind::Restack:
      if (op->getResult(0) == steps.findRestackedProducts())
        for (Value *part : {&mask, &bias})
          if (*part)
            *part = builder.restack(*part, steps.getUnstacked(),
                                    builder.getStack(op->getResult(0)));
      break;
    case Step::Kind::Add: {
      Value term = isa<SubOp>(op) ? builder.map<NegOp>(getOther()) : getOther();
      bias = bias ? builder.map<AddOp>(bias, term) : term;
      break;
    }
    case Step::Kind::Select:
      select(operand == 1 ? op->getOperand(0)
                          : builder.map<NotOp>(op->getOperand(0)),
             getOther());
      break;
    case Step::Kind::Floor:
      // Only a bias can be so low, and it then absorbs the product.
      moveMaskedScoreToBias();
      bias = builder.map<MaxOp>(bias, getOther());
      break;
    }
  }
}

Value Scores::getNumber(double value) {
  return builder.getScalar(
      builder.getFloatAttr(getElementTypeOrSelf(queries), value));
}

void Scores::multiply(double factor) {
  scale *= factor;
  if (softcap)
    *softcap *= factor;
  if (mask)
    maskedScore *= factor;
  if (bias)
    bias = builder.map<MulOp>(bias, getNumber(factor));
}

void Scores::moveMaskedScoreToBias() {
  Value zero = getNumber(0);
  if (mask && maskedScore != 0) {
    Value term = builder.map<SelectOp>(mask, zero, getNumber(maskedScore));
    bias = bias ? builder.map<AddOp>(bias, term) : term;
  }
  if (!bias)
    bias = zero;
  maskedScore = 0;
}

void Scores::select(Value isShown, Value otherwise) {
  std::optional<double> number = matchNumber(otherwise);
  if (number && !bias && (!mask || *number == maskedScore)) {
    maskedScore = *number;
  } else {
    moveMaskedScoreToBias();
    bias = builder.map<SelectOp>(isShown, bias, otherwise);
    if (number == -INFINITY)
      return;
  }
  mask = mask ? builder.map<AndOp>(mask, isShown) : isShown;
}
