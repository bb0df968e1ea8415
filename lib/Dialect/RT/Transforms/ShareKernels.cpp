//===- ShareKernels.cpp ---------------------------------------------------===//
//
// Makes one kernel of many that differ only in constant offsets.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DynTensor/Dialect/RT/Passes.h"
#include "DynTensor/Dialect/RT/RTOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::dyn {
#define GEN_PASS_DEF_SHAREKERNELSPASS
#include "DynTensor/Dialect/RT/Passes.h.inc"
} // namespace mlir::dyn

using namespace mlir;
using namespace mlir::dyn;

/// Fewer copies cost little to compile, and keep what constants gain.
static constexpr size_t kMinCopies = 8;

/// Returns true if `use` shifts an index by the same amount throughout the
/// kernel whose body is `entry`, so that its value does not shape the loops.
static bool isOffset(OpOperand &use, Block &entry) {
  Operation *user = use.getOwner();
  if (!use.get().getDefiningOp<arith::ConstantIndexOp>())
    return false;
  if (!isa<arith::MulIOp>(user))
    return isa<arith::AddIOp, memref::LoadOp>(user);
  auto factor =
      dyn_cast<BlockArgument>(user->getOperand(1 - use.getOperandNumber()));
  return factor && factor.getOwner() == &entry;
}

static SmallVector<OpOperand *> getOffsets(func::FuncOp kernel) {
  SmallVector<OpOperand *> offsets;
  kernel.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (isOffset(use, kernel.front()))
        offsets.push_back(&use);
  });
  return offsets;
}

static int64_t getValue(OpOperand *offset) {
  return offset->get().getDefiningOp<arith::ConstantIndexOp>().value();
}

/// Adds an argument in front of `part` and `parts` for each of `offsets`.
static void makeArguments(func::FuncOp kernel, ArrayRef<OpOperand *> offsets) {
  Block &entry = kernel.front();
  for (OpOperand *offset : offsets) {
    Value constant = offset->get();
    offset->set(entry.insertArgument(entry.getNumArguments() - 2,
                                     constant.getType(), constant.getLoc()));
    if (constant.use_empty())
      constant.getDefiningOp()->erase();
  }
  kernel.setFunctionType(
      FunctionType::get(kernel.getContext(), entry.getArgumentTypes(), {}));
}

/// Returns a text that is the same for kernels that differ only in offsets.
static std::string printWithoutOffsets(func::FuncOp kernel) {
  OwningOpRef<func::FuncOp> copy = kernel.clone();
  copy->setName("kernel");
  makeArguments(*copy, getOffsets(*copy));
  copy->walk([](arith::ConstantOp constant) {
    if (constant.use_empty())
      constant.erase();
  });
  std::string text;
  llvm::raw_string_ostream stream(text);
  // An argument of the original must not pass for an offset.
  stream << kernel.getNumArguments();
  copy->print(stream, OpPrintingFlags()
                          .enableDebugInfo(false)
                          .printGenericOpForm()
                          .assumeVerified());
  return text;
}

using LaunchMap = llvm::MapVector<StringAttr, SmallVector<dynrt::LaunchOp>>;

/// Has the first of `copies` do the work of all.
static void share(ArrayRef<func::FuncOp> copies, LaunchMap &launches) {
  auto offsets = llvm::map_to_vector(copies, getOffsets);
  auto varying = llvm::filter_to_vector(
      llvm::seq(offsets.front().size()), [&](size_t position) {
        return !llvm::all_equal(llvm::map_range(
            offsets, [&](auto &own) { return getValue(own[position]); }));
      });
  func::FuncOp shared = copies.front();
  for (auto [kernel, own] : llvm::zip_equal(copies, offsets)) {
    for (dynrt::LaunchOp launch :
         launches[func::FuncOp(kernel).getNameAttr()]) {
      OpBuilder builder(launch);
      launch.setKernel(shared.getName());
      for (size_t position : varying)
        launch.getArgumentsMutable().append(
            arith::ConstantIndexOp::create(builder, launch.getLoc(),
                                           getValue(own[position]))
                .getResult());
    }
  }
  makeArguments(shared, llvm::map_to_vector(varying, [&](size_t position) {
                  return offsets.front()[position];
                }));
  for (func::FuncOp kernel : copies.drop_front())
    kernel.erase();
}

namespace {
struct ShareKernelsPass final
    : dyn::impl::ShareKernelsPassBase<ShareKernelsPass> {
  void runOnOperation() override {
    LaunchMap launches;
    getOperation().walk([&](dynrt::LaunchOp launch) {
      launches[launch.getKernelAttr().getAttr()].push_back(launch);
    });
    if (launches.size() < kMinCopies)
      return markAllAnalysesPreserved();

    llvm::StringMap<size_t> groupsByText;
    SmallVector<SmallVector<func::FuncOp>> groups;
    for (auto kernel : getOperation().getOps<func::FuncOp>()) {
      if (!kernel.isPrivate() || kernel.isExternal() ||
          !launches.contains(kernel.getNameAttr()))
        continue;
      auto [entry, isNew] =
          groupsByText.try_emplace(printWithoutOffsets(kernel), groups.size());
      (isNew ? groups.emplace_back() : groups[entry->second]).push_back(kernel);
    }
    for (ArrayRef<func::FuncOp> copies : groups)
      if (copies.size() >= kMinCopies)
        share(copies, launches);
  }
};
} // namespace
