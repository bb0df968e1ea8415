//===- Purity.cpp ---------------------------------------------------------===//
//
// Infers the effects of functions over the call graph.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Purity.h"

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "llvm/ADT/SCCIterator.h"

using namespace mlir;
using namespace mlir::dyn;

//===----------------------------------------------------------------------===//
// Failure and termination
//===----------------------------------------------------------------------===//

bool dyn::isSignedDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::CeilDivSIOp, arith::FloorDivSIOp,
             arith::RemSIOp, index::DivSOp, index::CeilDivSOp,
             index::FloorDivSOp, index::RemSOp, LLVM::SDivOp, LLVM::SRemOp>(op);
}

bool dyn::isDivision(Operation *op) {
  return isSignedDivision(op) ||
         isa<arith::DivUIOp, arith::CeilDivUIOp, arith::RemUIOp, index::DivUOp,
             index::CeilDivUOp, index::RemUOp, LLVM::UDivOp, LLVM::URemOp>(op);
}

static bool mayDivideByZero(AffineExpr root) {
  auto visit = [](AffineExpr expr) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
    if (!binary || expr.getKind() == AffineExprKind::Add ||
        expr.getKind() == AffineExprKind::Mul)
      return WalkResult::advance();
    auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
    return WalkResult(success(divisor && divisor.getValue() > 0));
  };
  return root.walk(visit).wasInterrupted();
}

static bool mayTrapInAffineOp(Operation *op) {
  if (auto split = dyn_cast<affine::AffineDelinearizeIndexOp>(op))
    return !split.getDynamicBasis().empty();
  bool traps = false;
  op->getAttrDictionary().walk(
      [&](AffineMapAttr map) {
        traps |= llvm::any_of(map.getValue().getResults(), mayDivideByZero);
      },
      [&](IntegerSetAttr set) {
        traps |= llvm::any_of(set.getValue().getConstraints(), mayDivideByZero);
      });
  return traps;
}

bool dyn::mayTrap(Operation *op) {
  if (isa_and_present<affine::AffineDialect>(op->getDialect()))
    return mayTrapInAffineOp(op);
  bool isPower = isa<math::IPowIOp>(op);
  if (!isPower && !isDivision(op))
    return false;
  APInt rhs;
  if (!matchPattern(op->getOperand(1), m_ConstantInt(&rhs)))
    return true;
  // A negative power divides by its base.
  return isPower ? rhs.isNegative() : rhs.isZero() || rhs.isAllOnes();
}

static bool hasDynamicShape(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor && !tensor.hasStaticShape();
}

static bool isInBounds(ValueRange indices, ArrayRef<int64_t> shape) {
  return llvm::all_of_zip(indices, shape, [](Value index, int64_t size) {
    std::optional<int64_t> constant = getConstantIntValue(index);
    return constant && 0 <= *constant && *constant < size;
  });
}

/// Returns true for the ops that upstream speculates although they can fail.
static bool hasPrecondition(Operation *op) {
  if (mayTrap(op))
    return true;
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return !isInBounds(extract.getIndices(),
                       extract.getTensor().getType().getShape());
  if (auto cast = dyn_cast<tensor::CastOp>(op))
    return !tensor::preservesStaticInformation(cast.getType(),
                                               cast.getSource().getType());
  // A static shape says nothing of the sizes or indices that a tensor holds.
  if (isa<tensor::GatherOp, tensor::ReshapeOp, tensor::ScatterOp,
          memref::CastOp, memref::SubViewOp>(op))
    return true;
  if (isa<tensor::ConcatOp, tensor::EmptyOp, tensor::ExpandShapeOp,
          tensor::ExtractSliceOp, tensor::GenerateOp, tensor::InsertOp,
          tensor::InsertSliceOp, tensor::PadOp, tensor::SplatOp>(op))
    return llvm::any_of(op->getOperandTypes(), [](Type type) {
      return type.isIndex() || hasDynamicShape(type);
    });
  // The sizes of two tensors may differ.
  if (isa<linalg::LinalgOp>(op) || op->hasTrait<mlir::OpTrait::Elementwise>())
    return llvm::any_of(op->getOperandTypes(), hasDynamicShape) &&
           !llvm::all_equal(op->getOperands());
  return false;
}

static bool hasCycle(Region &region) {
  if (region.empty())
    return false;
  for (auto component = llvm::scc_begin(&region); !component.isAtEnd();
       ++component)
    if (component.hasCycle())
      return true;
  return false;
}

bool dyn::mayNotReturn(Operation *op) {
  auto speculation = dyn_cast<ConditionallySpeculatable>(op);
  return !speculation ||
         speculation.getSpeculatability() == Speculation::NotSpeculatable ||
         hasPrecondition(op) || llvm::any_of(op->getRegions(), hasCycle);
}

bool PurityAnalysis::alwaysReturns(Operation *call) {
  FunctionOpInterface callee = getCallee(call);
  return callee && !isa<CallKernelOp>(call) && getNode(callee).alwaysReturns;
}

bool PurityAnalysis::bodyAlwaysReturns(FunctionOpInterface function) {
  bool returns = !function.isExternal() && !isReplaceable(function) &&
                 !hasCycle(function.getFunctionBody());
  walkBody(function, [&](Operation *op) {
    returns = returns && (isCall(op) ? alwaysReturns(op) : !mayNotReturn(op));
  });
  return returns;
}

//===----------------------------------------------------------------------===//
// Effects
//===----------------------------------------------------------------------===//

PurityAnalysis::Node::Node(FunctionOpInterface function)
    : function(function), body(function),
      summary(applyDeclarations(function, body)) {}

PurityAnalysis::PurityAnalysis(Operation *root, bool assertsAreChecks)
    : EffectModel(symbolTables, assertsAreChecks) {
  root->walk([&](FunctionOpInterface function) {
    nodesByOp[function] = &nodes.emplace_back(function);
  });
  for (Node &caller : nodes) {
    walkBody(caller.function, [&](Operation *op) {
      if (FunctionOpInterface callee = getCallee(op)) {
        getNode(callee).calls.emplace_back(&caller, op);
        ++caller.calleeCount;
      }
    });
  }

  // What the sort leaves out can reach a recursion, which may never end.
  std::vector<Node *> order = sortCalleesFirst();
  for (Node *node : order)
    node->alwaysReturns = bodyAlwaysReturns(node->function);
  for (Node &node : nodes)
    if (node.calleeCount > 0)
      order.push_back(&node);
  propagateEffects(std::move(order));
  findFunctionsToKeep();
}

/// Leaves in each node the count of its calls to nodes that are not sorted.
std::vector<PurityAnalysis::Node *> PurityAnalysis::sortCalleesFirst() {
  std::vector<Node *> order;
  for (Node &node : nodes)
    if (node.calleeCount == 0)
      order.push_back(&node);
  for (size_t next = 0; next < order.size(); ++next)
    for (Node *caller : llvm::make_first_range(order[next]->calls))
      if (--caller->calleeCount == 0)
        order.push_back(caller);
  return order;
}

/// Summaries start empty and only grow, each a bounded number of times. When
/// one does, only the calls of its function are visited again. The bodies that
/// hold them are too only if the calls return memory of a new origin.
void PurityAnalysis::propagateEffects(std::vector<Node *> round) {
  SetVector<Node *> grown;
  SetVector<Node *, std::vector<Node *>> nextRound;
  auto publish = [&](Node *node) {
    EffectSummary old = std::exchange(
        node->summary, applyDeclarations(node->function, node->body));
    // Outside recursions, each caller is visited after its callees anyway.
    if (node->calleeCount == 0)
      return;
    grown.insert(node);
    for (auto [before, after] :
         llvm::zip_equal(old.results, node->summary.results))
      if (before.join(after))
        nextRound.insert_range(llvm::make_first_range(node->calls));
  };
  for (; !round.empty(); round = nextRound.takeVector()) {
    for (Node *node : round)
      if (addBody(node->function, node->body))
        publish(node);
    while (!grown.empty())
      for (auto [caller, call] : grown.pop_back_val()->calls)
        if (addEffects(call, caller->body))
          publish(caller);
  }
}

static bool passesMemory(Operation *call) {
  return llvm::any_of(getCallArguments(call).getTypes(), mayBeReference);
}

/// Marks the functions that reach an assertion, and those that reach an
/// override which is passed memory.
void PurityAnalysis::findFunctionsToKeep() {
  auto spread = [&](bool Node::*flag,
                    function_ref<bool(Operation *)> passesOn) {
    SmallVector<Node *> pending;
    for (Node &node : nodes)
      if (node.*flag)
        pending.push_back(&node);
    while (!pending.empty())
      for (auto [caller, call] : pending.pop_back_val()->calls)
        if (passesOn(call) && !std::exchange(caller->*flag, true))
          pending.push_back(caller);
  };
  for (Node &node : nodes) {
    node.hidesAccesses = node.function->hasAttr(kForcePureAttrName);
    walkBody(node.function, [&](Operation *op) {
      node.asserts |= isa<AssertOp>(op);
      node.hidesAccesses |=
          isCall(op) && op->hasAttr(kForcePureAttrName) && passesMemory(op);
    });
  }
  spread(&Node::hidesAccesses, passesMemory);
  spread(&Node::asserts, [&](Operation *call) { return !isForced(call); });
}

bool PurityAnalysis::isForced(Operation *call) {
  FunctionOpInterface callee = getCallee(call);
  return call->hasAttr(kForcePureAttrName) ||
         (callee && callee->hasAttr(kForcePureAttrName));
}

bool PurityAnalysis::mustStay(Operation *call) {
  if (isForced(call))
    return passesMemory(call);
  FunctionOpInterface callee = getCallee(call);
  return callee && (getNode(callee).asserts ||
                    (getNode(callee).hidesAccesses && passesMemory(call)));
}

const EffectSummary &PurityAnalysis::getSummary(FunctionOpInterface function) {
  return getNode(function).summary;
}

const EffectSummary &
PurityAnalysis::getBodySummary(FunctionOpInterface function) {
  return getNode(function).body;
}

bool PurityAnalysis::isPure(Operation *op) {
  return !op->walk([&](Operation *nested) {
              return getWorstEffect(nested) ? WalkResult::interrupt()
                                            : WalkResult::advance();
            }).wasInterrupted();
}
