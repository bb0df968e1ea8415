//===- ReserveArrays.cpp --------------------------------------------------===//
//
// Packs the arrays that a loop fills only for them to be joined.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Transforms/Passes.h"
#include "Flow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_RESERVEARRAYSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Collects the later versions of the array that `init` passes to its loop.
/// Succeeds if the loop appends to it, it is joined, and nothing unpacks it.
static LogicalResult matchAppendThenJoin(OpOperand &init,
                                         SetVector<Value> &versions) {
  bool isFilled = false;
  bool isJoined = false;
  versions.insert_range(getReceivers(init));
  for (size_t next = 0; next < versions.size(); ++next) {
    for (OpOperand &use : versions[next].getUses()) {
      Operation *user = use.getOwner();
      SmallVector<Value, 2> receivers = getReceivers(use);
      isFilled |= isa<ArrayAppendOp>(user) && init.getOwner()->isAncestor(user);
      isJoined |= isa<ArrayConcatOp, ArrayStackOp>(user);
      if (isa<ArrayAppendOp, ArrayCastOp>(user))
        receivers.push_back(user->getResult(0));
      else if (receivers.empty() &&
               !isa<ArrayConcatOp, ArrayGatherOp, ArrayReadOp, ArraySizeOp,
                    ArrayStackOp>(user))
        return failure();
      versions.insert_range(receivers);
    }
  }
  return success(isFilled && isJoined);
}

/// Builds the number of items that a loop adds to `init`, or 0 if it is
/// unknown.
static Value buildCount(ImplicitLocOpBuilder &builder, OpOperand &init) {
  auto loop = dyn_cast<scf::ForOp>(init.getOwner());
  std::optional<int64_t> growth =
      loop ? getGrowthPerStep(loop, loop.getTiedLoopResult(&init))
           : std::nullopt;
  if (!growth || !matchPattern(loop.getStep(), m_NonZero()))
    return arith::ConstantIndexOp::create(builder, 0);
  Value steps = builder.createOrFold<arith::CeilDivSIOp>(
      builder.createOrFold<arith::SubIOp>(loop.getUpperBound(),
                                          loop.getLowerBound()),
      loop.getStep());
  steps = getValueOrCreateCastToIndexLike(builder, builder.getLoc(),
                                          builder.getIndexType(), steps);
  return builder.createOrFold<arith::MulIOp>(
      steps, arith::ConstantIndexOp::create(builder, *growth));
}

namespace {
struct ReserveArraysPass final
    : dyn::impl::ReserveArraysPassBase<ReserveArraysPass> {
  void runOnOperation() override {
    DenseSet<Value> packed;
    // The first and outermost loop packs an array for all others.
    getOperation()->walk<WalkOrder::PreOrder>([&](LoopLikeOpInterface loop) {
      for (OpOperand &init : loop.getInitsMutable()) {
        Value array = init.get();
        SetVector<Value> versions;
        if (!isa<ArrayType>(array.getType()) || packed.contains(array) ||
            failed(matchAppendThenJoin(init, versions)))
          continue;
        packed.insert_range(versions);
        if (array.getDefiningOp<ArrayReserveOp>())
          continue;
        ImplicitLocOpBuilder builder(loop.getLoc(), loop.getOperation());
        init.set(ArrayReserveOp::create(builder, array.getType(), array,
                                        buildCount(builder, init)));
      }
    });
  }
};
} // namespace
