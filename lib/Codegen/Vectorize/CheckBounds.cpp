//===- CheckBounds.cpp ----------------------------------------------------===//
//
// Makes kernels trap on an access outside their buffers, to test the compiler.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Kernel.h"
#include "DynTensor/Codegen/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "IndexBuilder.h"
#include "VectorBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_CHECKBOUNDSPASS
#include "DynTensor/Codegen/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

static void passLengths(dynrt::LaunchOp launch) {
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  IndexBuilder math(builder);
  auto countElements = [&](ArrayRef<OpFoldResult> sizes) {
    Value count = math.constant(1);
    for (OpFoldResult size : sizes)
      count = math.multiply(count, size);
    return count;
  };
  SmallVector<Value> lengths = {
      countElements(getAsOpFoldResult(launch.getSizes()))};
  for (Value argument : launch.getArguments())
    if (isa<TensorType>(argument.getType()))
      lengths.push_back(countElements(getSizes(builder, argument)));
  launch.getArgumentsMutable().append(lengths);
}

static void checkAccess(Operation *access, Value length) {
  ImplicitLocOpBuilder builder(access->getLoc(), access);
  auto check = [&](Value first, Value laneOffsets, Value mask) {
    auto type =
        cast<VectorType>(laneOffsets.getType()).clone(builder.getIndexType());
    if (laneOffsets.getType() != type)
      laneOffsets = arith::IndexCastOp::create(builder, type, laneOffsets);
    Value offsets = arith::AddIOp::create(
        builder, buildSplat(builder, first, type.getNumElements()),
        laneOffsets);
    Value outside = arith::CmpIOp::create(
        builder, arith::CmpIPredicate::uge, offsets,
        buildSplat(builder, length, type.getNumElements()));
    Value fails = buildAny(builder, intersectMasks(builder, outside, mask));
    OpBuilder arm = scf::IfOp::create(builder, fails, /*withElseRegion=*/false)
                        .getThenBodyBuilder();
    LLVM::Trap::create(arm, builder.getLoc());
  };
  auto checkRun = [&](auto op, int64_t lanes, Value mask) {
    check(op.getIndices().front(),
          buildSequence(builder, builder.getIndexType(), lanes, 1), mask);
  };
  TypeSwitch<Operation *>(access)
      .Case<memref::LoadOp, memref::StoreOp>(
          [&](auto op) { checkRun(op, 1, Value()); })
      .Case<vector::LoadOp, vector::StoreOp>([&](auto op) {
        checkRun(op, op.getVectorType().getNumElements(), Value());
      })
      .Case<vector::MaskedLoadOp, vector::MaskedStoreOp>([&](auto op) {
        checkRun(op, op.getVectorType().getNumElements(), op.getMask());
      })
      .Case([&](vector::GatherOp op) {
        check(op.getOffsets().front(), op.getIndices(), op.getMask());
      })
      .Case<memref::AtomicRMWOp>([&](auto op) { checkRun(op, 1, Value()); })
      .Case([](memref::PrefetchOp) {})
      .DefaultUnreachable("a kernel accesses memory in no other way");
}

static void checkKernel(func::FuncOp kernel) {
  Block &entry = kernel.front();
  Type index = IndexType::get(kernel.getContext());
  for (Value buffer : llvm::to_vector(entry.getArguments())) {
    if (!isa<MemRefType>(buffer.getType()))
      continue;
    // The share of the work stays last.
    Value length = entry.insertArgument(entry.getNumArguments() - 2, index,
                                        buffer.getLoc());
    for (Operation *access : buffer.getUsers())
      checkAccess(access, length);
  }
  kernel.setFunctionType(
      FunctionType::get(kernel.getContext(), entry.getArgumentTypes(), {}));
}

namespace {
struct CheckBoundsPass final : dyn::impl::CheckBoundsPassBase<CheckBoundsPass> {
  void runOnOperation() override {
    // Finding a size may move ops, which a walk would then visit again.
    SmallVector<dynrt::LaunchOp> launches;
    getOperation().walk(
        [&](dynrt::LaunchOp launch) { launches.push_back(launch); });
    llvm::for_each(launches, passLengths);
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function->hasAttr(dynrt::kKernelAttrName))
        checkKernel(function);
  }
};
} // namespace
