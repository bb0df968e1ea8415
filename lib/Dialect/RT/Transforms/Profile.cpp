//===- Profile.cpp --------------------------------------------------------===//
//
// Wraps kernels and library functions in calls that time them.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/Kernel/KernelOps.h"
#include "DynTensor/Dialect/Kernel/MicroKernels.h"
#include "DynTensor/Dialect/RT/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/JSON.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_PROFILEPASS
#include "DynTensor/Dialect/RT/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Returns the label of a `ProfileEvent`.
static std::string getLabel(StringRef name, Location loc) {
  SetVector<StringAttr> nodes;
  loc->walk([&](Location part) {
    if (auto node = dyn_cast<NameLoc>(part))
      nodes.insert(node.getName());
    else if (auto file = dyn_cast<FileLineColLoc>(part))
      nodes.insert(
          StringAttr::get(loc.getContext(), "line " + Twine(file.getLine())));
    return WalkResult::advance();
  });
  llvm::json::Array label{name};
  for (StringRef node : nodes)
    label.push_back(llvm::json::isUTF8(node) ? node.str()
                                             : llvm::json::fixUTF8(node));
  return llvm::formatv("{0}", llvm::json::Value(std::move(label)));
}

/// Returns the size of the tensors that `op` takes and makes.
static Value buildBytes(ImplicitLocOpBuilder &builder, Operation *op) {
  SetVector<Value> values(op->operand_begin(), op->operand_end());
  values.insert_range(op->getResults());
  Value total = arith::ConstantIndexOp::create(builder, 0);
  for (Value value : values) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    if (!type || !type.getElementType().isIntOrIndexOrFloat())
      continue;
    Type storage = dynrt::getStorageType(type.getElementType());
    Value bytes = arith::ConstantIndexOp::create(
        builder, storage.getIntOrFloatBitWidth() / 8);
    for (int64_t axis : llvm::seq(type.getRank()))
      bytes = builder.createOrFold<arith::MulIOp>(
          bytes, builder.createOrFold<tensor::DimOp>(value, axis));
    total = builder.createOrFold<arith::AddIOp>(total, bytes);
  }
  return total;
}

namespace {
/// Counts the floating-point operations of one launch, in the launch's caller.
/// A loop whose bounds depend on data or on other loops counts as one step, and
/// a branch as its dearest arm without loops.
class FlopCounter {
public:
  FlopCounter(ImplicitLocOpBuilder &builder, func::FuncOp kernel,
              ValueRange arguments)
      : builder(builder), kernel(kernel) {
    // The arguments come last, but for the kernel's share of the work.
    known.map(kernel.getArguments().drop_back(2).take_back(arguments.size()),
              arguments);
  }

  Value count() { return countOps(kernel.getOps()); }

private:
  Value getConstant(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }

  /// Returns the caller's equal of a value of the kernel, or null.
  Value evaluate(OpFoldResult size) {
    if (std::optional<int64_t> constant = getConstantIntValue(size))
      return getConstant(*constant);
    auto value = cast<Value>(size);
    if (known.contains(value))
      return known.lookupOrNull(value);
    Operation *op = value.getDefiningOp();
    bool isKnown = op && isa<arith::ArithDialect>(op->getDialect()) &&
                   isPure(op) &&
                   llvm::all_of(op->getOperands(), [&](Value operand) {
                     Value equal = evaluate(operand);
                     known.map(operand, equal);
                     return equal && equal.getType() == operand.getType();
                   });
    if (!isKnown)
      return nullptr;
    builder.clone(*op, known);
    return known.lookup(value);
  }

  Value countSteps(OpFoldResult begin, OpFoldResult end, OpFoldResult step) {
    Value first = evaluate(begin);
    Value last = evaluate(end);
    std::optional<int64_t> stride = getConstantIntValue(step);
    if (!first || !last || !stride || !first.getType().isIndex() ||
        !last.getType().isIndex())
      return getConstant(1);
    Value length = builder.createOrFold<arith::MaxSIOp>(
        builder.createOrFold<arith::SubIOp>(last, first), getConstant(0));
    return builder.createOrFold<arith::CeilDivUIOp>(length,
                                                    getConstant(*stride));
  }

  static int64_t getOwnFlops(Operation &op) {
    if (auto dot = dyn_cast<kernel::DotOp>(op))
      return 2 *
             kernel::lookupMicroKernel(dot.getMicroKernel())->getGroupSize();
    if (op.getNumResults() != 1 || !isa<FloatType>(op.getResult(0).getType()))
      return 0;
    if (isa<math::FmaOp>(op))
      return 2;
    return isa<arith::ArithDialect, math::MathDialect>(op.getDialect()) &&
           !isa<arith::ConstantOp, arith::SelectOp, CastOpInterface>(op);
  }

  /// What does not depend on the innermost index, such as the sums of a
  /// softmax, is computed once per row.
  Value countParallel(scf::ParallelOp loop) {
    SetVector<Operation *> varying;
    varying.insert_range(loop.getInductionVars().back().getUsers());
    size_t next = 0;
    while (next < varying.size())
      if (Operation *op =
              loop.getBody()->findAncestorOpInBlock(*varying[next++])) {
        varying.insert(op);
        varying.insert_range(op->getUsers());
      }
    auto isVarying = [&](Operation &op) { return varying.contains(&op); };
    Value total = countOps(llvm::make_filter_range(*loop.getBody(), isVarying));
    for (unsigned axis : llvm::reverse(llvm::seq(loop.getNumLoops()))) {
      total = builder.createOrFold<arith::MulIOp>(
          total, countSteps(loop.getLowerBound()[axis],
                            loop.getUpperBound()[axis], loop.getStep()[axis]));
      if (axis + 1 == loop.getNumLoops())
        total = builder.createOrFold<arith::AddIOp>(
            total, countOps(llvm::make_filter_range(*loop.getBody(),
                                                    std::not_fn(isVarying))));
    }
    return total;
  }

  /// Hidden keys count too.
  Value countProducts(kernel::AttentionOp op) {
    Value total =
        getConstant(2 * static_cast<int64_t>(op.getDepth() + op.getWidth()));
    SmallVector<Value> sizes = op.getBatch();
    sizes.append({op.getHeads(), op.getQueries(), op.getKeys()});
    for (Value size : sizes)
      total = builder.createOrFold<arith::MulIOp>(
          total,
          countSteps(builder.getIndexAttr(0), size, builder.getIndexAttr(1)));
    return total;
  }

  Value countRegions(Operation &op) {
    if (auto loop = dyn_cast<scf::ParallelOp>(op))
      return countParallel(loop);
    if (auto attention = dyn_cast<kernel::AttentionOp>(op))
      return countProducts(attention);
    Value total = getConstant(0);
    for (Region &arm : op.getRegions())
      if (!isa<scf::IfOp>(op) || arm.getOps<scf::ForOp>().empty())
        total =
            builder.createOrFold<arith::MaxSIOp>(total, countOps(arm.getOps()));
    if (auto loop = dyn_cast<scf::ForOp>(op))
      total = builder.createOrFold<arith::MulIOp>(
          total, countSteps(loop.getLowerBound(), loop.getUpperBound(),
                            loop.getStep()));
    if (auto contraction = dyn_cast<kernel::ContractOp>(op)) {
      const kernel::MicroKernel *dot =
          kernel::lookupMicroKernel(contraction.getMicroKernel().value_or(""));
      total = builder.createOrFold<arith::AddIOp>(
          total, getConstant(2 * (dot ? dot->getGroupSize() : 1)));
      for (Value size : contraction.getSizes())
        total = builder.createOrFold<arith::MulIOp>(
            total,
            countSteps(builder.getIndexAttr(0), size, builder.getIndexAttr(1)));
    }
    return total;
  }

  template <typename RangeT>
  Value countOps(RangeT &&ops) {
    int64_t fixed = 0;
    Value total = getConstant(0);
    for (Operation &op : ops) {
      fixed += getOwnFlops(op);
      if (op.getNumRegions() != 0)
        total = builder.createOrFold<arith::AddIOp>(total, countRegions(op));
    }
    return builder.createOrFold<arith::AddIOp>(total, getConstant(fixed));
  }

  ImplicitLocOpBuilder &builder;
  func::FuncOp kernel;
  IRMapping known;
};
} // namespace

static Value buildFlops(ImplicitLocOpBuilder &builder, dynrt::LaunchOp launch,
                        func::FuncOp kernel) {
  Value flops = FlopCounter(builder, kernel, launch.getArguments()).count();
  // The loops over bands have counted as one row.
  if (auto axes =
          launch->getAttrOfType<DenseI64ArrayAttr>(dynrt::kRowAxesAttrName))
    for (int64_t axis : axes.asArrayRef())
      flops =
          builder.createOrFold<arith::MulIOp>(flops, launch.getSizes()[axis]);
  return flops;
}

static void instrument(Operation *op, StringRef name,
                       function_ref<Value(ImplicitLocOpBuilder &)> countFlops) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value begin = dynrt::CallOp::create(builder, builder.getI64Type(),
                                      "profile_begin", ValueRange())
                    .getResult(0);
  builder.setInsertionPointAfter(op);
  // The runtime gets the name of a call's location.
  builder.setLoc(
      NameLoc::get(builder.getStringAttr(getLabel(name, op->getLoc()))));
  dynrt::CallOp::create(
      builder, TypeRange(), "profile_end",
      ValueRange{begin, countFlops(builder), buildBytes(builder, op)});
}

namespace {
struct ProfilePass final : dyn::impl::ProfilePassBase<ProfilePass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<dynrt::CallOp> calls;
    getOperation().walk([&](dynrt::CallOp call) {
      if (!call.getCallee().starts_with("input_") &&
          !call.getCallee().starts_with("output_"))
        calls.push_back(call);
    });
    for (dynrt::CallOp call : calls)
      instrument(call, call.getCallee(), [](ImplicitLocOpBuilder &builder) {
        return arith::ConstantIndexOp::create(builder, 0);
      });
    getOperation().walk([&](dynrt::LaunchOp launch) {
      auto kernel = symbols.lookup<func::FuncOp>(launch.getKernel());
      instrument(launch, launch.getKernel(),
                 [&](ImplicitLocOpBuilder &builder) {
                   return buildFlops(builder, launch, kernel);
                 });
    });
  }
};
} // namespace
