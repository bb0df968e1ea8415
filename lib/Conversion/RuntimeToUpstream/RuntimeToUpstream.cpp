//===- RuntimeToUpstream.cpp ----------------------------------------------===//
//
// Lowers what dyn-convert-to-linalg leaves to upstream's dialects.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Conversion/Passes.h"
#include "DynTensor/Dialect/Dyn/DynOps.h"
#include "DynTensor/Dialect/Dyn/Folding.h"
#include "Expansions.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_CONVERTRUNTIMETOUPSTREAMPASS
#include "DynTensor/Conversion/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;
using Values = LoopBuilder::Values;

int64_t RuntimeCall::getConstant(unsigned position) const {
  return *getConstantIntValue((*this)[position]);
}

//===----------------------------------------------------------------------===//
// Tensors of unknown rank, which the runtime keeps in arrays of one item
//===----------------------------------------------------------------------===//

static Values expandBox(LoopBuilder &, const RuntimeCall &call) {
  return {call[1]};
}

static Values expandUnbox(LoopBuilder &builder, const RuntimeCall &call) {
  int64_t rank = call.getResultType().getRank();
  builder.require(builder.isEqual(tensor::RankOp::create(builder, call[0]),
                                  builder.getIndex(rank)),
                  "needs a tensor of rank " + std::to_string(rank));
  return {call[0]};
}

static Values expandRank(LoopBuilder &builder, const RuntimeCall &call) {
  return {tensor::RankOp::create(builder, call[0])};
}

static Values expandDim(LoopBuilder &builder, const RuntimeCall &call) {
  builder.require(builder.compare(LoopBuilder::Relation::ult, call[1],
                                  tensor::RankOp::create(builder, call[0])),
                  "an axis is out of range for its tensor's rank");
  return {tensor::DimOp::create(builder, call[0], call[1])};
}

//===----------------------------------------------------------------------===//
// Calls, views and constants
//===----------------------------------------------------------------------===//

/// Returns null for a call on an array, and for one that has no expansion.
static Expansion *findExpansion(dynrt::CallOp call) {
  auto isUnranked = llvm::IsaPred<UnrankedTensorType>;
  return llvm::StringSwitch<Expansion *>(call.getCallee())
      .Case("array_append", llvm::any_of(call.getResultTypes(), isUnranked)
                                ? expandBox
                                : nullptr)
      .Case("array_read", llvm::any_of(call.getOperandTypes(), isUnranked)
                              ? expandUnbox
                              : nullptr)
      .Case("det", expandDeterminant)
      .Case("dim_boxed", expandDim)
      .Case("extend", expandExtend)
      .Case("find_offender", expandFindOffender)
      .Case("nms", expandNMS)
      .Case("nonzero", expandNonZero)
      .Case("rank_boxed", expandRank)
      .Case("scan", expandScan)
      .Cases({"scatter", "scatter_combine"}, expandScatter)
      .Case("topk", expandTopK)
      .Case("unique", expandUnique)
      .Default(nullptr);
}

static void replace(Operation *op, function_ref<Values(LoopBuilder &)> build) {
  LoopBuilder builder(op->getLoc(), OpBuilder(op));
  for (auto [result, value] : llvm::zip_equal(op->getResults(), build(builder)))
    result.replaceAllUsesWith(
        castTo(builder, op->getLoc(), value, result.getType()));
  op->erase();
}

/// A view from the start on is a reshape, and so has all elements.
static Values expandView(LoopBuilder &builder, dynrt::ViewOp view) {
  Value source = view.getSource();
  if (!isZeroInteger(view.getOffset()))
    source = builder.slice(builder.flatten(source), 0, view.getOffset(),
                           builder.multiply(view.getSizes()));
  return {builder.reshape(source, view.getSizes())};
}

/// Checks of sizes use this op on `i64`, which not every tool can lower. The
/// product is summed from those of the operands' halves.
static Values expandWideProduct(LoopBuilder &builder, Value lhs, Value rhs) {
  Value width = arith::ConstantIntOp::create(builder, 32, 64);
  Value mask = arith::ConstantIntOp::create(builder, UINT32_MAX, 64);
  auto getHigh = [&](Value word) {
    return builder.make<arith::ShRSIOp>(word, width);
  };
  Value lhsLow = builder.both(lhs, mask);
  Value lhsHigh = getHigh(lhs);
  Value rhsLow = builder.both(rhs, mask);
  Value rhsHigh = getHigh(rhs);
  Value carry =
      builder.make<arith::ShRUIOp>(builder.multiply(lhsLow, rhsLow), width);
  Value first = builder.add(builder.multiply(lhsHigh, rhsLow), carry);
  Value second = builder.multiply(lhsLow, rhsHigh);
  second = builder.add(second, builder.both(first, mask));
  Value high = builder.multiply(lhsHigh, rhsHigh);
  for (Value middle : {first, second})
    high = builder.add(high, getHigh(middle));
  return {builder.multiply(lhs, rhs), high};
}

static LogicalResult expandOps(ModuleOp module) {
  SmallVector<RuntimeCall> calls;
  module.walk([&](dynrt::CallOp call) {
    if (findExpansion(call))
      calls.push_back(
          {call, getElementTypeOrSelf(call.getOperand(0)).isUnsignedInteger()});
  });
  if (failed(dropSignedness(module)))
    return failure();
  for (const RuntimeCall &call : calls)
    replace(call.op, [&](LoopBuilder &builder) {
      return findExpansion(call.op)(builder, call);
    });
  module.walk([](Operation *op) {
    if (auto view = dyn_cast<dynrt::ViewOp>(op))
      replace(op,
              [&](LoopBuilder &builder) { return expandView(builder, view); });
    else if (isa<arith::MulSIExtendedOp>(op) &&
             op->getResult(0).getType().isInteger(64))
      replace(op, [&](LoopBuilder &builder) {
        return expandWideProduct(builder, op->getOperand(0), op->getOperand(1));
      });
    else if (auto constant = dyn_cast<ConstantOp>(op))
      replace(op, [&](LoopBuilder &builder) {
        return Values{arith::ConstantOp::create(builder, constant.getValue())};
      });
  });
  // Such as the empty array that a box was made of.
  module.walk([](dynrt::CallOp call) {
    if (call.getCallee() == "array_create" && call->use_empty())
      call.erase();
  });
  return success();
}

//===----------------------------------------------------------------------===//
// Checks, attributes and leftovers
//===----------------------------------------------------------------------===//

/// An assertion's text is fixed, so it has a `?` for each size that is not.
static std::string describeCheck(Location loc, StringRef format,
                                 ValueRange values) {
  std::string text;
  if (auto name = loc->findInstanceOf<NameLoc>())
    text = name.getName().str() + ": ";
  for (Value value : values) {
    auto [head, tail] = format.split("{}");
    std::optional<int64_t> constant = getConstantIntValue(value);
    text += head.str() + (constant ? std::to_string(*constant) : "?");
    format = tail;
  }
  return text + format.str();
}

static void lowerChecks(ModuleOp module, bool keepsChecks) {
  module.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op).Case<dynrt::CheckOp, AssertOp>([&](auto check) {
      OpBuilder builder(op);
      if (keepsChecks)
        cf::AssertOp::create(
            builder, op->getLoc(), check.getCondition(),
            describeCheck(op->getLoc(), check.getMessage(), check.getValues()));
      op->erase();
    });
  });
}

/// Takes the name of an op or of an attribute.
static bool isOurs(StringRef name) {
  return name.starts_with("dyn.") || name.starts_with("dynrt.") ||
         name.starts_with("kernel.");
}

static DictionaryAttr withoutOurs(DictionaryAttr attributes) {
  if (!attributes)
    return attributes;
  return DictionaryAttr::get(
      attributes.getContext(),
      llvm::filter_to_vector(attributes, [](NamedAttribute attribute) {
        return !isOurs(attribute.getName());
      }));
}

static void dropAttributes(Operation *op) {
  op->setDiscardableAttrs(withoutOurs(op->getDiscardableAttrDictionary()));
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (!function)
    return;
  SmallVector<DictionaryAttr> arguments;
  SmallVector<DictionaryAttr> results;
  function.getAllArgAttrs(arguments);
  function.getAllResultAttrs(results);
  function.setAllArgAttrs(llvm::map_to_vector(arguments, withoutOurs));
  function.setAllResultAttrs(llvm::map_to_vector(results, withoutOurs));
}

static WalkResult refuseLeftover(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (auto call = dyn_cast<dynrt::CallOp>(op))
    name = call.getCallee();
  else if (auto plain = dyn_cast<func::CallOp>(op);
           plain && plain.getCallee().starts_with("dynrt_"))
    name = plain.getCallee().split('_').second;
  else if (!isOurs(name))
    return WalkResult::advance();
  return emitError(op->getLoc())
         << "'" << name
         << "' needs DynTensor's runtime, and has no form in upstream's "
            "dialects";
}

namespace {
struct ConvertRuntimeToUpstreamPass final
    : dyn::impl::ConvertRuntimeToUpstreamPassBase<
          ConvertRuntimeToUpstreamPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    module.walk(dropAttributes);
    if (failed(expandOps(module)) || failed(expandKernelCalls(module)) ||
        failed(expandArrays(module)))
      return signalPassFailure();
    lowerChecks(module, checks);
    if (module.walk(refuseLeftover).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
