//===- GuardLoops.cpp -----------------------------------------------------===//
//
// Gives loops that change a shape a form that upstream's passes keep right.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Analysis/Dimensions.h"
#include "DynTensor/Dialect/Dyn/DynDialect.h"
#include "DynTensor/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_GUARDLOOPSPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// How many steps a loop with an array runs before it is first copied.
static constexpr int64_t kFirstSteps = 16;

static SmallVector<Value> prepend(Value first, ValueRange rest) {
  SmallVector<Value> values = {first};
  llvm::append_range(values, rest);
  return values;
}

/// Builds a loop that goes on while the first value that it carries is true.
static ValueRange
buildWhileTrue(OpBuilder &builder, Location loc, ValueRange inits,
               function_ref<SmallVector<Value>(OpBuilder &, ValueRange)> step) {
  return scf::WhileOp::create(
             builder, loc, inits.getTypes(), inits,
             [](OpBuilder &before, Location loc, ValueRange carried) {
               scf::ConditionOp::create(before, loc, carried.front(), carried);
             },
             [&](OpBuilder &after, Location loc, ValueRange carried) {
               scf::YieldOp::create(after, loc, step(after, carried));
             })
      .getResults();
}

static void hideInits(scf::ForOp loop) {
  IRRewriter rewriter(loop);
  rewriter.setInsertionPointAfter(loop);
  Location loc = loop.getLoc();
  Value yes = arith::ConstantIntOp::create(rewriter, loc, 1, 1);
  Value no = arith::ConstantIntOp::create(rewriter, loc, 0, 1);
  ValueRange results = buildWhileTrue(
      rewriter, loc, prepend(yes, loop.getInitArgs()),
      [&](OpBuilder &builder, ValueRange carried) {
        loop->moveBefore(builder.getBlock(), builder.getBlock()->end());
        loop.getInitArgsMutable().assign(carried.drop_front());
        return prepend(no, loop.getResults());
      });
  Operation *yield = loop->getBlock()->getTerminator();
  for (auto [inner, outer] :
       llvm::zip_equal(loop.getResults(), results.drop_front()))
    inner.replaceAllUsesExcept(outer, yield);
}

/// Returns whether `loop` goes on with `carried`, and then what it passes on.
static SmallVector<Value> buildTest(OpBuilder &builder, scf::WhileOp loop,
                                    ValueRange carried) {
  IRMapping mapping;
  mapping.map(loop.getBeforeArguments(), carried);
  for (Operation &op : loop.getBeforeBody()->without_terminator())
    builder.clone(op, mapping);
  return llvm::map_to_vector(
      loop.getConditionOp()->getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

/// Moves the body of `loop` into a branch that does nothing once it has ended.
static ValueRange buildStep(OpBuilder &builder, scf::WhileOp loop,
                            ValueRange state) {
  auto goOn = [&](OpBuilder &arm, Location loc) {
    IRRewriter rewriter(arm);
    scf::YieldOp yield = loop.getYieldOp();
    rewriter.mergeBlocks(loop.getAfterBody(), arm.getBlock(),
                         state.drop_front());
    scf::YieldOp::create(arm, loc, buildTest(arm, loop, yield.getOperands()));
    yield.erase();
  };
  auto idle = [&](OpBuilder &arm, Location loc) {
    scf::YieldOp::create(arm, loc, state);
  };
  return scf::IfOp::create(builder, loop.getLoc(), state.front(), goOn, idle)
      .getResults();
}

static void runInDoublingChunks(scf::WhileOp loop) {
  IRRewriter rewriter(loop);
  Location loc = loop.getLoc();
  Value zero = arith::ConstantIndexOp::create(rewriter, loc, 0);
  Value one = arith::ConstantIndexOp::create(rewriter, loc, 1);
  SmallVector<Value> inits = buildTest(rewriter, loop, loop.getInits());
  inits.push_back(arith::ConstantIndexOp::create(rewriter, loc, kFirstSteps));
  ValueRange results = buildWhileTrue(
      rewriter, loc, inits, [&](OpBuilder &builder, ValueRange carried) {
        Value steps = carried.back();
        SmallVector<Value> next =
            scf::ForOp::create(
                builder, loc, zero, steps, one, carried.drop_back(),
                [&](OpBuilder &body, Location, Value, ValueRange state) {
                  scf::YieldOp::create(body, loc, buildStep(body, loop, state));
                })
                .getResults();
        next.push_back(arith::AddIOp::create(builder, loc, steps, steps));
        return next;
      });
  rewriter.replaceOp(loop, results.drop_front().drop_back());
}

static bool carriesArray(Operation *loop) {
  return llvm::any_of(loop->getResultTypes(), llvm::IsaPred<ArrayType>);
}

/// The test is built twice, which must not double the loops in it.
static bool hasPlainTest(scf::WhileOp loop) {
  return llvm::none_of(*loop.getBeforeBody(),
                       [](Operation &op) { return op.getNumRegions() > 0; });
}

/// Only a tensor without a static shape has a shape to change.
static bool isOpen(Value value) {
  auto type = dyn_cast<TensorType>(value.getType());
  return type && !type.hasStaticShape();
}

static DenseSet<Value> findShapeKeepers(func::FuncOp function) {
  DenseSet<Value> keepers;
  ShapeContext context;
  DimensionAnalysis analysis(context, DimensionAnalysis::Checks::Inherited);
  analysis.walk(function, [&](Operation *op) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop)
      return;
    for (auto [init, result] :
         llvm::zip_equal(loop.getInitArgs(), loop.getResults()))
      if (isa<RankedTensorType>(init.getType()) &&
          context.getShape(init) == context.getShape(result))
        keepers.insert(result);
  });
  return keepers;
}

namespace {
struct GuardLoopsPass final : dyn::impl::GuardLoopsPassBase<GuardLoopsPass> {
  void runOnOperation() override {
    DenseSet<Value> keepers;
    getOperation()->walk([&](func::FuncOp function) {
      keepers.insert_range(findShapeKeepers(function));
    });
    SmallVector<scf::ForOp> counted;
    SmallVector<scf::WhileOp> uncounted;
    getOperation()->walk([&](Operation *op) {
      if (auto loop = dyn_cast<scf::WhileOp>(op);
          loop && carriesArray(op) && hasPlainTest(loop))
        uncounted.push_back(loop);
      if (auto loop = dyn_cast<scf::ForOp>(op);
          loop && (carriesArray(op) ||
                   llvm::any_of(op->getResults(), [&](Value result) {
                     return isOpen(result) && !keepers.contains(result);
                   })))
        counted.push_back(loop);
    });
    llvm::for_each(counted, hideInits);
    llvm::for_each(uncounted, runInDoublingChunks);
  }
};
} // namespace
