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
#include "Lineage.h"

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
  if (!nest || !concat.getType().isDynamicDim(concat.getAxis()))
    return std::nullopt;
  // A check would have to be made on the transposed tensor.
  auto admits = [&](Operation *user) {
    auto cast = dyn_cast<tensor::CastOp>(user);
    return nest->isAncestor(user) && !isa<RequireOp>(user) &&
           (!cast || skipWideningCasts(cast) != cast);
  };
  auto recurs = [](ConcatOp other, const Lineage &later) {
    return later.concats.contains(other);
  };
  Lineage lineage =
      Lineage::findGrowth(concat, concat.getAxis(), {admits, recurs});
  if (!recurs(concat, lineage))
    return std::nullopt;
  return lineage;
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
