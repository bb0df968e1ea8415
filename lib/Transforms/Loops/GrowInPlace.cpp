//===- GrowInPlace.cpp ----------------------------------------------------===//
//
// Appends in place to tensors that a loop grows by concatenation.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Transforms/Passes.h"
#include "Flow.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_GROWINPLACEPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static RankedTensorType permute(Type type, ArrayRef<int64_t> order) {
  auto tensor = cast<RankedTensorType>(type);
  return tensor.clone(applyPermutation(tensor.getShape(), order));
}

/// Undoes a transpose, rather than adding its inverse.
static Value transpose(OpBuilder &builder, Value tensor,
                       ArrayRef<int64_t> order) {
  if (isIdentityPermutation(order))
    return tensor;
  Location loc = tensor.getLoc();
  Type type = permute(tensor.getType(), order);
  tensor = skipWideningCasts(tensor);
  auto earlier = tensor.getDefiningOp<TransposeOp>();
  if (earlier &&
      llvm::equal(earlier.getPermutation(), invertPermutationVector(order)))
    return castTo(builder, loc, earlier.getInput(), type);
  return castTo(builder, loc,
                TransposeOp::create(builder, loc,
                                    permute(tensor.getType(), order), tensor,
                                    order),
                type);
}

/// Returns the arguments and results of `loop` that `tensor` is passed on to.
static SetVector<Value> getCarriers(Operation *loop, Value tensor) {
  SetVector<Value> carriers;
  auto visit = [&](Value value) {
    for (OpOperand &use : value.getUses())
      if (use.getOwner()->getParentOp() == loop &&
          use.getOwner()->hasTrait<mlir::OpTrait::IsTerminator>())
        carriers.insert_range(getReceivers(use));
  };
  visit(tensor);
  for (Operation *user : tensor.getUsers())
    if (isa<tensor::CastOp>(user) &&
        skipWideningCasts(user->getResult(0)) == tensor)
      visit(user->getResult(0));
  for (size_t next = 0; next < carriers.size(); ++next)
    visit(carriers[next]);
  return carriers;
}

/// Makes `loop` hold its `carriers` with their axes in `order`.
static void reorderCarriers(Operation *loop, const SetVector<Value> &carriers,
                            ArrayRef<int64_t> order) {
  OpBuilder builder(loop);
  for (Value carrier : carriers) {
    Type type = carrier.getType();
    carrier.setType(permute(type, order));
    builder.setInsertionPointAfterValue(carrier);
    auto restored = TransposeOp::create(builder, loop->getLoc(), type, carrier,
                                        invertPermutationVector(order));
    carrier.replaceAllUsesExcept(restored, restored);
  }
  SmallVector<Operation *> senders = {loop};
  for (Region &region : loop->getRegions())
    senders.push_back(region.front().getTerminator());
  for (Operation *sender : senders) {
    builder.setInsertionPoint(sender);
    for (OpOperand &use : sender->getOpOperands())
      if (llvm::any_of(getReceivers(use), [&](Value receiver) {
            return carriers.contains(receiver);
          }))
        use.set(transpose(builder, use.get(), order));
  }
}

/// Builds `concat` from extensions of its first input, with axes in `order`.
static void replaceByExtensions(ConcatOp concat, ArrayRef<int64_t> order) {
  OpBuilder builder(concat);
  Value grown = transpose(builder, concat.getInputs().front(), order);
  for (Value rows : concat.getInputs().drop_front())
    grown = ExtendOp::create(builder, concat.getLoc(),
                             permute(concat.getType(), order), grown,
                             transpose(builder, rows, order));
  for (Operation *user : llvm::make_early_inc_range(concat->getUsers())) {
    auto reordered = dyn_cast<TransposeOp>(user);
    if (!reordered || reordered.getPermutation() != order)
      continue;
    reordered.replaceAllUsesWith(
        castTo(builder, user->getLoc(), grown, reordered.getType()));
    reordered.erase();
  }
  concat.replaceAllUsesWith(
      transpose(builder, grown, invertPermutationVector(order)));
  concat.erase();
}

static void growInPlace(ConcatOp concat) {
  Operation *loop = concat->getParentOp();
  auto axis = static_cast<int64_t>(concat.getAxis());
  if (!isa<scf::ForOp, scf::WhileOp>(loop) || concat.getInputs().size() < 2 ||
      !concat.getType().isDynamicDim(axis))
    return;
  SetVector<Value> carriers = getCarriers(loop, concat);
  if (!carriers.contains(concat.getInputs().front()) ||
      !llvm::all_of(carriers, [](Value carrier) {
        return isa<RankedTensorType>(carrier.getType());
      }))
    return;

  SmallVector<int64_t> order =
      computePermutationVector(concat.getType().getRank(), axis, 0);
  if (axis > 0)
    reorderCarriers(loop, carriers, order);
  replaceByExtensions(concat, order);
}

namespace {
struct GrowInPlacePass final : dyn::impl::GrowInPlacePassBase<GrowInPlacePass> {
  void runOnOperation() override {
    SmallVector<ConcatOp> concats;
    getOperation()->walk([&](ConcatOp concat) { concats.push_back(concat); });
    llvm::for_each(concats, growInPlace);
  }
};
} // namespace
