//===- EmitShapeFunctions.cpp ---------------------------------------------===//
//
// Builds functions that give the shapes of results without computing tensors.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/SizeEmitter.h"
#include "DynTensor/Transforms/Passes.h"
#include "DynTensor/Transforms/Shapes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_EMITSHAPEFUNCTIONSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// The largest tensor that counts as a list of sizes, scales or the like.
static constexpr int64_t kMaxListLength = 64;

static bool isNumberOrShortList(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return type.isIntOrIndexOrFloat();
  return tensor.hasStaticShape() &&
         llvm::all_of(tensor.getShape(),
                      [](int64_t size) { return size <= kMaxListLength; }) &&
         tensor.getRank() <= 2 && tensor.getNumElements() <= kMaxListLength;
}

/// Returns true if `op` is arithmetic on sizes rather than on data.
static bool isCheap(Operation *op) {
  if (op->getNumRegions() > 0 || !isMemoryEffectFree(op) ||
      isa<CallOpInterface>(op) ||
      !llvm::all_of(op->getResultTypes(), isNumberOrShortList))
    return false;
  if (auto cast = dyn_cast<tensor::CastOp>(op))
    return cast.getSource().getType().hasRank();
  if (auto read = dyn_cast<tensor::ExtractOp>(op))
    return isNumberOrShortList(read.getTensor().getType()) &&
           getConstantIntValues(getAsOpFoldResult(read.getIndices()));
  return llvm::all_of(op->getOperandTypes(), [](Type type) {
    return isNumberOrShortList(type) &&
           (!isa<TensorType>(type) ||
            getElementTypeOrSelf(type).isIntOrIndex());
  });
}

namespace {
/// What the analysis found at one op at the top level of a function.
struct Step {
  Operation *op;
  SmallVector<Requirement, 0> requirements;
  Shape sizes;
};

class ShapeFunctionBuilder {
public:
  explicit ShapeFunctionBuilder(func::FuncOp source)
      : source(source), builder(source.getLoc(), source.getContext()) {
    summarizeCallees(source, summaries);
    computable.insert_range(source.getArguments());
  }

  /// Returns a function that is in no module yet.
  func::FuncOp build();

private:
  RangeFinder getRanges(const DenseSet<Value> &known);
  void record(Operation *op);
  void markNeeded(Size size);
  void buildArguments();
  void bindScalar(Value original, Value copy);
  void check(Location loc, const Requirement &requirement);
  void buildSteps();
  Value buildRows(ArrayRef<SymbolicRange> ranges);
  void buildBody(ArrayRef<SmallVector<SymbolicRange>> results);

  func::FuncOp source;
  func::FuncOp function;
  ImplicitLocOpBuilder builder;
  ShapeContext context;
  CallSummaries summaries;
  DimensionAnalysis analysis{context, DimensionAnalysis::Checks::Dominating,
                             &summaries};
  SizeEmitter emitter{builder};
  SmallVector<Step> steps;
  /// The values that cheap ops compute from the arguments.
  DenseSet<Value> computable;
  RangeFinder computableRanges = getRanges(computable);
  /// The computable values that the results depend on.
  DenseSet<Value> needed;
  /// The formulas of computable `tensor.dim` ops.
  DenseMap<Value, Size> dims;
  IRMapping mapping;
  SmallVector<DictionaryAttr> argumentAttrs;
};
} // namespace

/// The shapes of the arguments are always known, but no other tensor's.
RangeFinder ShapeFunctionBuilder::getRanges(const DenseSet<Value> &known) {
  return RangeFinder([this, &known](Size symbol) {
    auto argument = dyn_cast<BlockArgument>(symbol->value);
    bool isKnown = isa<TensorType>(symbol->value.getType())
                       ? argument && argument.getOwner() == &source.front()
                       : known.contains(symbol->value);
    return isKnown ? SymbolicRange{symbol, symbol}
                   : analysis.getOriginRange(symbol);
  });
}

void ShapeFunctionBuilder::record(Operation *op) {
  steps.push_back({op, SmallVector<Requirement, 0>(analysis.getRequirements()),
                   analysis.getSizes(op->getResults())});
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    if (Size size = computableRanges.find(steps.back().sizes[0]).getExact()) {
      dims[dim] = size;
      computable.insert(dim);
    }
  } else if (isCheap(op) && llvm::all_of(op->getOperands(), [&](Value operand) {
               return computable.contains(operand);
             })) {
    computable.insert_range(op->getResults());
  }
}

void ShapeFunctionBuilder::markNeeded(Size size) {
  SmallVector<Value> worklist;
  auto addScalars = [&](Size formula) {
    for (Size part : getParts(formula))
      if (part->value && !isa<TensorType>(part->value.getType()))
        worklist.push_back(part->value);
  };
  addScalars(size);
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    if (!needed.insert(value).second)
      continue;
    if (Size formula = dims.lookup(value))
      addScalars(formula);
    else if (Operation *op = value.getDefiningOp())
      llvm::append_range(worklist, op->getOperands());
  }
}

void ShapeFunctionBuilder::bindScalar(Value original, Value copy) {
  mapping.map(original, copy);
  if (!isSizeType(copy.getType()))
    return;
  Type index = builder.getIndexType();
  if (copy.getType().isInteger(1))
    copy = arith::IndexCastUIOp::create(builder, index, copy);
  else if (copy.getType() != index)
    copy = arith::IndexCastOp::create(builder, index, copy);
  emitter.bind(context.getSymbol(original), copy);
}

void ShapeFunctionBuilder::check(Location loc, const Requirement &requirement) {
  Value holds = emitter.emit(loc, requirement.condition);
  AssertOp::create(builder, loc, holds, requirement.message.format,
                   emitter.emit(loc, requirement.message.sizes));
}

void ShapeFunctionBuilder::buildArguments() {
  for (BlockArgument original : source.getArguments()) {
    auto type = dyn_cast<RankedTensorType>(original.getType());
    bool needsValues = needed.contains(original);
    if (!type && !needsValues)
      continue;
    std::string name = getArgumentName(source, original.getArgNumber());
    NamedAttrList attributes;
    attributes.set(kNameAttrName, builder.getStringAttr(name));
    if (!needsValues)
      attributes.set(kShapeOnlyAttrName, builder.getUnitAttr());
    argumentAttrs.push_back(attributes.getDictionary(builder.getContext()));
    Value argument = function.front().addArgument(
        needsValues
            ? original.getType()
            : RankedTensorType::get(type.getRank(), builder.getI64Type()),
        original.getLoc());
    if (needsValues)
      bindScalar(original, argument);

    for (int64_t axis : llvm::seq(type ? type.getRank() : 0)) {
      Value index = arith::ConstantIndexOp::create(builder, axis);
      if (needsValues) {
        emitter.bind(context.getSymbol(original, axis),
                     tensor::DimOp::create(builder, argument, index));
        continue;
      }
      Value size = arith::IndexCastOp::create(
          builder, builder.getIndexType(),
          tensor::ExtractOp::create(builder, argument, index));
      emitter.bind(context.getSymbol(original, axis), size);
      Size given = context.getSymbol(size);
      std::string prefix =
          "the size on axis " + std::to_string(axis) + " is {}, but must be ";
      check(original.getLoc(),
            type.isDynamicDim(axis)
                ? Requirement{ge(given, 0) && le(given, kMaxSize),
                              {prefix + "between 0 and " + Twine(kMaxSize),
                               given}}
                : Requirement{eq(given, type.getDimSize(axis)),
                              {prefix + Twine(type.getDimSize(axis)), given}});
    }
  }
}

/// Repeats the needed ops, and the checks that need nothing more.
void ShapeFunctionBuilder::buildSteps() {
  RangeFinder ranges = getRanges(needed);
  auto isAvailable = [&](Size size) {
    return size && ranges.find(size).getExact() == size;
  };
  for (const Step &step : steps) {
    Location loc = step.op->getLoc();
    for (const Requirement &requirement : step.requirements)
      if (isAvailable(requirement.condition.asSize()) &&
          llvm::all_of(requirement.message.sizes, isAvailable))
        check(loc, requirement);
    ValueRange results = step.op->getResults();
    if (llvm::any_of(results,
                     [&](Value value) { return needed.contains(value); })) {
      SmallVector<Value> copies;
      if (Size formula = dims.lookup(results.front()))
        copies = {emitter.emit(loc, formula)};
      else
        copies = builder.clone(*step.op, mapping)->getResults();
      for (auto [result, copy] : llvm::zip_equal(results, copies))
        bindScalar(result, copy);
    }
    // Emitting sizes as they arise keeps the emitter's recursion shallow.
    for (Size size : step.sizes)
      if (isAvailable(size))
        emitter.emit(loc, size);
  }
}

Value ShapeFunctionBuilder::buildRows(ArrayRef<SymbolicRange> ranges) {
  auto type = RankedTensorType::get({static_cast<int64_t>(ranges.size()), 2},
                                    builder.getI64Type());
  if (ranges.empty())
    return ConstantOp::create(
        builder, type, DenseElementsAttr::get(type, ArrayRef<Attribute>()));
  SmallVector<Value> elements;
  // A lower bound may be negative, and so equal the -1 that stands for no
  // bound.
  for (SymbolicRange range : ranges)
    for (Size end : {range.least ? max(range.least, 0) : context.getConstant(0),
                     range.most ? range.most : context.getConstant(-1)})
      elements.push_back(arith::IndexCastOp::create(
          builder, builder.getI64Type(), emitter.emit(builder.getLoc(), end)));
  return tensor::FromElementsOp::create(builder, type, elements);
}

void ShapeFunctionBuilder::buildBody(
    ArrayRef<SmallVector<SymbolicRange>> results) {
  for (ArrayRef<SymbolicRange> ranges : results)
    for (SymbolicRange range : ranges)
      for (Size end : {range.least, range.most})
        if (end)
          markNeeded(end);
  builder.setInsertionPointToEnd(function.addEntryBlock());
  buildArguments();
  buildSteps();
  auto rows = llvm::map_to_vector(results, [&](ArrayRef<SymbolicRange> ranges) {
    return buildRows(ranges);
  });
  func::ReturnOp::create(builder, rows);
  function.setFunctionType(builder.getFunctionType(
      function.front().getArgumentTypes(), TypeRange(rows)));
  function.setAllArgAttrs(argumentAttrs);
}

func::FuncOp ShapeFunctionBuilder::build() {
  function = func::FuncOp::create(builder, (source.getName() + "_shapes").str(),
                                  builder.getFunctionType({}, {}));
  function.setVisibility(source.getVisibility());
  function->setAttr(kShapesOfAttrName, source.getNameAttr());

  // Of a function with several exits, only the types are known.
  SmallVector<SmallVector<SymbolicRange>> results;
  for (Type type : source.getResultTypes()) {
    auto &ranges =
        results.emplace_back(isSizeType(type) ? 0 : getNumSizes(type));
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      for (auto [range, size] : llvm::zip_equal(ranges, tensor.getShape()))
        if (ShapedType::isStatic(size))
          range = {context.getConstant(size), context.getConstant(size)};
  }
  if (source.getBody().hasOneBlock()) {
    analysis.walk(source, [&](Operation *op) {
      if (op->getParentOp() != source)
        return;
      if (!isa<func::ReturnOp>(op))
        return record(op);
      for (auto [ranges, value] : llvm::zip_equal(results, op->getOperands()))
        for (auto [range, size] : llvm::zip(ranges, analysis.getSizes(value)))
          range = computableRanges.find(size);
    });
  }
  buildBody(results);

  function.setAllResultAttrs(llvm::map_to_vector(
      llvm::seq(function.getNumResults()), [&](unsigned index) {
        return builder.getDictionaryAttr(builder.getNamedAttr(
            kNameAttrName,
            builder.getStringAttr(getResultName(source, index))));
      }));
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isOpTriviallyDead(&op))
      op.erase();
  return function;
}

func::FuncOp dyn::emitShapeFunction(func::FuncOp function) {
  function.getContext()->loadDialect<DynDialect>();
  func::FuncOp companion = ShapeFunctionBuilder(function).build();
  SymbolTable(function->getParentOp())
      .insert(companion, std::next(function->getIterator()));
  return companion;
}

namespace {
struct EmitShapeFunctionsPass final
    : dyn::impl::EmitShapeFunctionsPassBase<EmitShapeFunctionsPass> {
  void runOnOperation() override { getOperation()->walk(emitAll); }

  static void emitAll(ModuleOp module) {
    auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
    llvm::StringSet<> done;
    for (func::FuncOp function : functions)
      if (auto name = function->getAttrOfType<StringAttr>(kShapesOfAttrName))
        done.insert_range(ArrayRef{name.getValue(), function.getName()});
    for (func::FuncOp function : functions)
      if (function.isPublic() && !done.contains(function.getName()))
        emitShapeFunction(function);
  }
};
} // namespace
