//===- LimitSelections.cpp ------------------------------------------------===//
//
// Stops NMS and top-k after the last result that is used.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Transforms/Passes.h"
#include "PrefixUses.h"
#include "SizedBuilder.h"
#include "mlir/IR/Dominance.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_LIMITSELECTIONSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// How long a chain of ops is moved to compute a count in time.
static constexpr unsigned kMaxHoistDepth = 8;

namespace {
/// Makes sizes available in front of an op. Ops move only up their own block.
class Hoisting {
public:
  Hoisting(Operation *target, DominanceInfo &dominance)
      : target(target), dominance(dominance) {}

  bool plan(Size size) {
    if (size->value)
      return plan(size->value, kMaxHoistDepth);
    return llvm::all_of(size->operands,
                        [&](Size operand) { return plan(operand); });
  }

  void apply() {
    for (Operation *op : moved)
      op->moveBefore(op->getBlock()->findAncestorOpInBlock(*target));
  }

private:
  bool plan(Value value, unsigned depth) {
    Operation *op = value.getDefiningOp();
    if (dominance.properlyDominates(value, target) || moved.contains(op))
      return true;
    if (!op || op == target || depth == 0 || op->getNumRegions() > 0 ||
        !isPure(op) || !op->getBlock()->findAncestorOpInBlock(*target) ||
        !llvm::all_of(op->getOperands(),
                      [&](Value operand) { return plan(operand, depth - 1); }))
      return false;
    moved.insert(op);
    return true;
  }

  Operation *target;
  DominanceInfo &dominance;
  SetVector<Operation *> moved;
};

class SelectionLimiter {
public:
  SelectionLimiter(Operation *op, DominanceInfo &dominance)
      : op(op), dominance(dominance) {}

  /// Rows are ordered by batch and class. If each class keeps its first `n`, so
  /// does the whole.
  void limit(NMSOp nms) {
    if (Size limit = tighten(shapes.getValue(nms.getLimit()), /*axis=*/0))
      nms.getLimitMutable().assign(SizedBuilder(op, shapes).emit(limit));
  }

  /// Ties go by index, so a smaller `k` gives a prefix of a larger one's
  /// results.
  template <typename OpT>
  void limit(OpT topK) {
    auto axis = static_cast<int64_t>(topK.getAxis());
    Size k = shapes.getValue(topK.getMixedK());
    Size size = shapes.getDim(topK.getInput(), axis);
    Size limit = le(k, size).isFalse() ? Size() : tighten(k, axis);
    if (!limit)
      return;
    SizedBuilder builder(op, shapes);
    Value input = builder.guard(
        topK.getInput(),
        {le(k, size), {"k is {}, but the axis has a size of {}", {k, size}}});
    op->replaceAllUsesWith(DynamicTopKOp::create(builder, op->getResultTypes(),
                                                 input, builder.emit(limit),
                                                 axis, topK.getSmallest()));
    op->erase();
  }

private:
  /// Returns a lower limit on `axis` of the results, and prepares the code
  /// around the op for it. Returns null, having changed nothing, if there is
  /// none.
  Size tighten(Size limit, int64_t axis) {
    PrefixUses uses(shapes);
    for (Value result : op->getResults())
      if (failed(uses.follow(result, axis)))
        return {};
    Size needed;
    for (Size count : uses.getCounts()) {
      if (le(limit, count).isTrue())
        return {};
      count = select(lt(count, 0), kMaxSize, count);
      needed = needed ? max(needed, count) : count;
    }
    Hoisting hoisting(op, dominance);
    if (!needed || le(limit, needed).isTrue() ||
        ge(needed, kMaxSize).isTrue() || !hoisting.plan(needed))
      return {};
    hoisting.apply();
    uses.relaxTypes();
    return min(limit, needed);
  }

  Operation *op;
  DominanceInfo &dominance;
  ShapeContext shapes;
};

struct LimitSelectionsPass final
    : dyn::impl::LimitSelectionsPassBase<LimitSelectionsPass> {
  void runOnOperation() override {
    SmallVector<Operation *> selections;
    getOperation()->walk([&](Operation *op) {
      if (isa<NMSOp, TopKOp, DynamicTopKOp>(op))
        selections.push_back(op);
    });
    auto &dominance = getAnalysis<DominanceInfo>();
    for (Operation *op : selections)
      TypeSwitch<Operation *>(op).Case<NMSOp, TopKOp, DynamicTopKOp>(
          [&](auto selection) {
            SelectionLimiter(op, dominance).limit(selection);
          });
  }
};
} // namespace
