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

#include "mlir/Dialect/Arith/IR/Arith.h"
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

namespace {
/// Where a tensor goes within a nest of loops, unchanged but for appended rows.
struct Lineage {
  /// Follows the result of `start`, through the concats that `passes` accepts.
  Lineage(Operation *nest, ConcatOp start,
          function_ref<bool(ConcatOp)> passes) {
    values.insert(start);
    // Visiting a value may add more.
    size_t next = 0;
    while (next < values.size())
      for (OpOperand &use : values[next++].getUses())
        if (nest->isAncestor(use.getOwner()))
          follow(use, passes);
  }

  void follow(OpOperand &use, function_ref<bool(ConcatOp)> passes) {
    Operation *user = use.getOwner();
    if (auto concat = dyn_cast<ConcatOp>(user)) {
      if (use.getOperandNumber() == 0 && passes(concat)) {
        concats.insert(concat);
        values.insert(concat);
      }
      return;
    }
    if (auto cast = dyn_cast<tensor::CastOp>(user)) {
      if (cast.getType().hasRank() && skipWideningCasts(cast) != cast)
        values.insert(cast);
      return;
    }
    // Such a select mixes elements, rather than passing a tensor on.
    if (auto select = dyn_cast<arith::SelectOp>(user);
        select && isa<TensorType>(select.getCondition().getType()))
      return;
    SmallVector<Value, 2> receivers = getReceivers(use);
    carriers.insert_range(receivers);
    values.insert_range(receivers);
  }

  SetVector<Value> values;
  /// The values that are arguments or results of loops and branches.
  SetVector<Value> carriers;
  SetVector<ConcatOp> concats;
};
} // namespace

static Operation *getOutermostLoop(Operation *op) {
  Operation *outermost = nullptr;
  while ((op = op->getParentOp()))
    if (isa<scf::ForOp, scf::WhileOp>(op))
      outermost = op;
  return outermost;
}

/// Returns the lineage of `concat` if a later step appends to its result, with
/// only those concats of which that is true too.
static std::optional<Lineage> findGrowth(ConcatOp concat) {
  Operation *nest = getOutermostLoop(concat);
  auto appends = [axis = concat.getAxis()](ConcatOp other) {
    return other.getAxis() == axis && other.getInputs().size() > 1 &&
           other.getType().isDynamicDim(static_cast<unsigned>(axis));
  };
  // Any other append would take the room that the growing tensor needs next.
  auto grows = [&](ConcatOp other) {
    return appends(other) &&
           Lineage(nest, other, appends).concats.contains(other);
  };
  if (!nest || !grows(concat))
    return std::nullopt;
  return Lineage(nest, concat, grows);
}

static void growInPlace(const Lineage &lineage) {
  ConcatOp first = lineage.concats.front();
  Location loc = first.getLoc();
  auto axis = static_cast<int64_t>(first.getAxis());
  SmallVector<int64_t> order =
      computePermutationVector(first.getType().getRank(), axis, 0);
  if (axis > 0)
    convertCarriers(
        lineage.carriers,
        [&](OpBuilder &builder, Value sent) {
          return transpose(builder, sent, order);
        },
        [&](OpBuilder &builder, Value carrier) {
          Type type = carrier.getType();
          carrier.setType(permute(type, order));
          return TransposeOp::create(builder, loc, type, carrier,
                                     invertPermutationVector(order));
        });
  for (ConcatOp concat : lineage.concats)
    replaceByExtensions(concat, order);
}

namespace {
struct GrowInPlacePass final : dyn::impl::GrowInPlacePassBase<GrowInPlacePass> {
  void runOnOperation() override {
    SmallVector<ConcatOp> concats;
    getOperation()->walk([&](ConcatOp concat) { concats.push_back(concat); });
    DenseSet<Operation *> replaced;
    for (ConcatOp concat : concats) {
      if (replaced.contains(concat))
        continue;
      if (std::optional<Lineage> lineage = findGrowth(concat)) {
        replaced.insert_range(lineage->concats);
        growInPlace(*lineage);
      }
    }
  }
};
} // namespace
