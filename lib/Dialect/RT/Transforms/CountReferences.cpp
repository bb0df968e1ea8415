//===- CountReferences.cpp ------------------------------------------------===//
//
// Frees each tensor and array after its last use.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/RT/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_COUNTREFERENCESPASS
#include "DynTensor/Dialect/RT/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static bool isCounted(Value value) {
  return isa<TensorType, ArrayType>(value.getType()) &&
         !matchPattern(value, m_Constant()) &&
         !value.getDefiningOp<dynrt::PlaceholderOp>();
}

/// Returns true if the user takes a reference, rather than borrowing one.
static bool consumes(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto call = dyn_cast<dynrt::CallOp>(user))
    return use.getOperandNumber() < call.getConsumed();
  if (auto launch = dyn_cast<dynrt::LaunchOp>(user))
    return llvm::is_contained(
        llvm::make_pointer_range(launch.getDestinationMutable()), &use);
  return user->hasTrait<mlir::OpTrait::IsTerminator>() ||
         isa<scf::ForOp, scf::WhileOp, dynrt::ViewOp, tensor::CastOp,
             ArrayCastOp>(user);
}

/// Returns an op that passes `value` on in a way that we do not know, if any.
static Operation *findUncountableOp(Value value) {
  Operation *parent = value.getParentBlock()->getParentOp();
  if (isa<BlockArgument>(value) &&
      !isa<func::FuncOp, scf::ForOp, scf::WhileOp>(parent))
    return parent;
  // No release could follow a use inside the last op of a block.
  for (Operation *user : value.getUsers())
    for (Operation *op = user; op && op != parent; op = op->getParentOp())
      if (!op->getNextNode() &&
          (op != user || !op->hasTrait<mlir::OpTrait::IsTerminator>()))
        return op->getParentOp();
  return nullptr;
}

namespace {
/// Plans all retains and releases before inserting any, since insertion would
/// invalidate the order of ops that planning depends on.
class ReferencePlan {
public:
  void addBorrowed(Value value) {
    for (OpOperand &use : value.getUses())
      retainIfConsumed(use);
  }

  void addOwned(Value value) {
    auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
    // The result of a select is one of its operands, which it only borrows.
    if (auto select = value.getDefiningOp<arith::SelectOp>())
      retains.push_back({value, select->getNextNode()});
    addOwned(value, *value.getParentBlock(), uses);
  }

  void apply(OpBuilder &builder) {
    for (auto [value, next] : retains) {
      builder.setInsertionPoint(next);
      dynrt::RetainOp::create(builder, value.getLoc(), value);
    }
    for (auto [value, next] : releases) {
      builder.setInsertionPoint(next);
      dynrt::ReleaseOp::create(builder, value.getLoc(), value);
    }
  }

private:
  void retainIfConsumed(OpOperand &use) {
    if (consumes(use))
      retains.push_back({use.get(), use.getOwner()});
  }

  /// `block` holds one reference to `value`, and all of `uses`.
  void addOwned(Value value, Block &block, ArrayRef<OpOperand *> uses) {
    auto getAncestor = [&](OpOperand *use) {
      return block.findAncestorOpInBlock(*use->getOwner());
    };
    Operation *last =
        value.getParentBlock() == &block ? value.getDefiningOp() : nullptr;
    for (Operation *user : llvm::map_range(uses, getAncestor))
      if (!last || last->isBeforeInBlock(user))
        last = user;

    SmallVector<OpOperand *> lastUses;
    for (OpOperand *use : uses) {
      if (getAncestor(use) == last)
        lastUses.push_back(use);
      else
        retainIfConsumed(*use);
    }

    // Each branch inherits the reference, so it too can update in place.
    auto branch = dyn_cast_if_present<scf::IfOp>(last);
    if (branch && branch.elseBlock() && !lastUses.empty()) {
      for (Block *arm : {branch.thenBlock(), branch.elseBlock()})
        addOwned(value, *arm,
                 llvm::filter_to_vector(lastUses, [&](OpOperand *use) {
                   return arm->findAncestorOpInBlock(*use->getOwner());
                 }));
      return;
    }

    bool handsOver =
        !lastUses.empty() && llvm::all_of(lastUses, [&](OpOperand *use) {
          return use->getOwner() == last && consumes(*use);
        });
    for (OpOperand *use : ArrayRef(lastUses).drop_front(handsOver))
      retainIfConsumed(*use);
    if (!handsOver)
      releases.push_back({value, last ? last->getNextNode() : &block.front()});
  }

  /// A value, and the op before which to act on it.
  using Action = std::pair<Value, Operation *>;
  SmallVector<Action> retains;
  SmallVector<Action> releases;
};

struct CountReferencesPass final
    : dyn::impl::CountReferencesPassBase<CountReferencesPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    ReferencePlan plan;
    WalkResult walk = function.walk([&](Block *block) -> WalkResult {
      SmallVector<Value> values(block->getArguments());
      for (Operation &op : *block)
        llvm::append_range(values, op.getResults());
      for (Value value : llvm::make_filter_range(values, isCounted)) {
        if (!block->getParent()->hasOneBlock())
          return block->getParentOp()->emitOpError(
              "has tensors in a region of several blocks; use scf for control "
              "flow");
        if (Operation *op = findUncountableOp(value))
          return op->emitOpError("cannot pass tensors or arrays through its "
                                 "regions; use scf.for, scf.while or scf.if");
        if (isa<BlockArgument>(value) && block->getParentOp() == function)
          plan.addBorrowed(value);
        else
          plan.addOwned(value);
      }
      return WalkResult::advance();
    });
    if (walk.wasInterrupted())
      return signalPassFailure();
    OpBuilder builder(&getContext());
    plan.apply(builder);
  }
};
} // namespace
