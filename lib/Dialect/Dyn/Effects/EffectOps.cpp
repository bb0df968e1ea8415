//===- EffectOps.cpp ------------------------------------------------------===//
//
// Ops that confine or call code with effects, and the effects that calls report
// to upstream's passes.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Effects.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::dyn;

//===----------------------------------------------------------------------===//
// The effects of calls
//===----------------------------------------------------------------------===//

unsigned dyn::countMemRefs(Operation *call) {
  return llvm::count_if(call->getOperandTypes(), mayBeReference) +
         llvm::count_if(call->getResultTypes(), mayBeReference);
}

/// The answer is kept on the call, because a pass on one function may neither
/// look at another nor afford a symbol lookup per query.
static PureCallAttr getPureCall(Operation *call) {
  auto pure = dyn_cast_if_present<PureCallAttr>(
      call->getDiscardableAttr(kPureCallAttrName));
  return pure && pure.getMemrefs() == countMemRefs(call) ? pure : nullptr;
}

static void
getReportedEffects(Operation *call,
                   SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  PureCallAttr pure = getPureCall(call);
  if (!pure) {
    effects.emplace_back(MemoryEffects::Read::get());
    effects.emplace_back(MemoryEffects::Write::get());
    // Some passes ask only about the effects on one value.
    for (OpOperand &operand : call->getOpOperands()) {
      if (!mayBeReference(operand.get().getType()))
        continue;
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
    }
    return;
  }
  if (pure.getMayAllocate())
    effects.emplace_back(MemoryEffects::Allocate::get());
  if (!pure.getFresh())
    return;
  for (OpResult result : call->getOpResults())
    if (llvm::is_contained(pure.getFresh().asArrayRef(),
                           result.getResultNumber()))
      effects.emplace_back(MemoryEffects::Allocate::get(), result);
}

namespace {
struct CallEffects final : MemoryEffectOpInterface::FallbackModel<CallEffects> {
  void
  getEffects(Operation *call,
             SmallVectorImpl<MemoryEffects::EffectInstance> &effects) const {
    getReportedEffects(call, effects);
  }
};

struct CallSpeculation final
    : ConditionallySpeculatable::FallbackModel<CallSpeculation> {
  Speculation::Speculatability getSpeculatability(Operation *call) const {
    PureCallAttr pure = getPureCall(call);
    return pure && pure.getSpeculatable() ? Speculation::Speculatable
                                          : Speculation::NotSpeculatable;
  }
};
} // namespace

void dyn::detail::attachCallEffects(OperationName call) {
  call.attachInterface<CallEffects, CallSpeculation>();
}

//===----------------------------------------------------------------------===//
// DataflowOp
//===----------------------------------------------------------------------===//

namespace {
/// Knows of each function only what it declares.
class DeclaredEffects : public EffectModel {
public:
  using EffectModel::addBody;
  using EffectModel::EffectModel;

  const EffectSummary &getSummary(FunctionOpInterface function) override {
    std::unique_ptr<EffectSummary> &summary = summaries[function];
    if (!summary)
      summary = std::make_unique<EffectSummary>(
          applyDeclarations(function, summarizeBody(function)));
    return *summary;
  }

private:
  virtual EffectSummary summarizeBody(FunctionOpInterface function) {
    EffectSummary body(function);
    body.other = {Effect::Kind::Unknown, Purity::Unknown, function};
    for (Origin &origin : body.results)
      origin.isUnknown = true;
    return body;
  }

  DenseMap<Operation *, std::unique_ptr<EffectSummary>> summaries;
};

/// Knows the local purity of each function: that of its body, given what its
/// callees declare.
class LocalEffects final : public DeclaredEffects {
public:
  explicit LocalEffects(SymbolTableCollection &symbols)
      : DeclaredEffects(symbols), callees(symbols) {}

private:
  EffectSummary summarizeBody(FunctionOpInterface function) override {
    EffectSummary body(function);
    callees.addBody(function, body);
    return body;
  }

  DeclaredEffects callees;
};
} // namespace

void DataflowOp::getSuccessorRegions(
    RegionBranchPoint point, SmallVectorImpl<RegionSuccessor> &regions) {
  if (point.isParent())
    regions.emplace_back(&getRegion());
  else
    regions.emplace_back(getOperation(), getResults());
}

LogicalResult DataflowOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  DeclaredEffects declared(symbolTable);
  LocalEffects local(symbolTable);
  WalkResult walk = getRegion().walk([&](Operation *op) -> WalkResult {
    // A kernel starts as unknown.
    EffectModel &model = isa<CallKernelOp>(op) ? declared : local;
    Effect effect = model.getWorstEffect(op);
    if (effect.purity == Purity::Impure)
      return model.emitDataflowError(effect);
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

//===----------------------------------------------------------------------===//
// AssertOp
//===----------------------------------------------------------------------===//

LogicalResult AssertOp::canonicalize(AssertOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return rewriter.notifyMatchFailure(op, "the assertion may fail");
  rewriter.eraseOp(op);
  return success();
}

//===----------------------------------------------------------------------===//
// CallKernelOp
//===----------------------------------------------------------------------===//

void CallKernelOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  getReportedEffects(*this, effects);
}

static bool canPassAs(Type operand, Type argument) {
  auto tensor = dyn_cast<RankedTensorType>(operand);
  if (!tensor)
    return operand == argument;
  if (!isa<BaseMemRefType>(argument) ||
      !BaseMemRefType::isValidElementType(tensor.getElementType()))
    return false;
  Type dense = MemRefType::get(tensor.getShape(), tensor.getElementType());
  return memref::CastOp::areCastCompatible(dense, argument);
}

LogicalResult
CallKernelOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  auto kernel =
      symbolTable.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError("refers to no function: ") << getKernelAttr();
  if (kernel.getNumResults() != 0)
    return emitOpError("needs a kernel that writes its results to its "
                       "destinations, but ")
           << getKernelAttr() << " returns values";
  if (kernel.getNumArguments() != getNumOperands())
    return emitOpError("passes ")
           << getNumOperands() << " operands, but " << getKernelAttr()
           << " takes " << kernel.getNumArguments();
  for (auto [position, operand, argument] :
       llvm::enumerate(getOperandTypes(), kernel.getArgumentTypes()))
    if (!canPassAs(operand, argument))
      return emitOpError("cannot pass ")
             << operand << " as argument " << position << " of "
             << getKernelAttr() << ", which is " << argument;
  return success();
}
