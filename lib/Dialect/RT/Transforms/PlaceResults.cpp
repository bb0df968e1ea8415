//===- PlaceResults.cpp ---------------------------------------------------===//
//
// Lets kernels write straight into the array or tensor that they extend, or
// into the caller's memory for an output.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/RT/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_PLACERESULTSPASS
#include "DynTensor/Dialect/RT/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static Value skipCasts(Value value) {
  while (auto cast = value.getDefiningOp<tensor::CastOp>())
    value = cast.getSource();
  return value;
}

/// Returns the first op in the block of `producer` that needs its elements.
static Operation *getFirstReader(Operation *producer) {
  Operation *first = nullptr;
  for (Operation *user : producer->getUsers()) {
    user = producer->getBlock()->findAncestorOpInBlock(*user);
    if (!first || user->isBeforeInBlock(first))
      first = user;
  }
  return first;
}

/// An item that outlives its loop would hold on to the whole array's memory,
/// which could then not be handed to the caller without a copy.
static void detachAfterLoop(Value item) {
  auto loop = dyn_cast<scf::ForOp>(item.getParentBlock()->getParentOp());
  if (!loop)
    return;
  OpBuilder builder(loop.getContext());
  builder.setInsertionPointAfter(loop);
  for (auto [yielded, result] :
       llvm::zip_equal(loop.getYieldedValues(), loop.getResults())) {
    if (skipCasts(yielded) != item || result.use_empty())
      continue;
    auto copy = dynrt::CallOp::create(builder, loop.getLoc(), result.getType(),
                                      "detach", result, /*consumed=*/1);
    result.replaceAllUsesExcept(copy.getResult(0), copy);
  }
}

/// `append` calls `array_append` or `extend`.
static void placeResult(dynrt::CallOp append, DominanceInfo &dominance) {
  Value container = append.getOperand(0);
  auto launch =
      skipCasts(append.getOperand(1)).getDefiningOp<dynrt::LaunchOp>();
  if (!launch || launch.getDestination() ||
      launch->getBlock() != append->getBlock() ||
      !launch->getParentRegion()->hasOneBlock())
    return;
  // An extension relies on the checks before it. An append may move up, unless
  // that leaves the old array in use, which would cost a copy.
  Operation *reader = getFirstReader(launch);
  if (reader != append &&
      (append.getCallee() == "extend" || !container.hasOneUse() ||
       !dominance.properlyDominates(container, reader)))
    return;

  ImplicitLocOpBuilder builder(append.getLoc(), reader);
  Value placeholder = dynrt::PlaceholderOp::create(builder, launch.getType(),
                                                   launch.getSizes());
  auto room = dynrt::CallOp::create(
      builder, TypeRange{append.getType(0), launch.getType()},
      (append.getCallee() + "_blank").str(), ValueRange{container, placeholder},
      /*consumed=*/1);
  launch->moveAfter(room);
  launch.getDestinationMutable().assign(room.getResult(1));
  append.getResult(0).replaceAllUsesWith(room.getResult(0));
  append.erase();
  detachAfterLoop(launch);
}

/// Looks through the ops that keep all elements where they are.
static Value skipReshapes(Value value) {
  value = skipCasts(value);
  auto view = value.getDefiningOp<dynrt::ViewOp>();
  return view && isZeroInteger(view.getOffset())
             ? skipReshapes(view.getSource())
             : value;
}

/// `use` is sure to be the output `index` if its block runs.
static void placeOutput(OpOperand &use, int64_t index) {
  auto result = dyn_cast<OpResult>(skipReshapes(use.get()));
  if (!result || result.getParentBlock() != use.getOwner()->getBlock())
    return;
  if (auto branch = dyn_cast<scf::IfOp>(result.getOwner()))
    for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
      placeOutput(yield->getOpOperand(result.getResultNumber()), index);
  auto launch = dyn_cast<dynrt::LaunchOp>(result.getOwner());
  if (!launch || launch.getDestination())
    return;
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  Value position = arith::ConstantIndexOp::create(builder, index);
  Value placeholder = dynrt::PlaceholderOp::create(builder, launch.getType(),
                                                   launch.getSizes());
  auto blank = dynrt::CallOp::create(builder, launch.getType(), "output_blank",
                                     ValueRange{position, placeholder});
  launch.getDestinationMutable().assign(blank.getResult(0));
}

namespace {
struct PlaceResultsPass final
    : dyn::impl::PlaceResultsPassBase<PlaceResultsPass> {
  void runOnOperation() override {
    SmallVector<dynrt::CallOp> appends;
    getOperation().walk([&](dynrt::CallOp call) {
      if (call.getCallee() == "array_append" || call.getCallee() == "extend")
        appends.push_back(call);
    });
    for (dynrt::CallOp append : appends)
      placeResult(append, getAnalysis<DominanceInfo>());

    // An entry point hands over its outputs in order.
    auto outputs = llvm::filter_to_vector(
        getOperation().getOps<dynrt::CallOp>(), [](dynrt::CallOp call) {
          return call.getCallee().starts_with("output_") && call.getConsumed();
        });
    for (auto [index, output] : llvm::enumerate(outputs))
      if (output.getCallee() == "output_tensor")
        placeOutput(output->getOpOperand(0), static_cast<int64_t>(index));
  }
};
} // namespace
