//===- ExplainShapes.cpp --------------------------------------------------===//
//
// Says in words why the sizes of results are dynamic.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Transforms/Passes.h"
#include "DynTensor/Transforms/Shapes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ToolOutputFile.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_EXPLAINSHAPESPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;
using llvm::formatv;

/// A part of a formula that lies deeper than this gets a name.
static constexpr unsigned kMaxNesting = 5;
/// So does each part after this many, since parts may repeat.
static constexpr unsigned kMaxParts = 48;
/// How many names one explanation defines.
static constexpr size_t kMaxDefinitions = 12;

/// Returns the name of the node that `op` was imported from, or else the op's
/// name and line.
static std::string describeOp(Operation *op) {
  if (auto name = op->getLoc()->findInstanceOf<NameLoc>())
    return name.getName().str();
  std::string text = op->getName().getStringRef().str();
  if (auto file = op->getLoc()->findInstanceOf<FileLineColLoc>())
    text += " on line " + std::to_string(file.getLine());
  return text;
}

/// Returns how a caller knows a symbol, or nothing if it is not an input's size
/// or element.
static std::optional<std::string> getInputName(Size symbol) {
  Value value = symbol->value;
  auto read = value.getDefiningOp<tensor::ExtractOp>();
  auto argument = dyn_cast<BlockArgument>(read ? read.getTensor() : value);
  auto function =
      argument && argument.getOwner()->isEntryBlock()
          ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp())
          : nullptr;
  if (!function)
    return std::nullopt;
  std::string name = getArgumentName(function, argument.getArgNumber());
  if (isa<TensorType>(value.getType()))
    return formatv("dim({0}, {1})", name, symbol->constant).str();
  if (!read || read.getIndices().empty())
    return name;
  auto indices = getConstantIntValues(getAsOpFoldResult(read.getIndices()));
  if (!indices)
    return std::nullopt;
  return formatv("{0}[{1}]", name,
                 llvm::make_range(indices->begin(), indices->end()))
      .str();
}

namespace {
/// Writes the explanation of one size.
class Explanation {
public:
  explicit Explanation(DimensionAnalysis &analysis)
      : analysis(analysis), context(analysis.getContext()) {}

  std::string write(Size size);

private:
  Size simplify(Size size);
  void assumeCountsAreNotNegative(Size size);
  std::string getName(Size size);
  std::string format(Size size, unsigned depth = 0);
  std::string formatFactor(Size size, unsigned depth);
  std::string formatProduct(Size product, unsigned depth);
  std::string formatSum(Size sum, unsigned depth);
  std::string define(Size size);

  DimensionAnalysis &analysis;
  ShapeContext &context;
  /// How many parts of the current formula have been written.
  unsigned parts = 0;
  SmallVector<Size> named;
  SmallVector<std::string> assumptions;
};
} // namespace

/// Facts from later checks shorten a formula.
Size Explanation::simplify(Size size) {
  return substitute(size, context, [](Size symbol) { return symbol; });
}

/// A negative bound of a slice counts from the end. That case is rare, and
/// would triple the formula.
void Explanation::assumeCountsAreNotNegative(Size size) {
  for (Size part : getParts(size)) {
    if (part->kind != SizeKind::LessEqual || !part->operands[0].is(0))
      continue;
    Size count = part->operands[1];
    if (!count->value || !getInputName(count) || ge(count, 0).isTrue())
      continue;
    context.assume(Condition(part));
    assumptions.push_back(format(count) + " >= 0");
  }
}

std::string Explanation::getName(Size size) {
  size_t index = llvm::find(named, size) - named.begin();
  if (index == named.size())
    named.push_back(size);
  return index == 0 ? "n" : "n" + std::to_string(index + 1);
}

std::string Explanation::formatFactor(Size size, unsigned depth) {
  std::string text = format(size, depth);
  bool bindsLoosely =
      llvm::is_contained({SizeKind::Sum, SizeKind::Equal, SizeKind::LessEqual,
                          SizeKind::Not, SizeKind::And},
                         size->kind);
  return bindsLoosely && depth <= kMaxNesting ? "(" + text + ")" : text;
}

std::string Explanation::formatProduct(Size product, unsigned depth) {
  SmallVector<std::string> texts;
  for (ArrayRef<Size> rest = product->operands; !rest.empty();) {
    size_t power = llvm::count(rest, rest.front());
    std::string base = formatFactor(rest.front(), depth + 1);
    if (power > 1 && rest.front()->kind == SizeKind::Product)
      base = (Twine("(") + base + ")").str();
    texts.push_back(power == 1 ? base : base + "^" + std::to_string(power));
    // The factors are sorted, so equal ones are adjacent.
    rest = rest.drop_front(power);
  }
  return llvm::join(texts, " * ");
}

std::string Explanation::formatSum(Size sum, unsigned depth) {
  std::string text;
  auto append = [&](int64_t factor, const std::string &term) {
    if (!text.empty())
      text += factor < 0 ? " - " : " + ";
    else if (factor < 0)
      text = "-";
    uint64_t magnitude = llvm::AbsoluteValue(factor);
    if (term.empty() || magnitude != 1)
      text += std::to_string(magnitude) + (term.empty() ? "" : " * ");
    text += term;
  };
  for (auto [term, factor] : llvm::zip_equal(sum->operands, sum->coefficients))
    append(factor, formatFactor(term, depth + 1));
  if (sum->constant != 0)
    append(sum->constant, "");
  return text;
}

std::string Explanation::format(Size size, unsigned depth) {
  if (size->kind == SizeKind::Constant)
    return std::to_string(size->constant);
  if (size->kind == SizeKind::Symbol) {
    std::optional<std::string> name = getInputName(size);
    return name ? *name : getName(size);
  }
  parts = depth == 0 ? 1 : parts + 1;
  if (depth > kMaxNesting || parts > kMaxParts)
    return getName(size);
  auto join = [&](Size whole, StringRef separator, bool areFactors = false) {
    SmallVector<std::string> texts;
    for (Size operand : whole->operands)
      texts.push_back(areFactors ? formatFactor(operand, depth + 1)
                                 : format(operand, depth + 1));
    return llvm::join(texts, separator);
  };
  switch (size->kind) {
  case SizeKind::Product:
  case SizeKind::SaturatingProduct:
    return formatProduct(size, depth);
  case SizeKind::FloorDiv:
    return "floor(" + join(size, " / ", /*areFactors=*/true) + ")";
  case SizeKind::Min:
    return "min(" + join(size, ", ") + ")";
  case SizeKind::Max:
    return "max(" + join(size, ", ") + ")";
  case SizeKind::Broadcast:
    return "broadcast(" + join(size, ", ") + ")";
  case SizeKind::Select:
    return "select(" + join(size, ", ") + ")";
  case SizeKind::Equal:
    return join(size, " == ");
  case SizeKind::LessEqual:
    return join(size, " <= ");
  case SizeKind::And:
    return join(size, " and ");
  case SizeKind::Not: {
    Size negated = size->operands[0];
    if (negated->kind == SizeKind::Equal ||
        negated->kind == SizeKind::LessEqual)
      return join(negated, negated->kind == SizeKind::Equal ? " != " : " > ");
    return "not " + formatFactor(negated, depth + 1);
  }
  default:
    return formatSum(size, depth);
  }
}

std::string Explanation::define(Size size) {
  if (size->kind != SizeKind::Symbol)
    return format(size);
  Value value = size->value;
  if (auto read = value.getDefiningOp<tensor::ExtractOp>())
    value = read.getTensor();
  Operation *origin = value.getDefiningOp();
  origin = origin ? origin : value.getParentBlock()->getParentOp();
  std::string text = "decided by " + describeOp(origin);

  if (auto branch = size->value.getDefiningOp<scf::IfOp>()) {
    auto formatArm = [&](scf::YieldOp yield) {
      Value yielded = yield.getOperand(cast<OpResult>(value).getResultNumber());
      return format(simplify(analysis.getSizes(yielded)[size->constant]));
    };
    std::string onTrue = formatArm(branch.thenYield());
    return onTrue + " or " + formatArm(branch.elseYield()) + ", as " + text;
  }
  if (Size most = analysis.getOriginRange(size).most)
    text += " and at most " + format(simplify(most));
  return text;
}

std::string Explanation::write(Size size) {
  if (!size)
    return "not known before the run, and may differ between items";
  SizeAlgebra::Scope scope(context);
  assumeCountsAreNotNegative(size);
  size = simplify(size);
  std::string text = format(size);
  if (!assumptions.empty())
    text += " if " + llvm::join(assumptions, " and ");
  for (size_t index = 0; index < named.size(); ++index) {
    text += index == 0 ? ", where " : "; ";
    if (index == kMaxDefinitions)
      return text + "and so on";
    text += getName(named[index]) + " is ";
    text += define(named[index]);
  }

  RangeFinder ranges([&](Size symbol) {
    return getInputName(symbol) ? SymbolicRange{symbol, symbol}
                                : analysis.getOriginRange(symbol);
  });
  SymbolicRange range = ranges.find(size);
  if (range.getExact() || !range.most)
    return text;
  size_t defined = named.size();
  std::string most = format(simplify(range.most));
  return named.size() == defined ? "at most " + most + "; exactly " + text
                                 : text;
}

static void explainResult(raw_ostream &stream, DimensionAnalysis &analysis,
                          StringRef name, Value value) {
  auto array = dyn_cast<ArrayType>(value.getType());
  auto type =
      array ? array.getItemType() : dyn_cast<TensorType>(value.getType());
  if (!type)
    return;
  Shape sizes = analysis.getSizes(value);
  if (array)
    stream << "  " << name << ", length: "
           << (sizes[0] ? Explanation(analysis).write(sizes[0])
                        : "not known before the run")
           << "\n";
  if (!type.hasRank()) {
    stream << "  " << name << ": the rank is not known before the run\n";
    return;
  }
  for (auto [axis, size] :
       llvm::enumerate(ArrayRef(sizes).take_back(type.getRank())))
    if (type.isDynamicDim(axis))
      stream << "  " << name << ", axis " << axis << ": "
             << Explanation(analysis).write(size) << "\n";
}

static void explainFunction(raw_ostream &stream, func::FuncOp function) {
  stream << "@" << function.getName() << "\n";
  CallSummaries summaries;
  summarizeCallees(function, summaries);
  ShapeContext context;
  DimensionAnalysis analysis(context, DimensionAnalysis::Checks::Dominating,
                             &summaries);
  analysis.walk(function, [&](Operation *op) {
    if (isa<func::ReturnOp>(op))
      for (auto [index, value] : llvm::enumerate(op->getOperands()))
        explainResult(stream, analysis, getResultName(function, index), value);
  });
}

namespace {
struct Counts {
  explicit Counts(ModuleOp module) {
    module.walk([&](Operation *op) {
      dynamicOps += op->getName().getStringRef().starts_with("dyn.dynamic_");
      if (isa<tensor::CastOp>(op))
        return;
      for (Type type : op->getResultTypes())
        if (auto tensor = dyn_cast<RankedTensorType>(type))
          unknownSizes += tensor.getNumDynamicDims();
    });
  }

  size_t dynamicOps = 0;
  size_t unknownSizes = 0;
};
} // namespace

FailureOr<std::string>
dyn::explainShapes(ModuleOp module,
                   function_ref<void(OpPassManager &)> addSimplification) {
  OwningOpRef<ModuleOp> copy = module.clone();
  auto manager = PassManager::on<ModuleOp>(module.getContext());
  addSimplification(manager);
  if (failed(manager.run(*copy)))
    return failure();

  std::string report;
  llvm::raw_string_ostream stream(report);
  Counts before(module);
  Counts after(*copy);
  constexpr auto kLine = "{0}: {1} before simplification, {2} after\n";
  stream << formatv(kLine, "dynamic ops", before.dynamicOps, after.dynamicOps)
         << formatv(kLine, "unknown sizes", before.unknownSizes,
                    after.unknownSizes);
  copy->walk([&](func::FuncOp function) {
    if (function.isPublic() && !function->hasAttr(kShapesOfAttrName))
      explainFunction(stream, function);
  });
  return report;
}

namespace {
struct ExplainShapesPass final
    : dyn::impl::ExplainShapesPassBase<ExplainShapesPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager manager(ModuleOp::getOperationName());
    if (succeeded(parsePassPipeline(pipeline, manager, llvm::nulls())))
      manager.getDependentDialects(registry);
  }

  void runOnOperation() override {
    markAllAnalysesPreserved();
    std::string error;
    llvm::raw_string_ostream errors(error);
    OpPassManager passes(ModuleOp::getOperationName());
    std::unique_ptr<llvm::ToolOutputFile> file;
    if (succeeded(parsePassPipeline(pipeline, passes, errors)))
      file = openOutputFile(output, &error);
    if (!file) {
      emitError(getOperation().getLoc(), error);
      return signalPassFailure();
    }
    FailureOr<std::string> report = explainShapes(
        getOperation(), [&](OpPassManager &manager) { manager = passes; });
    if (failed(report))
      return signalPassFailure();
    file->os() << *report;
    file->os().flush();
    file->keep();
  }
};
} // namespace
