//===- GrowState.cpp ------------------------------------------------------===//
//
// Appends in place to inputs that a model returns, grown by concatenation.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Dyn/Folding.h"
#include "DynTensor/Dialect/Dyn/SizeEmitter.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "DynTensor/Transforms/Passes.h"
#include "Lineage.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_GROWSTATEPASS
#include "DynTensor/Transforms/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static bool calls(Operation *op, StringRef callee) {
  auto call = dyn_cast<dynrt::CallOp>(op);
  return call && call.getCallee() == callee;
}

static bool isOutput(Operation *op) { return calls(op, "output_tensor"); }

/// Returns true if only branches stand between `op` and its function. Loops
/// hold what they grow in a form of their own.
static bool isOutsideLoops(Operation *op) {
  Operation *parent = op->getParentOp();
  while (isa<scf::IfOp, scf::IndexSwitchOp>(parent))
    parent = parent->getParentOp();
  return !isa<LoopLikeOpInterface>(op) && isa<func::FuncOp>(parent);
}

/// The next step of a stream may append to whatever the model returns.
static bool isReturned(ConcatOp, const Lineage &later) {
  return llvm::any_of(later.values, [](Value value) {
    return llvm::any_of(value.getUsers(), isOutput);
  });
}

/// Returns true for an op that becomes kernels, which read through a view.
static bool readsThroughView(Operation *op) {
  return isa<ShapeOpInterface, linalg::LinalgOp, tensor::DimOp>(op) &&
         !isa<ArraySplitOp, ArrayUnstackOp, DetOp, DFTOp, DynamicReshapeOp,
              DynamicTopKOp, ExtendOp, NMSOp, NonZeroOp, ReshapeOp, ScanOp,
              ScatterElementsOp, ScatterNDOp, TopKOp, UniqueOp>(op);
}

namespace {
/// A tensor of which only the first `length` places on `axis` count.
struct Store {
  Value tensor;
  int64_t axis;
  Value length;
};

/// What is known of a value that is to live in a store.
struct Growth {
  int64_t axis;
  /// The position of the input that it stems from.
  Value input;
};

/// Replaces each growing value by the view of a store, in the order of the
/// program. An op that passes such a view on then takes the store instead.
class StoreBuilder {
public:
  explicit StoreBuilder(Operation *root)
      : builder(root->getLoc(), root->getContext()) {}

  void addGrowthOf(dynrt::CallOp input);
  /// The ops in the regions of `op` must have been rewritten.
  void rewrite(Operation *op);
  /// Leaves the views to those users that need no copy of them.
  void resolveViews();

private:
  Value getIndex(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  Store getStore(Value tensor, int64_t axis);
  void replaceByView(Value tensor, Store store);
  /// Builds the checks of `op`, and returns the sizes of its result.
  SmallVector<Value> buildChecks(Operation *op);
  Value buildShaped(Value tensor, Type type, ValueRange sizes) {
    return dynrt::ViewOp::create(builder, type, tensor, getIndex(0), sizes);
  }
  Value buildDense(Store store);

  Store buildInput(dynrt::CallOp input, Growth growth);
  Store buildAppends(ConcatOp concat, Growth growth);
  Store buildSelect(arith::SelectOp select, Growth growth);
  Store buildCast(Operation *op, Growth growth);
  void rewriteBranch(Operation *branch);

  ImplicitLocOpBuilder builder;
  DenseMap<Value, Growth> growths;
  llvm::MapVector<Value, Store> views;
};
} // namespace

void StoreBuilder::addGrowthOf(dynrt::CallOp input) {
  auto type = cast<RankedTensorType>(input.getType(0));
  for (int64_t axis : llvm::seq(type.getRank())) {
    if (!type.isDynamicDim(axis))
      continue;
    Lineage lineage = Lineage::findGrowth(input.getResult(0), axis,
                                          {isOutsideLoops, isReturned});
    if (lineage.concats.empty())
      continue;
    for (Value value : lineage.values)
      growths.try_emplace(value, Growth{axis, input.getOperand(0)});
    return;
  }
}

/// Any other tensor is a store without room.
Store StoreBuilder::getStore(Value tensor, int64_t axis) {
  auto *view = views.find(tensor);
  if (view != views.end() && view->second.axis == axis)
    return view->second;
  Value length = tensor::DimOp::create(builder, tensor, axis);
  return {view == views.end() ? tensor : buildDense(view->second), axis,
          length};
}

void StoreBuilder::replaceByView(Value tensor, Store store) {
  Value room = arith::SubIOp::create(
      builder, tensor::DimOp::create(builder, store.tensor, store.axis),
      store.length);
  Type type = tensor.getType();
  Value view =
      DynamicSplitOp::create(builder, TypeRange{type, type}, store.tensor,
                             store.axis, ValueRange{store.length, room})
          .getResult(0);
  tensor.replaceAllUsesWith(view);
  views.insert({view, store});
  growths.erase(tensor);
}

SmallVector<Value> StoreBuilder::buildChecks(Operation *op) {
  ShapeContext context(ShapeContext::Scalars::Opaque);
  ShapeInference inference(context);
  // The verifier has run this too.
  (void)inference.run(op);
  SizeEmitter emitter(builder);
  Location loc = op->getLoc();
  for (const auto &[condition, message] : inference.getRequirements()) {
    Value holds = emitter.emit(loc, condition);
    dynrt::CheckOp::create(builder, holds, message.format,
                           emitter.emit(loc, message.sizes));
  }
  return emitter.emit(loc, inference.getResults().front());
}

Value StoreBuilder::buildDense(Store store) {
  auto type = cast<RankedTensorType>(store.tensor.getType());
  auto sizes = llvm::map_to_vector(
      llvm::seq(type.getRank()), [&](int64_t axis) -> Value {
        if (axis == store.axis)
          return store.length;
        return builder.createOrFold<tensor::DimOp>(store.tensor, axis);
      });
  auto dense = dynrt::CallOp::create(
      builder, type, "store_compact",
      ValueRange{store.tensor, getIndex(store.axis), store.length},
      /*consumed=*/1);
  return buildShaped(dense.getResult(0), type, sizes);
}

Store StoreBuilder::buildInput(dynrt::CallOp input, Growth growth) {
  Type type = input.getType(0);
  auto call =
      dynrt::CallOp::create(builder, TypeRange{type, type}, "input_store",
                            ValueRange{growth.input, getIndex(growth.axis)});
  return {call.getResult(0), growth.axis,
          tensor::DimOp::create(builder, call.getResult(1), growth.axis)};
}

Store StoreBuilder::buildAppends(ConcatOp concat, Growth growth) {
  int64_t axis = growth.axis;
  SmallVector<Value> sizes = buildChecks(concat);
  Value finalLength = sizes[axis];
  Store store = getStore(concat.getInputs().front(), axis);
  for (Value rows : concat.getInputs().drop_front()) {
    store.tensor = dynrt::CallOp::create(
                       builder, concat.getType(), "store_append",
                       ValueRange{store.tensor, getIndex(axis), store.length,
                                  rows, finalLength, growth.input},
                       /*consumed=*/1)
                       .getResult(0);
    store.length = arith::AddIOp::create(
        builder, store.length, tensor::DimOp::create(builder, rows, axis));
  }
  sizes[axis] = tensor::DimOp::create(builder, store.tensor, axis);
  return {buildShaped(store.tensor, concat.getType(), sizes), axis,
          finalLength};
}

Store StoreBuilder::buildSelect(arith::SelectOp select, Growth growth) {
  Store onTrue = getStore(select.getTrueValue(), growth.axis);
  Store onFalse = getStore(select.getFalseValue(), growth.axis);
  auto choose = [&](Value first, Value second) {
    return arith::SelectOp::create(builder, select.getCondition(), first,
                                   second);
  };
  return {choose(onTrue.tensor, onFalse.tensor), growth.axis,
          choose(onTrue.length, onFalse.length)};
}

/// `op` passes its operand on, perhaps after a check.
Store StoreBuilder::buildCast(Operation *op, Growth growth) {
  if (isa<RequireOp>(op))
    buildChecks(op);
  Store store = getStore(op->getOperand(0), growth.axis);
  store.tensor =
      castTo(builder, op->getLoc(), store.tensor, op->getResult(0).getType());
  return store;
}

/// Each arm yields stores, and after its other results their lengths.
void StoreBuilder::rewriteBranch(Operation *branch) {
  auto grown =
      llvm::filter_to_vector(branch->getResults(), [&](OpResult result) {
        return growths.contains(result);
      });
  OperationState state(branch->getLoc(), branch->getName(),
                       branch->getOperands(), branch->getResultTypes(),
                       branch->getAttrs());
  state.types.append(grown.size(), builder.getIndexType());
  for (Region &arm : branch->getRegions()) {
    Operation *yield = arm.front().getTerminator();
    builder.setInsertionPoint(yield);
    for (OpResult result : grown) {
      OpOperand &use = yield->getOpOperand(result.getResultNumber());
      Store store = getStore(use.get(), growths.at(result).axis);
      use.set(store.tensor);
      yield->insertOperands(yield->getNumOperands(), store.length);
    }
    state.addRegion()->takeBody(arm);
  }
  builder.setInsertionPoint(branch);
  Operation *longer = builder.OpBuilder::create(state);
  for (auto [result, length] :
       llvm::zip_equal(grown, longer->getResults().take_back(grown.size())))
    replaceByView(result, {longer->getResult(result.getResultNumber()),
                           growths.at(result).axis, length});
  branch->replaceAllUsesWith(longer->getResults().drop_back(grown.size()));
  branch->erase();
}

void StoreBuilder::rewrite(Operation *op) {
  auto grows = [&](Value result) { return growths.contains(result); };
  if (llvm::none_of(op->getResults(), grows))
    return;
  builder.setLoc(op->getLoc());
  if (op->getNumRegions() > 0)
    return rewriteBranch(op);
  builder.setInsertionPoint(op);
  Growth growth = growths.at(op->getResult(0));
  replaceByView(
      op->getResult(0),
      TypeSwitch<Operation *, Store>(op)
          .Case([&](dynrt::CallOp input) { return buildInput(input, growth); })
          .Case([&](ConcatOp concat) { return buildAppends(concat, growth); })
          .Case([&](arith::SelectOp select) {
            return buildSelect(select, growth);
          })
          .Default([&](Operation *) { return buildCast(op, growth); }));
  op->erase();
}

/// Returns the op before which to copy `view` for `user`: in the user's arm of
/// each branch, but outside all other regions.
static Operation *getPlaceOfCopy(Value view, Operation *user) {
  Operation *place = user;
  for (Operation *op = user; op->getParentRegion() != view.getParentRegion();
       op = op->getParentOp())
    if (!isa<scf::IfOp>(op->getParentOp()))
      place = op->getParentOp();
  return place;
}

void StoreBuilder::resolveViews() {
  for (auto [view, store] : views) {
    for (OpOperand &use : llvm::make_early_inc_range(view.getUses())) {
      Operation *user = use.getOwner();
      builder.setLoc(user->getLoc());
      builder.setInsertionPoint(getPlaceOfCopy(view, user));
      if (isOutput(user)) {
        dynrt::CallOp::create(
            builder, TypeRange(), "output_store",
            ValueRange{store.tensor, getIndex(store.axis), store.length},
            /*consumed=*/1);
        user->erase();
      } else if (isa<tensor::ExtractOp>(user)) {
        use.set(store.tensor);
      } else if (!readsThroughView(user)) {
        use.set(buildDense(store));
      }
    }
  }
}

namespace {
struct GrowStatePass final : dyn::impl::GrowStatePassBase<GrowStatePass> {
  void runOnOperation() override {
    getOperation()->walk([](func::FuncOp function) {
      // Among several blocks, a use may come before its value.
      if (!function.getBody().hasOneBlock())
        return;
      StoreBuilder stores(function);
      for (auto call : function.getOps<dynrt::CallOp>())
        if (calls(call, "input_tensor"))
          stores.addGrowthOf(call);
      function.walk([&](Operation *op) { stores.rewrite(op); });
      stores.resolveViews();
    });
  }
};
} // namespace
