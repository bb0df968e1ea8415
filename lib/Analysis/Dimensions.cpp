//===- Dimensions.cpp -----------------------------------------------------===//
//
// The dimension analysis of ops without regions, and of calls.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::dyn;

/// How many facts a value inherits at most, which keeps the time linear. Older
/// equalities live on in the formulas.
static constexpr size_t kMaxInheritedFacts = 8;

size_t dyn::getNumSizes(Type type) {
  if (auto array = dyn_cast<ArrayType>(type))
    return 1 + getNumSizes(array.getItemType());
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor.getRank();
  return isSizeType(type) ? 1 : 0;
}

//===----------------------------------------------------------------------===//
// Sizes of values
//===----------------------------------------------------------------------===//

/// Appends a constant for each static size of `type`, and `getUnknown(axis)`
/// for each other.
static void appendShape(Shape &sizes, Type type, SizeAlgebra &algebra,
                        function_ref<Size(int64_t)> getUnknown) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    for (auto [axis, size] : llvm::enumerate(tensor.getShape()))
      sizes.push_back(ShapedType::isStatic(size)
                          ? algebra.getConstant(size)
                          : getUnknown(static_cast<int64_t>(axis)));
}

Shape DimensionAnalysis::getSizes(ValueRange values) {
  Shape sizes;
  for (Value value : values) {
    if (auto array = dyn_cast<ArrayType>(value.getType())) {
      Shape bound = arrays.lookup(value);
      bound.resize(getNumSizes(array));
      for (Size &size : bound)
        size = size ? context.getLeader(size) : size;
      sizes.push_back(bound.front());
      appendShape(sizes, array.getItemType(), context,
                  [&](int64_t axis) { return bound[axis + 1]; });
    } else if (isa<RankedTensorType>(value.getType())) {
      sizes.append(context.getShape(value));
    } else if (isSizeType(value.getType())) {
      sizes.push_back(context.getValue(value));
    }
  }
  return sizes;
}

/// Returns the sizes that `values` have if only their types are known. Arrays
/// have no symbols, as their items need not share a size.
Shape DimensionAnalysis::getSymbols(ValueRange values) {
  Shape sizes;
  for (Value value : values) {
    if (auto array = dyn_cast<ArrayType>(value.getType())) {
      sizes.emplace_back();
      appendShape(sizes, array.getItemType(), context,
                  [](int64_t) { return Size(); });
    } else if (isSizeType(value.getType())) {
      sizes.push_back(context.getSymbol(value));
    } else {
      appendShape(sizes, value.getType(), context,
                  [&](int64_t axis) { return context.getSymbol(value, axis); });
    }
  }
  return sizes;
}

void DimensionAnalysis::bindSizes(ValueRange values, ArrayRef<Size> sizes) {
  for (Value value : values) {
    ArrayRef<Size> own = sizes.take_front(getNumSizes(value.getType()));
    sizes = sizes.drop_front(own.size());
    if (isa<ArrayType>(value.getType()))
      arrays[value] = Shape(own);
    else if (isa<RankedTensorType>(value.getType()))
      context.bind(value, own);
    else if (!own.empty())
      context.bind(value, own.front());
  }
}

void DimensionAnalysis::bindExported(ValueRange values,
                                     ArrayRef<ExportedSize> exported) {
  Shape sizes = getSymbols(values);
  // The symbol of an integer lacks the bounds of a tensor's size.
  DenseMap<std::pair<decltype(ExportedSize::identity), Type>, Size> classes;
  for (auto [size, known] : llvm::zip_equal(sizes, exported)) {
    if (size && size.getConstant())
      continue;
    bool isDim = size && isa<TensorType>(size->value.getType());
    if (Size exact = known.range.getExact()) {
      size = exact;
      if (isDim)
        establish(ge(size, 0) && le(size, kMaxSize));
      continue;
    }
    if (!size)
      continue;
    if (known.identity.first)
      size = classes
                 .try_emplace(
                     {known.identity, isDim ? Type() : size->value.getType()},
                     size)
                 .first->second;
    setOriginRange(size, known.range);
  }
  bindSizes(values, sizes);
}

SymbolicRange DimensionAnalysis::getOriginRange(Size symbol) const {
  auto found = originRanges.find(symbol->value);
  if (found == originRanges.end() ||
      static_cast<size_t>(symbol->constant) >= found->second.size())
    return {};
  return found->second[symbol->constant];
}

void DimensionAnalysis::setOriginRange(Size symbol, SymbolicRange range) {
  auto &ranges = originRanges[symbol->value];
  ranges.resize(getNumSizes(symbol->value.getType()));
  ranges[symbol->constant] = range;
  if (range.least && range.least.getConstant())
    establish(ge(symbol, range.least));
  if (range.most)
    establish(le(symbol, range.most));
}

void DimensionAnalysis::forgetRegions(Operation *op) {
  auto forget = [&](ValueRange values) {
    for (Value value : values) {
      context.forget(value);
      inheritedFacts.erase(value);
      arrays.erase(value);
      originRanges.erase(value);
    }
  };
  op->walk([&](Block *block) {
    forget(block->getArguments());
    for (Operation &nested : *block)
      forget(nested.getResults());
  });
}

//===----------------------------------------------------------------------===//
// Facts
//===----------------------------------------------------------------------===//

static void keepNewest(SmallVectorImpl<unsigned> &facts) {
  if (facts.size() > kMaxInheritedFacts)
    facts.erase(facts.begin(), facts.end() - kMaxInheritedFacts);
}

DimensionAnalysis::Facts DimensionAnalysis::assumeInherited(Operation *op) {
  Facts facts;
  for (Value operand : op->getOperands())
    if (auto found = inheritedFacts.find(operand);
        found != inheritedFacts.end())
      facts.append(found->second);
  llvm::sort(facts);
  facts.erase(llvm::unique(facts), facts.end());
  keepNewest(facts);
  for (unsigned fact : facts)
    context.assume(established[fact]);
  return facts;
}

/// Records what holds once the current op has run.
void DimensionAnalysis::establish(Condition condition) {
  if (condition.asSize().getConstant())
    return;
  context.assume(condition);
  if (checks == Checks::Dominating)
    return;
  current.facts.push_back(established.size());
  established.push_back(condition);
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

void DimensionAnalysis::walk(func::FuncOp function, Visitor after,
                             Visitor before) {
  // The oldest of equal sizes leads them, which should be an argument's.
  getSymbols(function.getArguments());
  (void)visitRegions(
      function, [&](Block &block) { return walkBlock(block, after, before); });
}

LogicalResult DimensionAnalysis::walkBlock(Block &block, Visitor after,
                                           Visitor before) {
  for (Operation &op : block)
    visit(&op, after, before);
  return success();
}

void DimensionAnalysis::visit(Operation *op, Visitor after, Visitor before) {
  llvm::SaveAndRestore findings(current, Findings());
  std::unique_ptr<SizeAlgebra::Scope> scope;
  if (checks == Checks::Inherited) {
    scope = std::make_unique<SizeAlgebra::Scope>(context);
    current.facts = assumeInherited(op);
  }
  if (before)
    before(op);
  if (op->getNumRegions() > 0) {
    (void)visitRegions(
        op, [&](Block &block) { return walkBlock(block, after, before); });
    inferUpstreamOp(op);
  } else {
    inferResults(op);
  }
  if (after)
    after(op);

  keepNewest(current.facts);
  if (!current.facts.empty())
    for (Value result : op->getResults())
      inheritedFacts[result] = current.facts;
  // Nothing deletes an assertion, so it holds for the rest of its block.
  if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
    scope.reset();
    context.assume(Condition(context.getValue(assertion.getArg())));
  }
}

static bool isRankedTensor(Value value) {
  return isa<RankedTensorType>(value.getType());
}

void DimensionAnalysis::inferResults(Operation *op) {
  if (isa<ShapeOpInterface>(op))
    return inferShapedOp(op);
  if (auto call = dyn_cast<func::CallOp>(op))
    return inferCall(call);
  if (auto check = dyn_cast<AssertOp>(op)) {
    Condition condition(context.getValue(check.getCondition()));
    if (!condition.isTrue())
      current.requirements.push_back(
          {condition, {check.getMessage(), getSizes(check.getValues())}});
    return establish(condition);
  }
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ArrayType>) ||
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<ArrayType>))
    return inferArrayOp(op);
  context.visitScalars(op);
  if (inferUpstreamOp(op))
    return;
  if (auto destinations = dyn_cast<DestinationStyleOpInterface>(op)) {
    for (OpResult result : op->getResults())
      if (isRankedTensor(result))
        context.bind(result, context.getShape(
                                 destinations.getTiedOpOperand(result)->get()));
    return;
  }
  if (op->getNumResults() != 1 || !isRankedTensor(op->getResult(0)))
    return;

  Value result = op->getResult(0);
  Shape shape;
  if (auto choice = dyn_cast<arith::SelectOp>(op);
      choice && choice.getCondition().getType().isInteger(1)) {
    Condition condition(context.getValue(choice.getCondition()));
    for (auto [onTrue, onFalse] :
         llvm::zip_equal(context.getShape(choice.getTrueValue()),
                         context.getShape(choice.getFalseValue())))
      shape.push_back(select(condition, onTrue, onFalse));
    context.bind(result, shape);
  } else if ((isa<tensor::CastOp>(op) ||
              mlir::OpTrait::hasElementwiseMappableTraits(op)) &&
             op->getNumOperands() > 0 &&
             llvm::all_of(op->getOperands(), isRankedTensor)) {
    shape = context.getShape(op->getOperand(0));
    context.bind(result, shape);
    SmallVector<Value> others = op->getOperands().drop_front();
    if (isa<tensor::CastOp>(op))
      others.push_back(result);
    for (Value other : others) {
      Shape otherShape = context.getShape(other);
      for (auto [size, otherSize] : llvm::zip_equal(shape, otherShape))
        establish(eq(size, otherSize));
    }
  }
}

void DimensionAnalysis::inferShapedOp(Operation *op) {
  ShapeInference inference(context);
  if (failed(inference.run(op)))
    return;
  current.requirements.assign(inference.getRequirements().begin(),
                              inference.getRequirements().end());
  for (const Requirement &requirement : current.requirements)
    establish(requirement.condition);
  for (DataDependentSize size : inference.getDataDependentSizes())
    setOriginRange(size.symbol, {context.getConstant(0), size.upperBound});
  for (auto [result, inferred] :
       llvm::zip_equal(op->getResults(), inference.getResults())) {
    Shape shape = inferred;
    inferArrayJoin(op, shape);
    for (Size &size : shape)
      size = context.getLeader(size);
    context.bind(result, shape);
  }
}

void DimensionAnalysis::inferCall(func::CallOp op) {
  if (!summaries)
    return;
  SmallVector<ExportedSize> results(
      summaries->lookup(op.getCalleeAttr().getAttr()));
  if (results.empty())
    return;
  auto getArgumentSize = [&](Size symbol) {
    unsigned position = cast<BlockArgument>(symbol->value).getArgNumber();
    return getSizes(op.getOperand(position))[symbol->constant];
  };
  for (ExportedSize &result : results)
    for (Size *end : {&result.range.least, &result.range.most})
      if (*end)
        *end = substitute(*end, context, getArgumentSize);
  bindExported(op.getResults(), results);
  // A function may return a number just so that its checks stay in use.
  if (checks == Checks::Inherited)
    for (Value result : op.getResults())
      if (isSizeType(result.getType()))
        context.forget(result);
}

SmallVector<ExportedSize> DimensionAnalysis::exportResults(func::ReturnOp op) {
  return exportSizes(op->getParentOp(), op.getOperands());
}
