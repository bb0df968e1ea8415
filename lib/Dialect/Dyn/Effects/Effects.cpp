//===- Effects.cpp --------------------------------------------------------===//
//
// Derives effects from MLIR's memory effects and from declarations.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/Effects.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;
using namespace mlir::dyn;

using Kind = Effect::Kind;

bool dyn::mayBeReference(Type type) {
  return !type.isIntOrIndexOrFloat() &&
         !isa<TensorType, VectorType, ComplexType, FunctionType, ArrayType>(
             type);
}

/// Returns the effect of an op about which only the purity is known.
static Effect getOpaqueEffect(Purity purity, Operation *op) {
  if (purity == Purity::Pure)
    return {};
  return {purity == Purity::Impure ? Kind::Other : Kind::Unknown, purity, op};
}

/// Keeps the earlier cause of two that are equally bad, so that following
/// causes through a recursion comes to an end.
static bool keepWorse(Effect &worst, const Effect &effect) {
  if (effect.purity <= worst.purity)
    return false;
  worst = effect;
  return true;
}

bool Origin::join(const Origin &other) {
  bool grows = other.arguments.test(arguments) || (other.isFresh && !isFresh) ||
               (other.isGlobal && !isGlobal) ||
               (other.isConstant && !isConstant) ||
               (other.isUnknown && !isUnknown);
  arguments |= other.arguments;
  isFresh |= other.isFresh;
  isGlobal |= other.isGlobal;
  isConstant |= other.isConstant;
  isUnknown |= other.isUnknown;
  return grows;
}

EffectSummary::EffectSummary(FunctionOpInterface function)
    : reads(function.getNumArguments()), writes(function.getNumArguments()),
      results(function.getNumResults()) {}

Effect EffectSummary::getWorstEffect() const {
  Effect worst = other;
  for (const Effect &access : llvm::concat<const Effect>(writes, reads))
    keepWorse(worst, access);
  return worst;
}

//===----------------------------------------------------------------------===//
// Declarations
//===----------------------------------------------------------------------===//

bool dyn::isReplaceable(FunctionOpInterface function) {
  using LLVM::Linkage;
  // The second name is the one that `func.func` uses.
  for (StringRef name : {"linkage", "llvm.linkage"})
    if (auto linkage = function->getAttrOfType<LLVM::LinkageAttr>(name))
      return llvm::is_contained({Linkage::Weak, Linkage::Linkonce,
                                 Linkage::ExternWeak, Linkage::Common},
                                linkage.getLinkage());
  return false;
}

std::optional<Purity> dyn::getDeclaredPurity(FunctionOpInterface function) {
  auto declared = function->getAttrOfType<PurityAttr>(kPurityAttrName);
  if (!declared || function->hasAttr(kInferredAttrName) ||
      (declared.getValue() == Purity::Unknown && !function.isExternal()))
    return std::nullopt;
  return declared.getValue();
}

/// Without a list of positions, any memref argument may be accessed.
static void addDeclaredAccesses(FunctionOpInterface function, StringRef name,
                                Kind kind, MutableArrayRef<Effect> accesses) {
  auto positions = function->getAttrOfType<DenseI64ArrayAttr>(name);
  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes()))
    if (positions ? llvm::is_contained(positions.asArrayRef(),
                                       static_cast<int64_t>(position))
                  : isa<BaseMemRefType>(type))
      accesses[position] = {kind, Purity::Impure, function};
}

static EffectSummary summarizeExternal(FunctionOpInterface function) {
  EffectSummary summary(function);
  Purity purity = getDeclaredPurity(function).value_or(Purity::Impure);
  summary.other = getOpaqueEffect(purity, function);
  if (purity == Purity::Pure) {
    addDeclaredAccesses(function, kReadsAttrName, Kind::Read, summary.reads);
    addDeclaredAccesses(function, kWritesAttrName, Kind::Write, summary.writes);
  }
  // As in upstream's calling convention, the caller owns a returned memref. A
  // function that is given one may also hand that back.
  bool takesMemRef =
      llvm::any_of(function.getArgumentTypes(), llvm::IsaPred<BaseMemRefType>);
  for (auto [origin, type] :
       llvm::zip_equal(summary.results, function.getResultTypes())) {
    origin.isFresh = isa<BaseMemRefType>(type);
    origin.isUnknown = mayBeReference(type) && (takesMemRef || !origin.isFresh);
  }
  return summary;
}

EffectSummary dyn::applyDeclarations(FunctionOpInterface function,
                                     EffectSummary body) {
  std::optional<Purity> declared = getDeclaredPurity(function);
  bool isExternal = function.isExternal();
  if (isExternal)
    body = summarizeExternal(function);
  if (!isExternal && isReplaceable(function)) {
    keepWorse(body.other, getOpaqueEffect(Purity::Unknown, function));
    for (Origin &origin : body.results)
      origin.isUnknown = true;
  }
  if (function->hasAttr(kForcePureAttrName) ||
      (declared == Purity::Pure && !isExternal)) {
    EffectSummary pure(function);
    pure.results = std::move(body.results);
    return pure;
  }
  if (declared == Purity::Impure)
    body.other = getOpaqueEffect(Purity::Impure, function);
  return body;
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

bool dyn::isCall(Operation *op) {
  return isa<CallOpInterface, CallKernelOp>(op);
}

OperandRange dyn::getCallArguments(Operation *call) {
  auto plain = dyn_cast<CallOpInterface>(call);
  return plain ? plain.getArgOperands() : call->getOperands();
}

FunctionOpInterface EffectModel::getCallee(Operation *op) {
  SymbolRefAttr name;
  if (auto kernelCall = dyn_cast<CallKernelOp>(op)) {
    name = kernelCall.getKernelAttr();
  } else if (auto call = dyn_cast<CallOpInterface>(op)) {
    CallInterfaceCallable callable = call.getCallableForCallee();
    name = dyn_cast_if_present<SymbolRefAttr>(callable);
    if (auto value = dyn_cast_if_present<Value>(callable))
      matchPattern(value, m_Constant(&name));
  }
  auto callee =
      name ? symbols.lookupNearestSymbolFrom<FunctionOpInterface>(op, name)
           : nullptr;
  // A dataflow block may be verified before the calls that it leads to.
  bool fits =
      callee && getCallArguments(op).size() >= callee.getNumArguments() &&
      (isa<CallKernelOp>(op) || op->getNumResults() == callee.getNumResults());
  return fits ? callee : nullptr;
}

SmallVector<Effect> EffectModel::getCallEffects(Operation *call) {
  if (call->hasAttr(kForcePureAttrName))
    return {};
  FunctionOpInterface callee = getCallee(call);
  if (!callee)
    return {getOpaqueEffect(Purity::Unknown, call)};
  const EffectSummary &summary = getSummary(callee);
  SmallVector<Effect> effects = {getOpaqueEffect(summary.other.purity, call)};

  // A kernel owns its destinations and may read its inputs. One that is
  // declared pure without a list of its writes is trusted to write no more.
  auto kernelCall = dyn_cast<CallKernelOp>(call);
  if (kernelCall && callee.isExternal() && !callee->hasAttr(kWritesAttrName))
    return effects;
  OperandRange arguments =
      kernelCall ? kernelCall.getInputs() : getCallArguments(call);
  for (unsigned position :
       llvm::seq<unsigned>(std::min(arguments.size(), summary.reads.size()))) {
    if (summary.writes[position])
      effects.push_back(
          {Kind::Write, Purity::Impure, call, arguments[position], position});
    if (summary.reads[position] && !kernelCall)
      effects.push_back(
          {Kind::Read, Purity::Impure, call, arguments[position], position});
  }
  return effects;
}

//===----------------------------------------------------------------------===//
// Origins
//===----------------------------------------------------------------------===//

/// Adds the operands that branches pass to an argument of a block. Returns
/// false if one of them does not say.
static bool addBranchOperands(BlockArgument argument,
                              SmallVectorImpl<Value> &sources) {
  bool isComplete = true;
  for (BlockOperand &edge : argument.getOwner()->getUses()) {
    auto branch = dyn_cast<BranchOpInterface>(edge.getOwner());
    Value passed = branch
                       ? branch.getSuccessorOperands(
                             edge.getOperandNumber())[argument.getArgNumber()]
                       : nullptr;
    if (passed)
      sources.push_back(passed);
    else
      isComplete = false;
  }
  return isComplete;
}

/// Adds the values that control flow passes on as `value`. Returns false if
/// there may be others. Upstream's `getControlFlowPredecessors` takes a loop's
/// counter for the first value that it carries.
static bool addForwardedValues(Value value, SmallVectorImpl<Value> &sources) {
  if (auto select = value.getDefiningOp<SelectLikeOpInterface>()) {
    sources.append({select.getTrueValue(), select.getFalseValue()});
    return true;
  }
  auto argument = dyn_cast<BlockArgument>(value);
  if (argument && !argument.getOwner()->isEntryBlock())
    return addBranchOperands(argument, sources);

  auto op = dyn_cast<RegionBranchOpInterface>(
      argument ? argument.getOwner()->getParentOp() : value.getDefiningOp());
  if (!op)
    return false;
  RegionBranchInverseSuccessorMapping passed;
  op.getSuccessorInputOperandMapping(passed);
  for (OpOperand *operand : passed.lookup(value))
    sources.push_back(operand->get());
  // The mapping leaves out the exits that do not implement the interface.
  auto statesItsExits = [](Region &region) {
    return llvm::all_of(region, [](Block &block) {
      return block.getNumSuccessors() > 0 ||
             (!block.empty() &&
              isa<RegionBranchTerminatorOpInterface>(block.back()));
    });
  };
  return passed.contains(value) &&
         llvm::all_of(op->getRegions(), statesItsExits);
}

/// Returns where `value` itself comes from, and adds to `sources` the values
/// whose memory it may share.
Origin EffectModel::getOwnOrigin(Value value, SmallVectorImpl<Value> &sources) {
  Origin origin;
  auto argument = dyn_cast<BlockArgument>(value);
  if (argument && argument.getOwner()->isEntryBlock() &&
      isa<FunctionOpInterface>(argument.getOwner()->getParentOp())) {
    origin.arguments.resize(argument.getArgNumber() + 1);
    origin.arguments.set(argument.getArgNumber());
    return origin;
  }
  if (addForwardedValues(value, sources))
    return origin;

  Operation *op = value.getDefiningOp();
  if (!op || isCall(op)) {
    FunctionOpInterface callee = op ? getCallee(op) : nullptr;
    if (!callee) {
      origin.isUnknown = true;
      return origin;
    }
    origin =
        getSummary(callee).results[cast<OpResult>(value).getResultNumber()];
    for (unsigned position : origin.arguments.set_bits())
      sources.push_back(getCallArguments(op)[position]);
    origin.arguments.clear();
  } else if (hasEffect<MemoryEffects::Allocate>(op, value)) {
    origin.isFresh = true;
  } else if (auto view = dyn_cast<ViewLikeOpInterface>(op)) {
    sources.push_back(view.getViewSource());
  } else if (auto transpose = dyn_cast<memref::TransposeOp>(op)) {
    sources.push_back(transpose.getIn());
  } else if (auto address = dyn_cast<memref::GetGlobalOp>(op)) {
    auto global = symbols.lookupNearestSymbolFrom<memref::GlobalOp>(
        op, address.getNameAttr());
    origin.isConstant = global && global.getConstant();
    origin.isGlobal = !origin.isConstant;
  } else {
    origin.isUnknown = true;
    // Such as the address of a global of another dialect.
    origin.isGlobal = isa<SymbolUserOpInterface>(op);
    llvm::append_range(sources, op->getOperands());
  }
  return origin;
}

Origin EffectModel::getOrigin(Value value,
                              SmallVectorImpl<Value> &allocations) {
  Origin origin;
  DenseSet<Value> seen;
  SmallVector<Value> pending = {value};
  while (!pending.empty()) {
    Value next = pending.pop_back_val();
    if (!mayBeReference(next.getType()) || !seen.insert(next).second)
      continue;
    Origin own = getOwnOrigin(next, pending);
    if (own.isFresh)
      allocations.push_back(next);
    origin.join(own);
  }
  return origin;
}

Origin EffectModel::getOrigin(Value value) {
  SmallVector<Value> allocations;
  return getOrigin(value, allocations);
}

//===----------------------------------------------------------------------===//
// Ops and bodies
//===----------------------------------------------------------------------===//

SmallVector<Effect> EffectModel::getEffects(Operation *op) {
  if (isCall(op))
    return getCallEffects(op);
  if (assertsAreChecks && isa<cf::AssertOp>(op))
    return {};
  SmallVector<Effect> effects;
  auto memoryOp = dyn_cast<MemoryEffectOpInterface>(op);
  auto purityOp = dyn_cast<PurityOpInterface>(op);
  if (purityOp)
    effects.push_back(getOpaqueEffect(purityOp.getPurity(), op));
  else if (hasUnknownEffects(op))
    effects.push_back(getOpaqueEffect(Purity::Unknown, op));

  SmallVector<MemoryEffects::EffectInstance> instances;
  if (memoryOp)
    memoryOp.getEffects(instances);
  for (const MemoryEffects::EffectInstance &instance : instances) {
    MemoryEffects::Effect *effect = instance.getEffect();
    if (isa<MemoryEffects::Allocate>(effect) ||
        (purityOp && !instance.getValue()))
      continue;
    Kind kind = !instance.getValue()                ? Kind::Other
                : isa<MemoryEffects::Read>(effect)  ? Kind::Read
                : isa<MemoryEffects::Write>(effect) ? Kind::Write
                                                    : Kind::Free;
    effects.push_back({kind, Purity::Impure, op, instance.getValue()});
  }
  return effects;
}

/// Returns true if the purity of an effect depends on whose memory it touches.
static bool isAccess(const Effect &effect) {
  return effect.memory && mayBeReference(effect.memory.getType());
}

/// Returns the purity of an access, apart from arguments and allocations.
static Purity getOutsidePurity(const Effect &access, const Origin &origin) {
  if (origin.isGlobal || (origin.isConstant && access.kind != Kind::Read))
    return Purity::Impure;
  return origin.isUnknown ? Purity::Unknown : Purity::Pure;
}

Effect EffectModel::getWorstEffect(Operation *op) {
  Effect worst;
  for (Effect &effect : getEffects(op)) {
    if (isAccess(effect) && effect.kind == Kind::Read) {
      Origin origin = getOrigin(effect.memory);
      if (!origin.isFresh && origin.arguments.none())
        effect.purity = getOutsidePurity(effect, origin);
    }
    keepWorse(worst, effect);
  }
  return worst;
}

bool EffectModel::addEffects(Operation *op, EffectSummary &summary) {
  bool grew = false;
  for (Effect &effect : getEffects(op)) {
    if (isAccess(effect)) {
      Origin origin = getOrigin(effect.memory);
      for (unsigned position : origin.arguments.set_bits())
        grew |=
            keepWorse(effect.kind == Kind::Read    ? summary.reads[position]
                      : effect.kind == Kind::Write ? summary.writes[position]
                                                   : summary.other,
                      effect);
      effect.purity = getOutsidePurity(effect, origin);
    }
    grew |= keepWorse(summary.other, effect);
  }
  return grew;
}

void dyn::walkBody(FunctionOpInterface function,
                   function_ref<void(Operation *)> visit) {
  function.getFunctionBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<FunctionOpInterface>(op))
      return WalkResult::skip();
    visit(op);
    return WalkResult::advance();
  });
}

bool EffectModel::addBody(FunctionOpInterface function,
                          EffectSummary &summary) {
  bool grew = false;
  walkBody(function, [&](Operation *op) { grew |= addEffects(op, summary); });

  for (Block &block : function.getFunctionBody()) {
    if (block.empty() || block.back().getNumSuccessors() > 0 ||
        block.back().getNumOperands() != summary.results.size())
      continue;
    // Results that share an allocation must not pass for distinct ones.
    DenseSet<Value> returned;
    for (auto [value, result] :
         llvm::zip_equal(block.back().getOperands(), summary.results)) {
      SmallVector<Value> allocations;
      Origin origin = getOrigin(value, allocations);
      for (Value allocation : allocations)
        origin.isUnknown |= !returned.insert(allocation).second;
      grew |= result.join(origin);
    }
  }
  return grew;
}
