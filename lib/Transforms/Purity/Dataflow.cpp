//===- Dataflow.cpp -------------------------------------------------------===//
//
// Forms and dissolves dataflow blocks.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Purity.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "llvm/ADT/DepthFirstIterator.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_FLATTENDATAFLOWPASS
#define GEN_PASS_DEF_FORMDATAFLOWPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static void dissolve(DataflowOp dataflow) {
  IRRewriter rewriter(dataflow);
  Operation *yield = dataflow.getBody()->getTerminator();
  rewriter.inlineBlockBefore(dataflow.getBody(), dataflow);
  rewriter.replaceOp(dataflow, yield->getOperands());
  rewriter.eraseOp(yield);
}

/// Moves consecutive ops into a new block, which yields what is used after it.
static void enclose(ArrayRef<Operation *> run) {
  if (run.empty())
    return;
  auto body = std::make_unique<Block>();
  OpBuilder builder(run.back()->getContext());
  builder.setInsertionPointAfter(run.back());
  for (Operation *op : run)
    op->moveBefore(body.get(), body->end());
  auto isOutside = [block = body.get()](OpOperand &use) {
    return !block->findAncestorOpInBlock(*use.getOwner());
  };
  SmallVector<Value> escaping;
  for (Operation *op : run)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        escaping.push_back(result);

  Location loc = run.front()->getLoc();
  auto dataflow =
      DataflowOp::create(builder, loc, ValueRange(escaping).getTypes());
  for (auto [inner, outer] : llvm::zip_equal(escaping, dataflow.getResults()))
    inner.replaceUsesWithIf(outer, isOutside);
  dataflow.getRegion().push_back(body.release());
  builder.setInsertionPointToEnd(dataflow.getBody());
  YieldOp::create(builder, loc, escaping);
}

/// Below a function's top level, affine ops accept only indices that they can
/// trace, which the result of a block is not.
static bool isAffineOperand(Operation &op) {
  return !op.getParentOp()->hasTrait<mlir::OpTrait::AffineScope>() &&
         llvm::any_of(op.getUsers(), [](Operation *user) {
           return isa_and_present<affine::AffineDialect>(user->getDialect());
         });
}

static void formDataflow(Region &region, PurityAnalysis &analysis) {
  if (region.empty())
    return;
  // In a block that cannot be reached, a value may be used before it is made.
  for (Block *reachable : llvm::depth_first(&region.front())) {
    Block &block = *reachable;
    for (DataflowOp dataflow :
         llvm::make_early_inc_range(block.getOps<DataflowOp>()))
      if (analysis.isPure(dataflow))
        dissolve(dataflow);

    SmallVector<Operation *> run;
    for (Operation &op : block) {
      if (op.hasTrait<mlir::OpTrait::ConstantLike>())
        continue;
      if (!op.mightHaveTrait<mlir::OpTrait::IsTerminator>() &&
          !isAffineOperand(op) && analysis.isPure(&op)) {
        run.push_back(&op);
        continue;
      }
      enclose(std::exchange(run, {}));
      if (isa<scf::ExecuteRegionOp, scf::ForOp, scf::ForallOp, scf::IfOp,
              scf::IndexSwitchOp, scf::ParallelOp, scf::WhileOp>(op))
        for (Region &nested : op.getRegions())
          formDataflow(nested, analysis);
    }
  }
}

namespace {
struct FormDataflowPass final
    : dyn::impl::FormDataflowPassBase<FormDataflowPass> {
  void runOnOperation() override {
    PurityAnalysis analysis(getOperation());
    getOperation().walk([&](FunctionOpInterface function) {
      formDataflow(function.getFunctionBody(), analysis);
    });
  }
};

struct FlattenDataflowPass final
    : dyn::impl::FlattenDataflowPassBase<FlattenDataflowPass> {
  void runOnOperation() override {
    SmallVector<DataflowOp> blocks;
    getOperation().walk(
        [&](DataflowOp dataflow) { blocks.push_back(dataflow); });
    if (blocks.empty())
      return markAllAnalysesPreserved();

    PurityAnalysis analysis(getOperation());
    bool isPure = true;
    for (DataflowOp dataflow : blocks) {
      if (dataflow->getParentOfType<DataflowOp>())
        continue;
      dataflow.walk([&](Operation *op) {
        if (Effect effect = analysis.getWorstEffect(op)) {
          analysis.emitDataflowError(effect);
          isPure = false;
        }
      });
    }
    if (!isPure)
      return signalPassFailure();
    llvm::for_each(blocks, dissolve);
  }
};
} // namespace
