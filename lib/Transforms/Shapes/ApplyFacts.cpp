//===- ApplyFacts.cpp -----------------------------------------------------===//
//
// Writes what the dimension analysis proves into the IR: constants and static
// types.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Refinement.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/Threading.h"

using namespace mlir;
using namespace mlir::dyn;

void dyn::refineType(RewriterBase &rewriter, Value value, Type type) {
  Type original = value.getType();
  if (type == original)
    return;
  value.setType(type);
  rewriter.setInsertionPointAfterValue(value);
  Value cast = castTo(rewriter, value.getLoc(), value, original);
  rewriter.replaceAllUsesExcept(value, cast, cast.getDefiningOp());
}

static Value buildConstant(OpBuilder &builder, Value model, int64_t constant) {
  return arith::ConstantOp::create(
      builder, model.getLoc(),
      model.getType().isInteger(1)
          ? TypedAttr(builder.getBoolAttr(constant != 0))
          : builder.getIntegerAttr(model.getType(), constant));
}

namespace {
/// Collects edits during the walk of an analysis.
class Planner {
public:
  explicit Planner(DimensionAnalysis &analysis)
      : analysis(analysis), context(analysis.getContext()) {}

  /// An op's operands must not be rewritten by the op's own checks.
  void planOperands(Operation *op);
  void planResults(Operation *op);
  bool apply(RewriterBase &rewriter) const;

private:
  bool add(Edit edit);
  Type getRefinedType(Value value);
  void planScalar(OpResult result);
  void planResultTypes(Operation *op);
  SmallVector<Type> getRefinedTypes(ValueRange values);
  void planForeignTypes(Operation *op);
  void planRegionTypes(Operation *op);
  void planSharedType(ArrayRef<Value> values, ArrayRef<OpOperand *> sources);

  DimensionAnalysis &analysis;
  ShapeContext &context;
  SmallVector<Edit> edits;
  /// What held of the operands of foreign ops before their own checks.
  DenseMap<Operation *, SmallVector<Type>> operandTypes;
};
} // namespace

bool Planner::add(Edit edit) {
  if (!edit)
    return false;
  edits.push_back(std::move(edit));
  return true;
}

bool Planner::apply(RewriterBase &rewriter) const {
  bool changed = false;
  for (const Edit &edit : edits)
    changed |= edit(rewriter);
  return changed;
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

/// Returns true for an op that is not ours, whose sizes the analysis knows, and
/// whose types no pattern of `dyn-clean-up` refines.
static bool isRefinableForeignOp(Operation *op) {
  if (isa_and_present<tensor::TensorDialect>(op->getDialect()))
    return isa<tensor::CollapseShapeOp, tensor::ConcatOp, tensor::GatherOp,
               tensor::PadOp, tensor::ReshapeOp>(op);
  return op->getNumRegions() == 0 &&
         !isa<ShapeOpInterface, DestinationStyleOpInterface>(op) &&
         (isa<ReifyRankedShapedTypeOpInterface>(op) ||
          op->getName().getDialectNamespace() == "tosa");
}

void Planner::planOperands(Operation *op) {
  if (isRefinableForeignOp(op))
    operandTypes[op] = getRefinedTypes(op->getOperands());
  if (!isa<ShapeOpInterface, scf::IfOp>(op))
    return;
  // A branch may know more of a value than holds where it is defined.
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    if (!isSizeType(value.getType()) || matchPattern(value, m_Constant()))
      continue;
    if (std::optional<int64_t> constant = context.getValue(value).getConstant())
      add([op, &operand, constant](RewriterBase &rewriter) {
        rewriter.setInsertionPoint(op);
        operand.set(buildConstant(rewriter, operand.get(), *constant));
        return true;
      });
  }
  add(planSliceSimplification(op, context));
}

/// Returns true if the tensor that `op` measures is needed for nothing but its
/// sizes. Such reads keep its checks alive.
static bool isLastReasonToCompute(Operation *op) {
  auto dim = dyn_cast<tensor::DimOp>(op);
  return dim && isa<OpResult>(dim.getSource()) &&
         llvm::all_of(dim.getSource().getUsers(), llvm::IsaPred<tensor::DimOp>);
}

void Planner::planScalar(OpResult result) {
  Operation *op = result.getOwner();
  auto replaceBy = [&](std::function<Value(OpBuilder &)> build) {
    add([result, build = std::move(build)](RewriterBase &rewriter) {
      rewriter.setInsertionPointAfterValue(result);
      rewriter.replaceAllUsesWith(result, build(rewriter));
      return true;
    });
  };
  Size size = context.getValue(result);
  if (std::optional<int64_t> constant = size.getConstant())
    return replaceBy([result, constant](OpBuilder &builder) {
      return buildConstant(builder, result, *constant);
    });

  for (OpOperand &operand : op->getOpOperands())
    if (operand.get().getType() == result.getType() &&
        context.getValue(operand.get()) == size)
      return replaceBy([&operand](OpBuilder &) { return operand.get(); });

  // Reading each size at its origin lets equal sizes be one value.
  Value origin = size->value;
  int64_t axis = size->constant;
  auto dim = dyn_cast<tensor::DimOp>(op);
  if (!origin || !isa<TensorType>(origin.getType()) ||
      !result.getType().isIndex() ||
      (dim && dim.getSource() == origin && dim.getConstantIndex() == axis) ||
      (analysis.reliesOnChecks() && isLastReasonToCompute(op)))
    return;
  replaceBy([result, origin, axis](OpBuilder &builder) {
    return tensor::DimOp::create(builder, result.getLoc(), origin, axis);
  });
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

Type Planner::getRefinedType(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || type.hasStaticShape())
    return value.getType();
  return type.clone(
      getTensorType(context.getShape(value), type.getElementType()).getShape());
}

SmallVector<Type> Planner::getRefinedTypes(ValueRange values) {
  return llvm::map_to_vector(
      values, [&](Value value) { return getRefinedType(value); });
}

static void setTypes(ValueRange values, TypeRange types) {
  for (auto [value, type] : llvm::zip_equal(values, types))
    Value(value).setType(type);
}

/// Asks the op's verifier, without showing what that says.
static bool acceptsTypes(Operation *op, TypeRange operands, TypeRange results) {
  ScopedDiagnosticHandler silence(
      op->getContext(), [thread = llvm::get_threadid()](Diagnostic &) {
        return success(llvm::get_threadid() == thread);
      });
  Block standIns;
  SmallVector<Value> original = op->getOperands();
  SmallVector<Type> originalResults(op->getResultTypes());
  for (auto [operand, type] : llvm::zip_equal(op->getOpOperands(), operands))
    if (operand.get().getType() != type)
      operand.set(standIns.addArgument(type, op->getLoc()));
  setTypes(op->getResults(), results);
  bool verifies = succeeded(op->getName().verifyInvariants(op)) &&
                  succeeded(op->getName().verifyRegionInvariants(op));
  op->setOperands(original);
  setTypes(op->getResults(), originalResults);
  return verifies;
}

void Planner::planForeignTypes(Operation *op) {
  SmallVector<Type> results = getRefinedTypes(op->getResults());
  SmallVector<Type> operands = operandTypes.lookup(op);
  if (llvm::equal(results, op->getResultTypes()) &&
      llvm::equal(operands, op->getOperandTypes()))
    return;
  add([op, operands, results](RewriterBase &rewriter) {
    if (!acceptsTypes(op, operands, results))
      return false;
    rewriter.setInsertionPoint(op);
    for (auto [operand, type] : llvm::zip_equal(op->getOpOperands(), operands))
      operand.set(castTo(rewriter, op->getLoc(), operand.get(), type));
    for (auto [result, type] : llvm::zip_equal(op->getResults(), results))
      refineType(rewriter, result, type);
    return true;
  });
}

void Planner::planResultTypes(Operation *op) {
  SmallVector<Type> types = getRefinedTypes(op->getResults());
  if (llvm::equal(types, op->getResultTypes()))
    return;
  add([op, types](RewriterBase &rewriter) {
    // In code that cannot run, facts may contradict the op's own types.
    SmallVector<Type> original(op->getResultTypes());
    setTypes(op->getResults(), types);
    std::string error;
    bool isViable = succeeded(inferResultTypes(op, error));
    setTypes(op->getResults(), original);
    if (!isViable)
      return false;
    for (auto [result, type] : llvm::zip_equal(op->getResults(), types))
      refineType(rewriter, result, type);
    return true;
  });
}

/// Refines `values`, which have one type, by what holds of the first. They get
/// their contents from `sources`.
void Planner::planSharedType(ArrayRef<Value> values,
                             ArrayRef<OpOperand *> sources) {
  Type type = getRefinedType(values.front());
  if (type == values.front().getType())
    return;
  add([type, values = llvm::to_vector(values),
       sources = llvm::to_vector(sources)](RewriterBase &rewriter) {
    for (Value value : values)
      refineType(rewriter, value, type);
    for (OpOperand *source : sources) {
      Operation *user = source->getOwner();
      rewriter.setInsertionPoint(user);
      source->set(castTo(rewriter, user->getLoc(), source->get(), type));
    }
    return true;
  });
}

void Planner::planRegionTypes(Operation *op) {
  if (auto loop = dyn_cast<LoopLikeOpInterface>(op);
      isa<scf::ForOp, scf::WhileOp>(op)) {
    for (auto [index, argument] : llvm::enumerate(loop.getRegionIterArgs())) {
      SmallVector<Value> values = {argument};
      if (isa<scf::ForOp>(op))
        values.push_back(op->getResult(index));
      planSharedType(values, {&loop.getInitsMutable()[index],
                              &(*loop.getYieldedValuesMutable())[index]});
    }
  }
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    for (auto [argument, result, source] :
         llvm::zip_equal(loop.getAfterArguments(), loop.getResults(),
                         loop.getConditionOp().getArgsMutable()))
      planSharedType({argument, result}, &source);
  } else if (isa<scf::IfOp, DataflowOp>(op)) {
    for (OpResult result : op->getResults())
      planSharedType(result,
                     llvm::map_to_vector(op->getRegions(), [&](Region &region) {
                       return &region.front().getTerminator()->getOpOperand(
                           result.getResultNumber());
                     }));
  }
}

void Planner::planResults(Operation *op) {
  if (op->hasTrait<mlir::OpTrait::ConstantLike>())
    return;
  if (isa<ShapeOpInterface>(op)) {
    if (add(planNoOpRemoval(op, analysis)))
      return;
    add(planWildcardReshape(op, analysis));
    return planResultTypes(op);
  }
  for (OpResult result : op->getResults())
    if (isSizeType(result.getType()) && !result.use_empty())
      planScalar(result);
  if (isRefinableForeignOp(op))
    planForeignTypes(op);
  planRegionTypes(op);
}

bool dyn::applyFacts(func::FuncOp function, CallSummaries &summaries) {
  ShapeContext context;
  DimensionAnalysis analysis(context, DimensionAnalysis::Checks::Inherited,
                             &summaries);
  Planner planner(analysis);
  analysis.walk(
      function,
      [&](Operation *op) {
        planner.planResults(op);
        if (auto returnOp = dyn_cast<func::ReturnOp>(op))
          summaries.add(returnOp, analysis);
      },
      [&](Operation *op) { planner.planOperands(op); });
  IRRewriter rewriter(function.getContext());
  return planner.apply(rewriter);
}
